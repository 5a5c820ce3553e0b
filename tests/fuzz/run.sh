#!/bin/sh
# Fuzzes every target, or the named ones, for FUZZ_SECONDS each. Needs a C++ compiler, for libFuzzer.
set -eu
cd "$(dirname "$0")"
# shellcheck disable=SC2046 # Target names hold no spaces.
[ $# -gt 0 ] || set -- $(ls seeds)

# With a named target, the flags spare build scripts and macros.
host=$(rustc --print host-tuple)
coverage="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4"
for option in inline-8bit-counters pc-table trace-compares; do
    coverage="$coverage -Cllvm-args=-sanitizer-coverage-$option"
done
RUSTFLAGS="--cfg fuzzing $coverage" cargo build --locked --profile fuzz --target "$host" --target-dir ../../target/fuzz

failed=
for target; do
    mkdir -p "corpus/$target" artifacts
    FUZZ_TARGET=$target "../../target/fuzz/$host/fuzz/sallyport-fuzz" "corpus/$target" "seeds/$target" \
        -artifact_prefix="artifacts/$target-" -dict=words.dict -max_len=4096 -timeout=10 \
        -max_total_time="${FUZZ_SECONDS:-600}" || failed="$failed $target"
done
[ -z "$failed" ] || { echo "Failed:$failed. The inputs are in tests/fuzz/artifacts." >&2; exit 1; }
