#!/usr/bin/env bash
# Checks the Helm chart, the manifests and the Compose files without a cluster or a container engine.
# Needs helm, node, and Compose v2 or later as `docker-compose` or `docker compose`. The last checks need the binary:
# SALLYPORT_TEST_BINARY, absolute or from the repository's root, or else target/debug/sallyport.
set -euo pipefail
cd "$(dirname "$0")"

named_binary=${SALLYPORT_TEST_BINARY:-}
binary=${SALLYPORT_TEST_BINARY:-target/debug/sallyport}
[[ $binary == /* ]] || binary=$(cd ../.. && pwd)/$binary
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The caller's own settings must not change a result, or point a check at a real cluster or appliance.
unset "${!SAFEGUARD_@}" "${!SAFELINE_@}" "${!SALLYPORT_@}" "${!MCP_@}" "${!BRIDGE_@}" "${!RSTS_@}" "${!LISTEN_@}"
export KUBECONFIG=$work/no-cluster

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' ../../Cargo.toml)
compose=(docker compose)
if command -v docker-compose >/dev/null; then compose=(docker-compose); fi

fail() {
  printf '%s\n' "$output" >&2
  echo "FAILED: $subject: $*" >&2
  exit 1
}

# given SUBJECT COMMAND...: keeps the command's output for `has` and `lacks`.
given() {
  subject=$1
  shift
  echo "checking: $subject"
  output=$("$@" 2>&1) || fail "the command failed"
}

has() { for text; do [[ $output == *"$text"* ]] || fail "missing: $text"; done; }
lacks() { for text; do [[ $output != *"$text"* ]] || fail "unexpected: $text"; done; }
sets() { has "{ name: $1, value: \"$2\" }"; }

# The mode that Kubernetes gives by default lets everyone read a Secret.
secrets_are_private() {
  if grep -E 'secret: ' <<<"$output" | grep -v 'defaultMode: 0440 }$' >&2; then fail "a Secret's mode is not 0440"; fi
  has 'fsGroup: 1654'
}

# Notes the variables that the output gives a server, to compare them with the binary's.
note_variables() {
  sed -nE 's/^ +(- \{ name: )?([A-Z][A-Z0-9_]+)[,:].*/\2/p' <<<"$output" >>"$work/$1.variables"
}

seal_key() { sed -n 's/^  seal\.key: "\(.*\)"$/\1/p' <<<"$output" | base64 -d; }
seal_checksum() { grep 'checksum/seal: ' <<<"$output"; }
generates_no_key() { lacks 'kind: Secret' generated-seal checksum/seal; }

chart() {
  local name=$1
  shift
  given "$name: lint" helm lint --strict chart "$@"
  given "$name" helm template mcp chart --namespace tools "$@"
  [[ $(grep -c '^kind: Deployment$' <<<"$output") == 1 ]] || fail "there must be one Deployment"
  has 'runAsUser: 1654' 'readOnlyRootFilesystem: true' 'terminationGracePeriodSeconds: 35'
  lacks 'value: ""' '<nil>' 'name: Error'
  secrets_are_private
  note_variables "$(sed -n 's/^ *args: \[\([a-z]*\),.*/\1/p' <<<"$output")"
}

notes() { given "notes: $1" helm install mcp chart --dry-run=client "${safeguard[@]}" "${@:2}"; }

# refused ADVICE ARGUMENTS...
refused() {
  subject="refusal that names $1"
  echo "checking: $subject"
  if output=$(helm template mcp chart "${@:2}" 2>&1); then fail "the chart rendered"; fi
  has "$1"
}

safeguard=(--set safeguard.host=safeguard.example.com --set safeguard.publicUrl=https://mcp.example.com/)
ingress=(--set ingress.enabled=true --set ingress.host=mcp.example.com)
controller=(--set 'networkPolicy.clients[0].namespaceSelector.matchLabels.role=edge')
safeline=(--set server=safeline --set safeline.tokensSecret=waf-tokens --set-json 'safeline.instances=[
  {"id": "a", "base_url": "https://a.example.com:9443", "ca_file": "a.pem", "timeout": 10},
  {"id": "b", "base_url": "https://b.example.com/waf", "token_file": "/vault/b"}]')

chart "Safeguard, least values" "${safeguard[@]}"
has "image: \"sallyport:$version\"" 'args: [safeguard, --http]' 'replicas: 2' 'path: /healthz' 'path: /readyz'
has 'kind: NetworkPolicy' '- podSelector: {}' '- port: 443' 'value: "mcp.example.com,mcp-sallyport,mcp-sallyport.tools,'
sets MCP_PUBLIC_URL https://mcp.example.com
sets SALLYPORT_CREDENTIALS link
lacks 'kind: Ingress' 'kind: HorizontalPodAutoscaler' SALLYPORT_METRICS_LISTEN MCP_AUTH_ENABLED
has 'kind: Secret' 'name: mcp-sallyport-generated-seal' 'secretName: "mcp-sallyport-generated-seal"'
has 'mountPath: /etc/sallyport/seal'
sets SALLYPORT_SEAL_KEY_FILE /etc/sallyport/seal/seal.key
seal_key >"$work/generated.key"

# One key in four needs no change of alphabet, so a single key would prove little.
subject="generated keys are 32 bytes in unpadded base64url, and all differ"
echo "checking: $subject"
for _ in {1..20}; do
  output=$(helm template mcp chart "${safeguard[@]}")
  [[ $(seal_key) =~ ^[A-Za-z0-9_-]{42}[AEIMQUYcgkosw048]$ ]] || fail "not a key: $(seal_key)"
  { seal_key && seal_checksum; } >>"$work/seen"
done
[[ $(sort -u "$work/seen" | wc -l) -eq 40 ]] || fail "a key or its checksum was repeated"

# `lookup` needs a cluster, so a copy of the chart gets its answer from the values.
cp -R chart "$work/upgraded"
sed 's/lookup "v1" "Secret" .*(\(.*\))/get .Values.global (\1)/' chart/templates/_seal.tpl >"$work/upgraded/templates/_seal.tpl"
rotated=$(head -3 "$work/seen" | grep -v checksum)
upgrade=(helm template mcp "$work/upgraded" "${safeguard[@]}"
  --set-json "global={\"mcp-sallyport-generated-seal\": {\"data\": {\"seal.key\": \"$(base64 <<<"$rotated" | tr -d '\n')\"}}}")
given "an upgrade keeps every key in the Secret" "${upgrade[@]}"
[[ $(seal_key) == "$rotated" ]] || fail "the keys changed"
[[ $output == "$("${upgrade[@]}")" ]] || fail "an upgrade with the same values would restart the pods"

chart "Safeguard, values that lack the switch" "${safeguard[@]}" --set safeguard.generateSealKey=null
has 'kind: Secret'

chart "Safeguard, a key in the operator's own volume" "${safeguard[@]}" --set env.SALLYPORT_SEAL_KEY_FILE=/vault/key
sets SALLYPORT_SEAL_KEY_FILE /vault/key
generates_no_key

for values in safeguard.generateSealKey=false,replicas=1 safeguard.bridge.enabled=false env.BRIDGE_DISABLED=true; do
  chart "Safeguard, raw bearers with $values" "${safeguard[@]}" --set "$values"
  generates_no_key
  lacks SALLYPORT_SEAL_KEY_FILE /etc/sallyport/seal
done

notes "a generated key"
has https://mcp.example.com/authorize/callback 'Argo CD' safeguard.generateSealKey=false
lacks WARNING
notes "a named key" --set safeguard.sealKeySecret=keys
lacks WARNING 'Argo CD'
notes "one pod with no key" --set safeguard.generateSealKey=false,replicas=1
has 'WARNING: with no shared seal key' 'signs every OAuth client out'
notes "several pods with no key" --set safeguard.bridge.enabled=false
has 'WARNING: with no shared seal key'

chart "Safeguard, every feature" "${ingress[@]}" "${controller[@]}" \
  --set safeguard.host=safeguard.example.com:8443,safeguard.sealKeySecret=keys,safeguard.ca=PEM,safeguard.policy=RULES \
  --set autoscaling.enabled=true,metrics.enabled=true,tlsSecret=pod-tls,image.digest=sha256:0,nodeSelector.zone=a \
  --set 'networkPolicy.appliances[0].ipBlock.cidr=192.0.2.10/32' \
  --set-json 'env={"SALLYPORT_MAX_CALLS": 1000000, "SALLYPORT_LOG_FORMAT": "text"}'
has 'kind: Ingress' 'kind: HorizontalPodAutoscaler' 'image: "sallyport@sha256:0"' 'scheme: HTTPS' 'zone: a'
has 'secretName: "keys"' 'mountPath: /etc/sallyport/seal' 'ca.pem: PEM' 'policy: RULES'
has 'role: edge' 'cidr: 192.0.2.10/32' '- port: 8443' 'containerPort: 9090'
sets MCP_PUBLIC_URL https://mcp.example.com
sets ASPNETCORE_URLS https://0.0.0.0:8080
sets SALLYPORT_SEAL_KEY_FILE /etc/sallyport/seal/seal.key
sets SALLYPORT_METRICS_LISTEN 0.0.0.0:9090
sets SALLYPORT_MAX_CALLS 1000000
sets SALLYPORT_LOG_FORMAT text
lacks ' replicas:' '- port: 443' 'value: "json"'
generates_no_key

chart "Safeguard, relay only" --set safeguard.host=safeguard.example.com,safeguard.bridge.enabled=false
sets BRIDGE_DISABLED true
lacks MCP_PUBLIC_URL

chart "SafeLine" "${safeline[@]}" "${ingress[@]}" "${controller[@]}" --set safeline.authSecret=waf-auth
has 'args: [safeline, --config' tcpSocket 'secretName: "waf-tokens"' 'secretName: "waf-auth"' '- port: 9443' '- port: 443'
has 'token_file: /etc/sallyport/tokens/a.token' 'ca_file: /etc/sallyport/tokens/a.pem' 'token_file: /vault/b'
sets MCP_AUTH_ENABLED true
sets SALLYPORT_SECRET_MOUNTS true
lacks httpGet SAFEGUARD_HOST
generates_no_key

chart "SafeLine, open on purpose" "${safeline[@]}" --set safeline.allowUnauthenticated=true,networkPolicy.enabled=false
sets MCP_AUTH_ENABLED false
lacks 'kind: NetworkPolicy'

refused safeguard.host
refused safeguard.publicUrl --set safeguard.host=safeguard.example.com
refused networkPolicy.clients "${safeguard[@]}" "${ingress[@]}"
refused sealKeySecrets "${safeguard[@]}" --set safeguard.sealKeySecrets=misspelt
refused 'same seal key' "${safeguard[@]}" --set safeguard.generateSealKey=false
refused 'same seal key' "${safeguard[@]}" --set safeguard.generateSealKey=false,replicas=1,autoscaling.enabled=true
refused 'another name' "${safeguard[@]}" --set safeguard.sealKeySecret=mcp-sallyport-generated-seal
refused read-only "${safeguard[@]}" --set safeguard.access=readonly
refused safeline.instances --set server=safeline
refused safeline.authSecret "${safeline[@]}"

for server in safeguard safeline; do
  given "kubernetes/$server.yaml" cat "kubernetes/$server.yaml"
  has "image: sallyport:$version"
  lacks SALLYPORT_CREDENTIALS
  secrets_are_private
  note_variables "$server"
  case $server in
    safeguard) has 'name: SALLYPORT_SEAL_KEY_FILE' ;;
    safeline) sets MCP_AUTH_ENABLED true ;;
  esac
