#!/bin/bash
# trials.sh ARCHIVE: crashes trials.cu in many ways, through the driver's pipe into ARCHIVE.
# Each BUILD/DUMP/KERNEL.FLAW.cudref gets its truth beside it, as .json.
# Needs nvcc, a GPU, and cudcore-pack on the PATH.
set -euo pipefail
archive=$(realpath -m "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")/trials.cu" "$work"
cd "$work"
ulimit -c 0

compile() {
    nvcc -o "$1" "${@:2}" trials.cu -lcuda
}
compile lineinfo -arch=native -lineinfo &
compile debug -arch=native -G &
compile jit -gencode arch=compute_80,code=compute_80 -lineinfo &
wait

# trial BUILD full|light KERNEL FLAW [two-contexts]
trial() {
    local name=$1/$2/$3.$4${5:+.$5} flags=
    [ "$2" = full ] || flags=skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory
    mkdir -p "$archive/$1/$2"
    env CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1 ${flags:+CUDA_COREDUMP_GENERATION_FLAGS=$flags} \
        CUDA_COREDUMP_FILE="|cudcore-pack --archive $archive --name $name -" \
        timeout 60 "./$1" "${@:3}" 2>log | sed -n 1p >"$archive/$name.json" || true
    [ -e "$archive/$name.cudref" ] || { rm "$archive/$name.json" && echo "no dump: $name"; }
}

global="store store_and_spin store_and_exit store_wide load load_wide load_cached reduce
    reduce_double add_float add_halves swap callee inlined divergent store_loop load_loop
    copy_async copy_masked"
others="shared_store shared_add local_load asserts asserts_below traps"

trial lineinfo full store far two-contexts
for kernel in $global $others; do
    trial lineinfo full "$kernel" near
    trial lineinfo light "$kernel" odd
    trial debug full "$kernel" near
done
for kernel in $global; do
    trial lineinfo light "$kernel" far
    trial lineinfo light "$kernel" wild
    trial jit light "$kernel" null
done
