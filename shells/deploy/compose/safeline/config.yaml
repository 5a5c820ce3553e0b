server:
  name: SafeLine MCP Server
  version: "2.0.0"
  # LISTEN_ADDRESS and LISTEN_PORT replace these two.
  host: 127.0.0.1
  port: 5678

logger:
  level: info
  console: true

instances:
  - id: production
    display_name: Production
    base_url: https://waf.example.com:9443
    # Mode 0600, in a folder that only its owner can write.
    token_file: /run/secrets/production.token
    timeout: 30
    # For a certificate that the system does not trust, give its CA or pin it. `doctor` prints the fingerprint.
    # ca_file: /run/secrets/production-ca.pem
    # cert_sha256: <64 hex digits>
    # tls_server_name: waf.example.com

# Without this list there is one tool, get_attack_events.
# tools: [get_attack_events, get_attack_records, get_attack_record, get_sites, get_statistics]
