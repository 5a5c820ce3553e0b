{{- include "sallyport.validate" . -}}
{{- $secrets := include "sallyport.secrets" . | fromYaml -}}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) -}}
{{- $sealKey := include "sallyport.generatedSealKey" . -}}
{{- /* The Secret is in this file so that it and the pods' checksum come from the same random key. */ -}}
{{- if $sealKey -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "sallyport.generatedSealSecret" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "sallyport.labels" . | nindent 4 }}
data:
  seal.key: {{ quote $sealKey }}
---
{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sallyport.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels:
      {{- include "sallyport.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "sallyport.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "sallyport.files" . | sha256sum | quote }}
        {{- with $sealKey }}
        # A pod reads the key once, so a new key must replace them all.
        checksum/seal: {{ sha256sum . | quote }}
        {{- end }}
        {{- if .Values.metrics.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ quote .Values.metrics.port }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named sallyport or safeguard would otherwise add variables among the server's own.
      enableServiceLinks: false
      # 5 s to leave the Service, then up to 25 s to drain.
      terminationGracePeriodSeconds: 35
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: sallyport
          {{- with .Values.image }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          {{- if eq .Values.server "safeguard" }}
          args: [safeguard, --http]
          livenessProbe:
            httpGet: { path: /healthz, port: mcp, scheme: {{ $scheme }} }
            timeoutSeconds: 3
          readinessProbe:
            httpGet: { path: /readyz, port: mcp, scheme: {{ $scheme }} }
            periodSeconds: 5
            timeoutSeconds: 3
          {{- else }}
          args: [safeline, --config, /etc/sallyport/config/config.yaml]
          # There is no health route: with auth on, every path answers 401.
          livenessProbe:
            tcpSocket: { port: mcp }
          readinessProbe:
            tcpSocket: { port: mcp }
            periodSeconds: 5
          {{- end }}
          env:
            {{- range $name, $value := mergeOverwrite (include "sallyport.env" . | fromYaml) .Values.env }}
            {{- if toString $value }}
            {{- /* toJson keeps a large number out of exponent notation. */}}
            - { name: {{ $name }}, value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }} }
            {{- end }}
            {{- end }}
          ports:
            - { name: mcp, containerPort: 8080 }
            {{- if .Values.metrics.enabled }}
            - { name: metrics, containerPort: {{ .Values.metrics.port }} }
            {{- end }}
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/sallyport/config, readOnly: true }
            {{- range $name, $_ := $secrets }}
            - { name: {{ $name }}, mountPath: /etc/sallyport/{{ $name }}, readOnly: true }
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ include "sallyport.name" . }} }
        {{- range $name, $secret := $secrets }}
        - name: {{ $name }}
          secret: { secretName: {{ quote $secret }}, defaultMode: 0440 }
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "sallyport.selector" . | nindent 14 }}
      {{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
