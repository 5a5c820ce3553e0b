{{/* Where the seal key comes from. Each condition is "true" or empty. */}}

{{- define "sallyport.hasBridge" -}}
{{- $disabled := dig "BRIDGE_DISABLED" (not .Values.safeguard.bridge.enabled) (.Values.env | default dict) -}}
{{- if and (eq .Values.server "safeguard") (ne (toString $disabled | trim | lower) "true") -}}
true
{{- end -}}
{{- end }}

{{/* The operator names a Secret, or sets the variable for a volume of their own. */}}
{{- define "sallyport.bringsSealKey" -}}
{{- if or .Values.safeguard.sealKeySecret (get (.Values.env | default dict) "SALLYPORT_SEAL_KEY_FILE") }}true{{ end -}}
{{- end }}

{{/* Only with the bridge: a key shuts out raw bearers, and nothing else gives a client a sealed token. */}}
{{- define "sallyport.generatesSealKey" -}}
{{- /* An absent switch counts as on, because --reuse-values drops the chart's defaults. */ -}}
{{- $wanted := dig "generateSealKey" true .Values.safeguard -}}
{{- if and $wanted (include "sallyport.hasBridge" .) (not (include "sallyport.bringsSealKey" .)) }}true{{ end -}}
{{- end }}

{{/* Several pods each make a key of their own, so none can open what another sealed. */}}
{{- define "sallyport.sealKeysDiffer" -}}
{{- $pods := ternary .Values.autoscaling.maxReplicas .Values.replicas .Values.autoscaling.enabled -}}
{{- $shared := or (include "sallyport.bringsSealKey" .) (include "sallyport.generatesSealKey" .) -}}
{{- if and (eq .Values.server "safeguard") (gt (int $pods) 1) (not $shared) }}true{{ end -}}
{{- end }}

{{/* Not just "-seal", which is a likely name for the operator's own Secret. */}}
{{- define "sallyport.generatedSealSecret" -}}
{{ include "sallyport.name" . }}-generated-seal
{{- end }}

{{/* The Secret to mount, if there is one. */}}
{{- define "sallyport.sealSecret" -}}
{{- if include "sallyport.generatesSealKey" . -}}
{{ include "sallyport.generatedSealSecret" . }}
{{- else -}}
{{ .Values.safeguard.sealKeySecret | default "" }}
{{- end -}}
{{- end }}

{{/* The generated key file in base64: the cluster's, or else a new one at each call. */}}
{{- define "sallyport.generatedSealKey" -}}
{{- if include "sallyport.generatesSealKey" . -}}
  {{- $secret := lookup "v1" "Secret" .Release.Namespace (include "sallyport.generatedSealSecret" .) -}}
  {{- $new := randBytes 32 | replace "+" "-" | replace "/" "_" | trimSuffix "=" | printf "%s\n" | b64enc -}}
  {{- dig "data" "seal.key" "" $secret | default $new -}}
{{- end -}}
{{- end }}
