#!/bin/sh
# Makes ../kernels*.zst again: two cubins, and what nvdisasm says of their instructions and lines.
set -eu
cd "$(dirname "$0")"
for build in kernels:-lineinfo kernels-debug:-G; do
    out=../${build%:*}
    nvcc -arch=sm_90 -cubin "${build#*:}" kernels.cu -o "$out.cubin"
    nvdisasm -c -gi "$out.cubin" >"$out.sass"
    zstd -qf19 --rm "$out.cubin" "$out.sass"
done
