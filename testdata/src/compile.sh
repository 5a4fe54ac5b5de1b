#!/bin/sh
# Makes the cubins of testdata/ again, and what nvdisasm says of their instructions and lines.
set -eu
cd "$(dirname "$0")"
for build in kernels:-lineinfo kernels-debug:-G; do
    out=../${build%:*}
    nvcc -arch=sm_90 -cubin "${build#*:}" kernels.cu -o "$out.cubin"
    nvdisasm -c -gi "$out.cubin" >"$out.sass"
    zstd -qf19 --rm "$out.cubin" "$out.sass"
done
for arch in sm_80 sm_90; do
    out=../linked-$arch
    nvcc -arch=$arch -rdc=true -dlink -cubin -lineinfo linked-a.cu linked-b.cu -o "$out.cubin"
    nvdisasm -c -gi "$out.cubin" >"$out.sass"
    zstd -qf19 --rm "$out.cubin" "$out.sass"
done
for build in sm_75:-lineinfo sm_80:-lineinfo sm_89:-lineinfo sm_90:-lineinfo sm_100:-lineinfo \
    sm_120:-lineinfo sm_90-debug:-G; do
    name=${build%:*}
    out=../waits-$name
    nvcc -arch="${name%-debug}" -cubin "${build#*:}" waits.cu -o "$out.cubin"
    nvdisasm -c -gi "$out.cubin" >"$out.sass"
    zstd -qf19 --rm "$out.cubin" "$out.sass"
done
for build in sm_80:-lineinfo sm_90:-lineinfo sm_120:-lineinfo sm_90-debug:-G; do
    name=${build%:*}
    out=../peers-$name
    nvcc -arch="${name%-debug}" -cubin "${build#*:}" peers.cu -o "$out.cubin"
    nvdisasm -c -gi "$out.cubin" >"$out.sass"
    zstd -qf19 --rm "$out.cubin" "$out.sass"
done
