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
for name in waits-sm_75 waits-sm_80 waits-sm_89 waits-sm_90 waits-sm_100 waits-sm_120 \
    waits-sm_90-debug peers-sm_80 peers-sm_90 peers-sm_120 peers-sm_90-debug; do
    arch=${name#*-}
    case $name in *-debug) flag=-G ;; *) flag=-lineinfo ;; esac
    nvcc -arch="${arch%-debug}" -cubin "$flag" "${name%%-*}.cu" -o "../$name.cubin"
    nvdisasm -c -gi "../$name.cubin" >"../$name.sass"
    zstd -qf19 --rm "../$name.cubin" "../$name.sass"
done
# These listings need no lines. Each word has the cubin's name, and nvcc's options.
for build in 'tiles-sm_100 -arch=sm_100a' 'roles-sm_90 -arch=sm_90' \
    'types-sm_90 -arch=sm_90 -lineinfo' 'types-sm_90-debug -arch=sm_90 -G'; do
    name=${build%% *}
    # shellcheck disable=SC2086 # a list of words
    nvcc ${build#* } -cubin "${name%%-*}.cu" -o "../$name.cubin"
    nvdisasm -c "../$name.cubin" >"../$name.sass"
    zstd -qf19 --rm "../$name.cubin" "../$name.sass"
done
