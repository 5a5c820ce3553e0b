# Which server this release runs: safeguard or safeline.
server: safeguard

image:
  repository: sallyport
  # Defaults to the chart's appVersion. A digest (sha256:...) wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# No value holds a secret. Each value that ends in "Secret" names one that you create.
safeguard:
  # The one appliance, as host or host:port. Required.
  host: ""
  # For a certificate that the image does not trust: the PEM text of its CA (--set-file), or its SHA-256.
  ca: ""
  certSha256: ""
  # Where clients reach the server. Defaults to https:// and ingress.host.
  publicUrl: ""
  # Has the key seal.key, from `sallyport keygen`. Set it with `helm template` or Argo CD: they cannot read a
  # generated key back from the cluster, so each rendering would make a new one and sign everyone out.
  sealKeySecret: ""
  # With the bridge on and no sealKeySecret, make one key for all replicas. Upgrades keep it; uninstalling deletes it.
  # With either kind of key, bearers from `sallyport safeguard login` are refused. For clients that use those, turn
  # the bridge off, or set this to false and replicas to 1: the pod then makes a key at each start.
  generateSealKey: true
  # full, requests or read-only.
  access: full
  # link, inline or "off". Only inline lets the model see a credential.
  credentials: link
  # dangerous, deletes, writes or none.
  confirm: dangerous
  # The text of a policy file (--set-file).
  policy: ""
  bridge:
    enabled: true
    # Defaults to the public URL.
    clientId: ""
    allowedRedirects: []
    trustedProxies: []

safeline:
  # As in config.yaml. Required. A relative token_file or ca_file is a key of tokensSecret;
  # token_file defaults to <id>.token.
  instances: []
  # - id: production
  #   base_url: https://waf.example.com:9443
  tools: []
  # Required. Holds the instances' API tokens.
  tokensSecret: ""
  # Has the key auth.json, from `sallyport safeline auth init`. Required unless allowUnauthenticated is true.
  authSecret: ""
  allowUnauthenticated: false

# A kubernetes.io/tls Secret, for HTTPS up to the pod.
tlsSecret: ""
# Added to the public host, the ingress host, the Service's names and localhost.
allowedHosts: []
allowedOrigins: []
log:
  format: json
  level: info

metrics:
  enabled: false
  port: 9090

# Ignored with autoscaling.
replicas: 2
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  targetCpuUtilization: 70

service:
  type: ClusterIP
  port: 8080
  annotations: {}

ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# The three lists hold NetworkPolicy peers.
networkPolicy:
  enabled: true
  # Who may call. Empty: the pods of this namespace. With an ingress, name its controller.
  clients: []
  # - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: traefik } }
  # Who may read the metrics. Empty: the pods of this namespace.
  scrapers: []
  # Where the appliances are. Empty: any address, on the appliances' ports.
  appliances: []
  # - ipBlock: { cidr: 192.0.2.10/32 }

resources:
  requests: { cpu: 100m, memory: 128Mi }
  limits: { memory: 1Gi }

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1654
  runAsGroup: 1654
  # Secrets are mounted with mode 0440, so the server reads them through this group.
  fsGroup: 1654
  seccompProfile: { type: RuntimeDefault }

# Any other variable, such as SALLYPORT_MAX_CALLS. These win over the chart's own.
env: {}
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
