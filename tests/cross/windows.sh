#!/usr/bin/env bash
# Cross-builds for Windows, and runs the tests, the demo and the npm launcher under Wine. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/../.."

target=x86_64-pc-windows-gnu
binary=$PWD/target/$target/debug/sallyport.exe
node=$PWD/target/tools/node-windows
export WINEPREFIX=$PWD/target/tools/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
# insta would ask cargo, which Wine cannot start.
export INSTA_WORKSPACE_ROOT=Z:$PWD
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine RUST_TEST_THREADS=${RUST_TEST_THREADS:-4}

set_up() {
  rustup target add $target
  [[ -e $node/node.exe ]] || micromamba create -qy -p "$node" --platform win-64 -c conda-forge nodejs=22
  [[ -d $WINEPREFIX ]] || wine winecfg -v win10
  x86_64-w64-mingw32-gcc -Wall -Werror -shared tests/cross/bcryptprimitives.c \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
}

check_launcher() {
  local work=target/cross/npm-windows
  rm -rf $work
  node shells/npm/dist.mjs --binary "$binary" --platform win32-x64 --out $work/dist >/dev/null
  npm install --prefix $work --offline --force --no-audit --no-fund --loglevel=error "$PWD/$work"/dist/*.tgz >/dev/null
  wine "$node/node.exe" tests/cross/launcher.mjs $work/node_modules/sallyport/bin </dev/null
  echo "ok: the launcher and setup's entry work on Windows"
}

set_up
cargo test --workspace --locked --target $target --tests --no-fail-fast "$@"
wine "$binary" demo </dev/null | tail -n 5
check_launcher
