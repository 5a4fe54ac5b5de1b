#!/bin/sh
# Makes types-sm_90.cubin.zst and types-sm_90-debug.cubin.zst again, with nvdisasm's listings.
set -eu
cd "$(dirname "$0")"
for build in sm_90:-lineinfo sm_90-debug:-G; do
    out=../types-${build%:*}
    nvcc -arch=sm_90 -cubin "${build#*:}" types.cu -o "$out.cubin"
    nvdisasm -c "$out.cubin" >"$out.sass"
    zstd -qf19 --rm "$out.cubin" "$out.sass"
done
