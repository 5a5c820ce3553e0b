# The Safeguard relay and OAuth bridge for one appliance. Set the image and the example.com names, then:
#   sallyport keygen | kubectl create secret generic sallyport-seal --from-file=seal.key=/dev/stdin
#   kubectl apply -f safeguard.yaml
# The Helm chart adds autoscaling, a disruption budget and a network policy.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sallyport-safeguard
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: sallyport-safeguard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sallyport-safeguard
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
          args: [safeguard, --http]
          env:
            - { name: SAFEGUARD_HOST, value: safeguard.example.com }
            - { name: MCP_PUBLIC_URL, value: "https://mcp.example.com" }
            - { name: SALLYPORT_ALLOWED_HOSTS, value: mcp.example.com }
            # Without a shared key, the replicas would refuse each other's tokens.
            - { name: SALLYPORT_SEAL_KEY_FILE, value: /etc/sallyport/seal/seal.key }
            - { name: SALLYPORT_LOG_FORMAT, value: json }
          ports:
            - { name: mcp, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /healthz, port: mcp }
            timeoutSeconds: 3
          readinessProbe:
            httpGet: { path: /readyz, port: mcp }
            periodSeconds: 5
            timeoutSeconds: 3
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
            - { name: seal, mountPath: /etc/sallyport/seal, readOnly: true }
      volumes:
        - name: seal
          # The default mode lets everyone read the key, which stops the start.
          secret: { secretName: sallyport-seal, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: sallyport-safeguard
spec:
  selector:
    app.kubernetes.io/name: sallyport-safeguard
  ports:
    - { name: mcp, port: 8080, targetPort: mcp }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: sallyport-safeguard
spec:
  tls:
    - { hosts: [mcp.example.com], secretName: sallyport-safeguard-tls }
  rules:
    - host: mcp.example.com
      http:
        paths:
          # The bridge's routes lie beside /mcp, so it needs the whole host.
          - path: /
            pathType: Prefix
            backend:
              service: { name: sallyport-safeguard, port: { name: mcp } }
