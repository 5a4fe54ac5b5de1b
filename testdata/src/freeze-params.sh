#!/bin/sh
# Makes testdata/params-ARCH.cubin.zst again.
set -eu
cd "$(dirname "$0")"
for arch in sm_80 sm_90 sm_120; do
    nvcc -arch=$arch -cubin params.cu -o "../params-$arch.cubin"
    zstd -qf19 --rm "../params-$arch.cubin"
done
