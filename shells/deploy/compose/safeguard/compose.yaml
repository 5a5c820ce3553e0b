# The Safeguard relay and OAuth bridge for one appliance. docs/deployment.md has the steps.
name: sallyport-safeguard

services:
  safeguard:
    image: ${SALLYPORT_IMAGE:-sallyport}
    build:
      context: ../../../..
      dockerfile: shells/deploy/Dockerfile
    restart: unless-stopped
    environment:
      SAFEGUARD_HOST: ${SAFEGUARD_HOST:?set SAFEGUARD_HOST to the appliance}
      MCP_PUBLIC_URL: ${MCP_PUBLIC_URL:-http://localhost:${MCP_PUBLISH_PORT:-8080}}
      # Keeps clients signed in across restarts, and shuts out raw bearers. Make it with `sallyport keygen --output`
      # and give it to UID 1654: a key that everyone can read stops the start.
      SALLYPORT_SEAL_KEY_FILE: /run/secrets/seal.key
      SALLYPORT_LOG_FORMAT: ${SALLYPORT_LOG_FORMAT:-json}
      # Passed on when set. Paths are the container's: ./secrets is /run/secrets, and /var/lib/sallyport is writable.
      SAFEGUARD_CA_FILE:
      SAFEGUARD_CERT_SHA256:
      RSTS_CLIENT_ID:
      BRIDGE_ALLOWED_REDIRECTS:
      BRIDGE_TRUSTED_PROXIES:
      SALLYPORT_PROXY:
      SALLYPORT_JOURNAL_DIR:
      SALLYPORT_ACCESS:
      SALLYPORT_CREDENTIALS:
      SALLYPORT_CONFIRM:
      SALLYPORT_POLICY_FILE:
      SALLYPORT_AUDIT_FILE:
      SALLYPORT_ALLOWED_HOSTS:
      SALLYPORT_ALLOWED_ORIGINS:
      SALLYPORT_MAX_CALLS:
      SALLYPORT_MAX_CALLS_PER_CALLER:
      SALLYPORT_METRICS_LISTEN:
      SALLYPORT_LOG_LEVEL:
    ports:
      # Plain HTTP: publish beyond loopback only to a proxy that terminates TLS.
      - ${MCP_PUBLISH_ADDRESS:-127.0.0.1}:${MCP_PUBLISH_PORT:-8080}:8080
    volumes:
      - type: bind
        source: ${SALLYPORT_SECRETS_DIR:-./secrets}
        target: /run/secrets
        read_only: true
        bind: { create_host_path: false }
      - state:/var/lib/sallyport
    healthcheck:
      # The image has no HTTP client, but bash can open a socket.
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/8080 &&
          printf 'GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n' >&3 &&
          grep -q Healthy <&3
      interval: 30s
      timeout: 5s
    # The server drains for up to 25 s.
    stop_grace_period: 30s
    read_only: true
    tmpfs: ["/tmp:size=16m"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  state:
