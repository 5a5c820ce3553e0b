apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sallyport.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "sallyport.selector" . | nindent 6 }}
