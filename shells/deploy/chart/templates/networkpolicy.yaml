{{- if .Values.networkPolicy.enabled -}}
{{- $thisNamespace := list (dict "podSelector" dict) -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sallyport.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sallyport.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ protocol: TCP, port: 8080 }]
      from:
        {{- .Values.networkPolicy.clients | default $thisNamespace | toYaml | nindent 8 }}
    {{- if .Values.metrics.enabled }}
    - ports: [{ protocol: TCP, port: {{ .Values.metrics.port }} }]
      from:
        {{- .Values.networkPolicy.scrapers | default $thisNamespace | toYaml | nindent 8 }}
    {{- end }}
  egress:
    # To any address, because a node-local resolver matches no pod selector.
    - ports: [{ protocol: UDP, port: 53 }, { protocol: TCP, port: 53 }]
    - ports:
        {{- include "sallyport.appliancePorts" . | nindent 8 }}
      {{- with .Values.networkPolicy.appliances }}
      to:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