done

given Dockerfile cat Dockerfile
has 'cargo build --release --locked' 'target/release/sallyport'
lacks CARGO_PROFILE_ SALLYPORT_CREDENTIALS MCP_AUTH_

# composed SERVER VARIABLES...
composed() {
  given "Compose, $*" env "${@:2}" "${compose[@]}" --env-file /dev/null -f "compose/$1/compose.yaml" config
  note_variables "$1"
}

composed safeguard SAFEGUARD_HOST=safeguard.example.com
has 'host_ip: 127.0.0.1' 'MCP_PUBLIC_URL: http://localhost:8080' 'read_only: true' "context: $(cd ../.. && pwd)"
has 'SALLYPORT_SEAL_KEY_FILE: /run/secrets/seal.key' 'SALLYPORT_CREDENTIALS: null'
composed safeguard SAFEGUARD_HOST=safeguard.example.com SALLYPORT_CREDENTIALS=inline
has 'SALLYPORT_CREDENTIALS: inline'

composed safeline
has 'MCP_AUTH_ENABLED: "true"'
composed safeline MCP_AUTH_ENABLED=
has 'MCP_AUTH_ENABLED: "true"'
composed safeline MCP_AUTH_ENABLED=false
has 'MCP_AUTH_ENABLED: "false"'
composed safeline LISTEN_PORT=7000
has mcp_server: /app/mcp-server 'host_ip: 127.0.0.1' 'target: 7000' 'published: "7000"' 'no-new-privileges:true'

