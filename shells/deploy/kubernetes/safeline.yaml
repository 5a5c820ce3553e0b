# The SafeLine server, inside the cluster only. Set the image and the instances, then:
#   sallyport safeline auth init --state-file state/auth.json
#   kubectl create secret generic safeline-auth --from-file=state/auth.json
#   kubectl create secret generic safeline-tokens --from-file=production.token
#   kubectl apply -f safeline.yaml
# The Helm chart adds an ingress, autoscaling, a disruption budget and a network policy.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sallyport-safeline
data:
  config.yaml: |
    server: { name: SafeLine MCP Server, version: "2.0.0", host: 0.0.0.0, port: 5678 }
    logger: { level: info, console: true }
    instances:
      - id: production
        base_url: https://waf.example.com:9443
        token_file: /etc/sallyport/tokens/production.token
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sallyport-safeline
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: sallyport-safeline
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sallyport-safeline
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # 5 s to leave the Service, then up to 25 s to drain.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 1654
        runAsGroup: 1654
        fsGroup: 1654
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: sallyport
          image: sallyport:0.1.0
          args: [safeline, --config, /etc/sallyport/config/config.yaml]
          env:
            - { name: MCP_AUTH_ENABLED, value: "true" }
            - { name: MCP_AUTH_STATE_FILE, value: /etc/sallyport/auth/auth.json }
            # Add each name by which clients reach the Service, such as sallyport-safeline.NAMESPACE.svc.
            - { name: SALLYPORT_ALLOWED_HOSTS, value: "sallyport-safeline,localhost" }
            - { name: SALLYPORT_SECRET_MOUNTS, value: "true" }
            - { name: SALLYPORT_LOG_FORMAT, value: json }
          ports:
            - { name: mcp, containerPort: 5678 }
          # There is no health route: with auth on, every path answers 401.
          livenessProbe:
            tcpSocket: { port: mcp }
          readinessProbe:
            tcpSocket: { port: mcp }
            periodSeconds: 5
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/sallyport/config, readOnly: true }
            - { name: tokens, mountPath: /etc/sallyport/tokens, readOnly: true }
            - { name: auth, mountPath: /etc/sallyport/auth, readOnly: true }
      volumes:
        - name: config
          configMap: { name: sallyport-safeline }
        - name: tokens
          secret: { secretName: safeline-tokens, defaultMode: 0440 }
        - name: auth
          secret: { secretName: safeline-auth, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: sallyport-safeline
spec:
  selector:
    app.kubernetes.io/name: sallyport-safeline
  ports:
    - { name: mcp, port: 5678, targetPort: mcp }
