#!/bin/bash
# freeze-trials.sh ARCHIVE: makes ../trials.tar.zst from what trials.sh left in ARCHIVE.
# The driver's modules, and its data in global memory, are not ours to publish.
set -euo pipefail
out=$(realpath "$(dirname "$0")/..")/trials.tar.zst
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$1"
for ref in */*/*.cudref; do
    name=${ref%.cudref}
    cudcore-strip -qf "$ref" --drop global,idle-modules -o "$work/dump"
    cudcore-pack -q --archive "$work/trials" --name "$name" "$work/dump"
    cp "$name.json" "$work/trials/$name.json"
done
tar -C "$work" --sort=name --owner=0 --group=0 -c trials | zstd -qf19 -o "$out"
