#!/bin/sh
# freeze-stored-1.1.sh BUILD: makes release1.1/stored.tar.zst with a build of release 1.1.
set -eu
PATH=$(realpath "$1")/bin:$PATH
testdata=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

tar --zstd -xf "$testdata/release1/stored.tar.zst" layout.json
cudcore-strip "$testdata/scatter-run1.nvcudmp.zst" --share -o stripped
cudcore-pack stripped --label host=node7 -o labelled.cudpack
cudcore-split labelled.cudpack -o split --swap 4
for rank in 0 1 2; do
    stall=$([ $rank = 1 ] && echo peer || echo named)
    cudcore-pack "$testdata/stall-$stall.nvcudmp.zst" --archive ranks --name $rank --label rank=$rank
done
cudcore-json --table params "$testdata/scatter-run1.nvcudmp.zst" |
    jq -c 'select(.size == 8) | {name: "tensor\(.ordinal)", address: .value, size: 512, type: "f32", shape: [128]}' \
        >scatter.buffers
(cd "$testdata" && cudcore-triage --json scatter-run1.nvcudmp.zst stall-bytes.nvcudmp.zst) >known.jsonl
(cd "$testdata" && cudcore-json --summary calls-opt.nvcudmp.zst) >summaries.jsonl
tar --owner=0 --group=0 --sort=name -c -- * | zstd -19 -f -o "$testdata/release1.1/stored.tar.zst"
