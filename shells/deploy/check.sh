#!/usr/bin/env bash
# Checks the Helm chart and the Compose files without a cluster or a container engine.
# Needs helm, and Compose v2 or later as `docker-compose` or `docker compose`.
set -euo pipefail
cd "$(dirname "$0")"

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

chart() {
  local name=$1
  shift
  given "$name: lint" helm lint --strict chart "$@"
  given "$name" helm template mcp chart --namespace tools "$@"
  [[ $(grep -c '^kind: Deployment$' <<<"$output") == 1 ]] || fail "there must be one Deployment"
  has 'runAsUser: 1654' 'readOnlyRootFilesystem: true' 'terminationGracePeriodSeconds: 35'
  lacks 'kind: Secret' 'value: ""' '<nil>' 'name: Error'
}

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
lacks 'kind: Ingress' 'kind: HorizontalPodAutoscaler' SALLYPORT_SEAL_KEY_FILE SALLYPORT_METRICS_LISTEN MCP_AUTH_ENABLED

given "the notes recommend a seal key" helm install mcp chart --dry-run=client "${safeguard[@]}"
has 'WARNING: with no seal key' https://mcp.example.com/authorize/callback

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

chart "Safeguard, relay only" --set safeguard.host=safeguard.example.com,safeguard.bridge.enabled=false
sets BRIDGE_DISABLED true
lacks MCP_PUBLIC_URL

chart "SafeLine" "${safeline[@]}" "${ingress[@]}" "${controller[@]}" --set safeline.authSecret=waf-auth
has 'args: [safeline, --config' tcpSocket 'secretName: "waf-tokens"' 'secretName: "waf-auth"' '- port: 9443' '- port: 443'
has 'token_file: /etc/sallyport/tokens/a.token' 'ca_file: /etc/sallyport/tokens/a.pem' 'token_file: /vault/b'
sets MCP_AUTH_ENABLED true
sets SALLYPORT_SECRET_MOUNTS true
lacks httpGet SAFEGUARD_HOST

chart "SafeLine, open on purpose" "${safeline[@]}" --set safeline.allowUnauthenticated=true,networkPolicy.enabled=false
sets MCP_AUTH_ENABLED false
lacks 'kind: NetworkPolicy'

refused safeguard.host
refused safeguard.publicUrl --set safeguard.host=safeguard.example.com
refused networkPolicy.clients "${safeguard[@]}" "${ingress[@]}"
refused sealKeySecrets "${safeguard[@]}" --set safeguard.sealKeySecrets=misspelt
refused read-only "${safeguard[@]}" --set safeguard.access=readonly
refused safeline.instances --set server=safeline
refused safeline.authSecret "${safeline[@]}"

for manifest in kubernetes/*.yaml; do
  given "$manifest" cat "$manifest"
  has "image: sallyport:$version"
done

unset "${!SAFEGUARD_@}" "${!SAFELINE_@}" "${!SALLYPORT_@}" "${!MCP_@}" LISTEN_PORT
compose+=(--env-file /dev/null)

given "Compose, Safeguard" env SAFEGUARD_HOST=safeguard.example.com "${compose[@]}" -f compose/safeguard/compose.yaml config
has 'host_ip: 127.0.0.1' 'MCP_PUBLIC_URL: http://localhost:8080' 'read_only: true' "context: $(cd ../.. && pwd)"

given "Compose, SafeLine" env LISTEN_PORT=7000 "${compose[@]}" -f compose/safeline/compose.yaml config
has mcp_server: /app/mcp-server 'host_ip: 127.0.0.1' 'target: 7000' 'published: "7000"' 'no-new-privileges:true'
