{{/* What the server is told: its variables, files and Secrets, each as a YAML map. Empty entries are dropped. */}}

{{- define "sallyport.env" -}}
{{- $name := include "sallyport.name" . }}
{{- $service := printf "%s.%s" $name .Release.Namespace }}
{{- $hosts := list (urlParse (include "sallyport.publicUrl" .)).hostname .Values.ingress.host }}
{{- $hosts = concat $hosts .Values.allowedHosts (list $name $service (print $service ".svc")) }}
{{- $hosts = concat $hosts (list (print $service ".svc.cluster.local") "localhost" "127.0.0.1") }}
SALLYPORT_ALLOWED_HOSTS: {{ $hosts | compact | uniq | join "," | quote }}
SALLYPORT_ALLOWED_ORIGINS: {{ join "," .Values.allowedOrigins | quote }}
SALLYPORT_LOG_FORMAT: {{ .Values.log.format | quote }}
SALLYPORT_LOG_LEVEL: {{ .Values.log.level | quote }}
{{- if .Values.metrics.enabled }}
SALLYPORT_METRICS_LISTEN: 0.0.0.0:{{ .Values.metrics.port }}
{{- end }}
{{- include (printf "sallyport.env.%s" .Values.server) . }}
{{- end }}

{{- define "sallyport.env.safeguard" }}
ASPNETCORE_URLS: {{ if .Values.tlsSecret }}https{{ else }}http{{ end }}://0.0.0.0:8080
MCP_PUBLIC_URL: {{ include "sallyport.publicUrl" . | quote }}
{{- if .Values.tlsSecret }}
SALLYPORT_TLS_CERT: /etc/sallyport/tls/tls.crt
SALLYPORT_TLS_KEY: /etc/sallyport/tls/tls.key
{{- end }}
{{- with .Values.safeguard }}
SAFEGUARD_HOST: {{ quote .host }}
SAFEGUARD_CERT_SHA256: {{ quote .certSha256 }}
SALLYPORT_ACCESS: {{ quote .access }}
SALLYPORT_CREDENTIALS: {{ quote .credentials }}
SALLYPORT_CONFIRM: {{ quote .confirm }}
BRIDGE_DISABLED: {{ not .bridge.enabled | quote }}
BRIDGE_ALLOWED_REDIRECTS: {{ join "," .bridge.allowedRedirects | quote }}
BRIDGE_TRUSTED_PROXIES: {{ join "," .bridge.trustedProxies | quote }}
RSTS_CLIENT_ID: {{ quote .bridge.clientId }}
{{- if .ca }}
SAFEGUARD_CA_FILE: /etc/sallyport/config/ca.pem
{{- end }}
{{- if .policy }}
SALLYPORT_POLICY_FILE: /etc/sallyport/config/policy
{{- end }}
{{- if include "sallyport.sealSecret" $ }}
SALLYPORT_SEAL_KEY_FILE: /etc/sallyport/seal/seal.key
{{- end }}
{{- end }}
{{- end }}

{{- define "sallyport.env.safeline" }}
MCP_AUTH_ENABLED: {{ not (empty .Values.safeline.authSecret) | quote }}
MCP_AUTH_STATE_FILE: /etc/sallyport/auth/auth.json
SALLYPORT_SECRET_MOUNTS: "true"
{{- if .Values.tlsSecret }}
MCP_TLS_CERT: /etc/sallyport/tls/tls.crt
MCP_TLS_KEY: /etc/sallyport/tls/tls.key
{{- end }}
{{- end }}

{{/* Mounted in /etc/sallyport/config. */}}
{{- define "sallyport.files" -}}
{{- $files := dict -}}
{{- if eq .Values.server "safeguard" -}}
  {{- with .Values.safeguard.ca }}{{ $_ := set $files "ca.pem" . }}{{ end -}}
  {{- with .Values.safeguard.policy }}{{ $_ := set $files "policy" . }}{{ end -}}
{{- else -}}
  {{- $_ := set $files "config.yaml" (include "sallyport.safelineConfig" .) -}}
{{- end -}}
{{- toYaml $files -}}
{{- end }}

{{- define "sallyport.safelineConfig" -}}
server: { name: SafeLine MCP Server, version: "2.0.0", host: 0.0.0.0, port: 8080 }
logger: { console: true }
{{- with .Values.safeline.tools }}
tools: {{ toJson . }}
{{- end }}
instances:
{{- range .Values.safeline.instances }}
  {{- $instance := merge (deepCopy .) (dict "token_file" (print .id ".token")) }}
  {{- range $key, $path := pick $instance "token_file" "ca_file" }}
    {{- if and $path (not (isAbs $path)) }}{{ $_ := set $instance $key (print "/etc/sallyport/tokens/" $path) }}{{ end }}
  {{- end }}
  {{- list $instance | toYaml | nindent 2 }}
{{- end }}
{{ end }}

{{/* Each is mounted in /etc/sallyport/<key>. */}}
{{- define "sallyport.secrets" -}}
{{- with .Values.tlsSecret }}
tls: {{ quote . }}
{{- end }}
{{- if eq .Values.server "safeguard" }}
{{- with include "sallyport.sealSecret" . }}
seal: {{ quote . }}
{{- end }}
{{- else }}
tokens: {{ quote .Values.safeline.tokensSecret }}
{{- with .Values.safeline.authSecret }}
auth: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}
