apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sallyport.metadata" . | nindent 2 }}
data:
  {{- include "sallyport.files" . | nindent 2 }}
