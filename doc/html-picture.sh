#!/bin/sh
# Makes html.png from dumps in testdata/. Needs a build in build/, chromium, pngquant
# and fonts-inter.
set -eu
doc=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$doc/../testdata"
../build/bin/cudcore-triage --known "$work/bugs.jsonl" --update fault-assert.nvcudmp.zst \
    stall-named.nvcudmp.zst >/dev/null || [ $? = 1 ]
../build/bin/cudcore-triage --known "$work/bugs.jsonl" --source src --format html \
    scatter-run1.nvcudmp.zst scatter-run2.nvcudmp.zst fault-assert.nvcudmp.zst \
    stall-named.nvcudmp.zst >"$work/page.html" || [ $? = 1 ]

[ "$(id -u)" -ne 0 ] || set -- --no-sandbox # As root, Chromium does not start with its sandbox.
chromium "$@" --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --disable-lcd-text \
    --user-data-dir="$work/profile" --hide-scrollbars --window-size=1100,1270 \
    --screenshot="$work/page.png" "file://$work/page.html"
pngquant --nofs --strip - <"$work/page.png" >"$doc/html.png"
