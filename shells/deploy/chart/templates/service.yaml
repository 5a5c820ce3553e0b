apiVersion: v1
kind: Service
metadata:
  {{- include "sallyport.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "sallyport.selector" . | nindent 4 }}
  # Metrics are read from the pods, so that a LoadBalancer never publishes them.
  ports:
    - name: mcp
      port: {{ .Values.service.port }}
      targetPort: mcp
      appProtocol: {{ if .Values.tlsSecret }}https{{ else }}http{{ end }}
