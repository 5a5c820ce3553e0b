#!/bin/sh
# Fuzzes every target, or the named ones, for FUZZ_SECONDS each. Needs `cargo install --locked cargo-fuzz`, on stable Rust.
set -eu
cd "$(dirname "$0")"
# shellcheck disable=SC2046 # Target names hold no spaces.
[ $# -gt 0 ] || set -- $(cargo fuzz list --fuzz-dir .)

failed=
for target; do
    mkdir -p "corpus/$target"
    cargo fuzz run --sanitizer none --fuzz-dir . "$target" "corpus/$target" "seeds/$target" -- \
        -dict=words.dict -max_len=4096 -timeout=10 -max_total_time="${FUZZ_SECONDS:-180}" || failed="$failed $target"
done
[ -z "$failed" ] || { echo "Failed:$failed. The inputs are in tests/fuzz/artifacts." >&2; exit 1; }