# shellcheck disable=SC2016 # The substitutions are JavaScript's.
given "the registry's entry" node -e '
  for (const entry of require("../npm/server.json").packages) {
    for (const { name, value, default: preset } of [...entry.runtimeArguments ?? [], ...entry.environmentVariables ?? []])
      console.log(`  ${name}: ${value ?? preset} (${entry.registryType})`);
  }'
has 'SALLYPORT_CREDENTIALS: link (npm)'
has 'SALLYPORT_PAGE_LISTEN: 0.0.0.0:8765 (oci)' '--publish: 127.0.0.1:8765:8765 (oci)'
lacks inline
note_variables safeguard

# shellcheck disable=SC2016
given "the bundle's manifest" node -e '
  const { server, user_config } = require("../npm/manifest.json");
  for (const [name, value] of Object.entries(server.mcp_config.env))
    console.log(`  ${name}: ${value.replace(/\$\{user_config\.(\w+)\}/, (_, key) => user_config[key].default)}`);'
has 'SALLYPORT_CREDENTIALS: link'
note_variables safeguard

if [[ ! -e $binary && -z $named_binary ]]; then
  echo "SKIPPED: the checks against the binary, as there is no $binary" >&2
  exit 0
fi

# A misspelt variable stops the start. ASPNETCORE_URLS has no flag, so the help does not list it as a variable.
for server in safeguard safeline; do
  given "$server knows every variable that these files set" "$binary" "$server" --help
  while read -r name; do has " $name]"; done < <(sort -u "$work/$server.variables" | grep -vx ASPNETCORE_URLS)
done

# Kubernetes mounts a Secret's key as a link to a group-readable file.
chmod 0440 "$work/generated.key"
ln -s generated.key "$work/seal.key"
given "the binary takes the generated key as it is mounted" \
  env SALLYPORT_SEAL_KEY_FILE="$work/seal.key" "$binary" safeguard --demo doctor
has 'credentials link'
