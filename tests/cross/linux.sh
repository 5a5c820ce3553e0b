#!/usr/bin/env bash
# Builds for one Linux processor as a release does, and runs the demo and the black-box tests under qemu-user,
# on the oldest model of that processor. Usage: tests/cross/linux.sh x86_64|aarch64 [SUITE...]
set -euo pipefail
cd "$(dirname "$0")/../.."

cpu=$1
shift
(($#)) || set -- commands connection guards http safeline tools
target=$cpu-unknown-linux-gnu
glibc=2.17
binary=$PWD/target/$target/release/sallyport
wrapper=$PWD/target/cross/$cpu/sallyport

case $cpu in
  # The first x86-64 processor, with nothing after SSE2.
  x86_64) qemu="-cpu Opteron_G1" ;;
  aarch64) qemu="-cpu cortex-a53 -L /usr/aarch64-linux-gnu" ;;
esac

rustup target add "$target"
# Unoptimised, the binary is too slow under emulation. With one set of features, both processors share the build tools.
cargo zigbuild --locked --release --target "$target.$glibc" --features sallyport-sandbox/cross-arm64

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
# The test that is skipped moves the binary, which the wrapper hides.
SALLYPORT_TEST_BINARY=$wrapper RUST_TEST_THREADS=${RUST_TEST_THREADS:-3} cargo test --workspace --locked --no-fail-fast \
  "${@/#/--test=}" -- --skip the_file_beside_the_binary
