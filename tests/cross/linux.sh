#!/usr/bin/env bash
# Builds for one Linux processor as a release does, and runs the demo and the black-box tests under qemu-user,
# on the oldest model of that processor. Usage: tests/cross/linux.sh x86_64|aarch64 [dev|release]
set -euo pipefail
cd "$(dirname "$0")/../.."

cpu=$1 profile=${2:-dev}
target=$cpu-unknown-linux-gnu
glibc=2.17
binary=$PWD/target/$target/${profile/dev/debug}/sallyport
wrapper=$PWD/target/cross/$cpu/sallyport

case $cpu in
  # The first x86-64 processor, with nothing after SSE2.
  x86_64) qemu="-cpu Opteron_G1" features= ;;
  aarch64) qemu="-cpu cortex-a53 -L /usr/aarch64-linux-gnu" features=sallyport-sandbox/cross-arm64 ;;
esac

rustup target add "$target"
cargo zigbuild --locked --profile "$profile" --target "$target.$glibc" --features "$features"

needed=$(readelf --version-info "$binary" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
[[ $(printf '%s\n' "$needed" "GLIBC_$glibc" | sort -V | tail -n 1) == "GLIBC_$glibc" ]] ||
  { echo "The binary needs $needed." >&2 && exit 1; }

mkdir -p "$(dirname "$wrapper")"
python3 -m ziglang cc -Wall -Werror -O1 -shared -target "$cpu-linux-gnu" -DWRAPPER="\"$wrapper\"" \
  tests/cross/own_path.c -o "$wrapper.so"
# `-0` keeps the name by which the binary is called.
cat >"$wrapper" <<WRAPPER
#!/bin/sh
exec $(command -v "qemu-$cpu") $qemu -E LD_PRELOAD="$wrapper.so" -0 "\$0" "$binary" "\$@"
WRAPPER
chmod +x "$wrapper"

"$wrapper" demo </dev/null | tail -n 5
SALLYPORT_TEST_BINARY=$wrapper RUST_TEST_THREADS=${RUST_TEST_THREADS:-3} cargo test --workspace --locked --no-fail-fast \
  --test commands --test connection --test guards --test http --test safeline --test tools
