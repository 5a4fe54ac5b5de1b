#!/bin/sh
# Makes tiles-sm_100.cubin.zst again, with nvdisasm's listing.
set -eu
cd "$(dirname "$0")"
out=../tiles-sm_100
nvcc -arch=sm_100a -cubin tiles.cu -o "$out.cubin"
nvdisasm -c "$out.cubin" >"$out.sass"
zstd -qf19 --rm "$out.cubin" "$out.sass"
