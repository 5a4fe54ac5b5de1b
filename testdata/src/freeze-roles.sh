#!/bin/sh
# Makes roles-sm_90.cubin.zst again, with nvdisasm's listing.
set -eu
cd "$(dirname "$0")"
out=../roles-sm_90
nvcc -arch=sm_90 -cubin roles.cu -o "$out.cubin"
nvdisasm -c "$out.cubin" >"$out.sass"
zstd -qf19 --rm "$out.cubin" "$out.sass"
