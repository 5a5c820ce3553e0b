#!/usr/bin/env bash
# Installs the packed tarballs as a user would, offline and in an empty folder, and runs what they install.
# Usage: shells/npm/check.sh [DIST]
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
dist=$(cd "${1:-$root/dist}" && pwd)
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")
platform=$(node -p 'process.platform + "-" + process.arch')
work=$(mktemp -d)
launcher=
trap '[[ -z $launcher ]] || kill "$launcher" 2>/dev/null || true; rm -rf "$work"' EXIT
cd "$work"

# The caller's own settings must not point a check at a real appliance.
unset "${!SAFEGUARD_@}" "${!SALLYPORT_@}" "${!MCP_@}"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect WHAT STATUS PATTERN COMMAND...: the command exits with STATUS, and all of its stdout matches the glob.
expect() {
  local what=$1 wanted=$2 pattern=$3 status=0 output
  shift 3
  output=$("$@" 2>"$work/stderr") || status=$?
  # shellcheck disable=SC2053 # The right side is a glob.
  [[ $status == "$wanted" && $output == $pattern ]] ||
    fail "$what: status $status, stdout: $output, stderr: $(<"$work/stderr")"
  echo "ok: $what"
}

verify_sums() (cd "$dist" && shasum -a 256 -c SHA256SUMS >&2)
expect "SHA256SUMS matches" 0 '' verify_sums
for file in "$dist"/*; do
  [[ ! -f $file || $file == */SHA256SUMS ]] || grep -qF "  ${file##*/}" "$dist/SHA256SUMS" ||
    fail "SHA256SUMS lacks $file"
done

tar -xzf "$dist/sallyport-$version-$platform.tar.gz"
expect "the archive's binary runs" 0 "$version" "./sallyport-$version-$platform/sallyport" --version
unzip -q "$dist/sallyport-$version-$platform.mcpb" -d bundle
expect "the bundle's binary runs" 0 "$version" bundle/server/sallyport --version
if [[ -d $dist/worker ]]; then
  tar -xzf "$dist/sallyport-$version-worker.tar.gz"
  expect "the Worker's archive holds its folder" 0 '' diff -r "$dist/worker" worker
fi

# An empty cache shows that the two tarballs are all that is needed.
npm install --prefix "$work" --cache "$work/cache" --offline --no-audit --no-fund --loglevel=error \
  "$dist/sallyport-$version.tgz" "$dist/sallyport-$platform-$version.tgz" >/dev/null
! grep -q hasInstallScript node_modules/.package-lock.json || fail "a package has an install script"
bin=$work/node_modules/.bin

initialize='{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25",'
initialize+='"capabilities":{},"clientInfo":{"name":"check","version":"0"}}}'
expect "sallyport --version" 0 "$version" "$bin/sallyport" --version
expect "sallyport demo" 0 '?*' "$bin/sallyport" demo </dev/null
expect "safeguard-mcp -v" 0 "$version" "$bin/safeguard-mcp" -v
expect "safeguard-mcp answers on stdio" 0 '{*"serverInfo"*}' "$bin/safeguard-mcp" <<<"$initialize"
expect "safeguard-mcp refuses --http with no appliance" 2 '' "$bin/safeguard-mcp" --http
expect "safeline-mcp auth init" 0 '*slmcp_*' "$bin/safeline-mcp" auth init --state-file "$work/state/auth.json"

# From here on a probe stands in for the binary, to show exactly what the launcher passes on.
package=$work/node_modules/sallyport-$platform
rm "$package/bin/sallyport"

# A script cannot see the name that it was called by, but bash itself can.
ln -s "$BASH" "$package/bin/sallyport"
for name in sallyport safeguard-mcp safeline-mcp; do
  expect "$name calls the binary by that name" 0 "$name" "$bin/$name" -c "echo \$0"
done
rm "$package/bin/sallyport"

cat >"$package/bin/sallyport" <<'PROBE'
#!/usr/bin/env bash
case $1 in
  copy) exec cat ;;
  exit) exit "$2" ;;
  die) kill "-$2" $$ ;;
  await)
    trap 'exit 42' "$2"
    touch "$3"
    for _ in {1..300}; do sleep 0.1; done
    ;;
  *) printf '[%s]' "$@" ;;
esac
PROBE
chmod +x "$package/bin/sallyport"

expect "arguments pass unchanged" 0 '\[a b\]\[\]\[--c=;\]' "$bin/sallyport" 'a b' '' '--c=;'
expect "the exit code passes" 7 '' "$bin/sallyport" exit 7
expect "death by SIGTERM passes" 143 '' "$bin/sallyport" die TERM
expect "death by SIGKILL passes" 137 '' "$bin/sallyport" die KILL

head -c 1000000 /dev/urandom >sent
"$bin/sallyport" copy <sent >received
expect "stdin and stdout pass byte for byte" 0 '' cmp sent received

for signal in TERM INT HUP; do
  "$bin/sallyport" await "$signal" "ready-$signal" &
  launcher=$!
  for _ in {1..300}; do [[ -e ready-$signal ]] || sleep 0.1; done
  kill "-$signal" "$launcher"
  status=0
  wait "$launcher" || status=$?
  launcher=
  expect "SIG$signal reaches the binary, and the launcher waits for it" 0 '' test "$status" = 42
done

# refused WHAT ADVICE: the launcher fails, leaves stdout empty and gives the advice.
refused() {
  expect "$1" 1 '' "$bin/sallyport" --version
  grep -qF -- "$2" "$work/stderr" || fail "$1: $(<"$work/stderr")"
}
chmod -x "$package/bin/sallyport"
refused "a binary that cannot run is explained" "must be executable"
echo '{"version": "0.0.1"}' >"$package/package.json"
refused "a platform package of another version is refused" "Install sallyport-$platform@$version"
rm -r "$package"
refused "a missing platform package is explained" "--include=optional"
