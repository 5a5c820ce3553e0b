{{- define "sallyport.name" -}}
{{- $name := ternary .Release.Name (printf "%s-sallyport" .Release.Name) (contains "sallyport" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "sallyport.selector" -}}
app.kubernetes.io/name: sallyport
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sallyport.labels" -}}
{{ include "sallyport.selector" . }}
app.kubernetes.io/component: {{ .Values.server }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sallyport.metadata" -}}
name: {{ include "sallyport.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "sallyport.labels" . | nindent 2 }}
{{- end }}

{{- define "sallyport.publicUrl" -}}
{{- if and (eq .Values.server "safeguard") .Values.safeguard.publicUrl -}}
{{ trimSuffix "/" .Values.safeguard.publicUrl }}
{{- else if .Values.ingress.enabled -}}
https://{{ .Values.ingress.host }}
{{- end -}}
{{- end }}

{{/* The ports on which the appliances listen, as a YAML list. */}}
{{- define "sallyport.appliancePorts" -}}
{{- $urls := list (printf "https://%s" .Values.safeguard.host) -}}
{{- if eq .Values.server "safeline" -}}
  {{- $urls = list -}}
  {{- range .Values.safeline.instances }}{{ $urls = append $urls (trim .base_url) }}{{ end -}}
{{- end -}}
{{- $ports := list -}}
{{- range $urls -}}
  {{- $url := urlParse . -}}
  {{- $port := regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (ternary 80 443 (eq $url.scheme "http")) -}}
  {{- $ports = append $ports (dict "protocol" "TCP" "port" (int $port)) -}}
{{- end -}}
{{- uniq $ports | toYaml -}}
{{- end }}

{{/* Refuses values that would install, and then fail or serve without protection. */}}
{{- define "sallyport.validate" -}}
{{- with .Values -}}
{{- if eq .server "safeguard" -}}
  {{- $_ := required "set safeguard.host to the appliance" .safeguard.host -}}
  {{- if .safeguard.bridge.enabled -}}
    {{- $_ := required "every replica of the bridge needs the same address: set safeguard.publicUrl or enable the ingress" (include "sallyport.publicUrl" $) -}}
  {{- end -}}
  {{- if and (include "sallyport.hasBridge" $) (include "sallyport.sealKeysDiffer" $) -}}
    {{- fail "every replica of the bridge needs the same seal key: with safeguard.generateSealKey=false, set safeguard.sealKeySecret, or replicas=1 without autoscaling, or safeguard.bridge.enabled=false" -}}
  {{- end -}}
  {{- if eq (toString .safeguard.sealKeySecret) (include "sallyport.generatedSealSecret" $) -}}
    {{- fail "Helm deletes the generated Secret once safeguard.sealKeySecret is set: copy it under another name" -}}
  {{- end -}}
{{- else -}}
  {{- if not .safeline.instances }}{{ fail "list the WAFs in safeline.instances" }}{{ end -}}
  {{- $_ := required "set safeline.tokensSecret to the Secret that holds the API tokens" .safeline.tokensSecret -}}
  {{- if not (or .safeline.authSecret .safeline.allowUnauthenticated) -}}
    {{- fail "set safeline.authSecret, or safeline.allowUnauthenticated=true to serve anyone who can connect" -}}
  {{- end -}}
{{- end -}}
{{- if .ingress.enabled -}}
  {{- $_ := required "set ingress.host" .ingress.host -}}
  {{- if and .networkPolicy.enabled (not .networkPolicy.clients) -}}
    {{- fail "the network policy would shut out the ingress controller: name it in networkPolicy.clients" -}}
  {{- end -}}
{{- end -}}
{{- end -}}
{{- end }}
