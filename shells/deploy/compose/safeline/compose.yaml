# Takes the place of SafeLine MCP Server v2's Compose file, with the same service, variables and mounts.
services:
  mcp_server:
    image: ${SALLYPORT_IMAGE:-sallyport}
    build:
      context: ../../../..
      dockerfile: shells/deploy/Dockerfile
    container_name: safeline-mcp
    restart: unless-stopped
    entrypoint: [/app/mcp-server]
    command: [--config, /etc/safeline-mcp/config.yaml]
    # v2 ran as root, and its token files and auth.json are readable by their owner alone. Root with DAC_OVERRIDE
    # can use them whoever that is. Better: set SAFELINE_MCP_USER to the owner's UID:GID, which gets no capability.
    user: ${SAFELINE_MCP_USER:-0:0}
    cap_drop: [ALL]
    cap_add: [DAC_OVERRIDE]
    environment:
      LISTEN_ADDRESS: 0.0.0.0
      LISTEN_PORT: ${LISTEN_PORT:-5678}
      # Make the clients' token first: docker compose run --rm mcp_server auth init
      MCP_AUTH_ENABLED: ${MCP_AUTH_ENABLED:-true}
      MCP_AUTH_STATE_FILE: /var/lib/safeline-mcp/auth.json
      # Passed on when set.
      MCP_TLS_CERT:
      MCP_TLS_KEY:
      SALLYPORT_PROXY:
      SALLYPORT_ALLOWED_HOSTS:
      SALLYPORT_ALLOWED_ORIGINS:
      SALLYPORT_MAX_CALLS:
      SALLYPORT_MAX_CALLS_PER_CALLER:
      SALLYPORT_METRICS_LISTEN:
      SALLYPORT_LOG_FORMAT:
      SALLYPORT_LOG_LEVEL:
    ports:
      # Publish beyond loopback only with authentication on, and behind TLS.
      - ${MCP_PUBLISH_ADDRESS:-127.0.0.1}:${LISTEN_PORT:-5678}:${LISTEN_PORT:-5678}
    volumes:
      - type: bind
        source: ${SAFELINE_MCP_CONFIG_FILE:-./config.yaml}
        target: /etc/safeline-mcp/config.yaml
        read_only: true
        bind: { create_host_path: false }
      - type: bind
        source: ${SAFELINE_MCP_SECRETS_DIR:-./secrets}
        target: /run/secrets
        read_only: true
        bind: { create_host_path: false }
      - type: bind
        source: ${SAFELINE_MCP_STATE_DIR:-./state}
        target: /var/lib/safeline-mcp
        bind: { create_host_path: false }
    healthcheck:
      # There is no health route: with auth on, every path answers 401.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/$$LISTEN_PORT"]
      interval: 30s
      timeout: 5s
    stop_grace_period: 30s
    read_only: true
    tmpfs: ["/tmp:size=16m"]
    security_opt: ["no-new-privileges:true"]
