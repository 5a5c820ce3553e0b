# A sample for `workerd serve config.capnp`. The Worker sees only the variables that are bound below.
using Workerd = import "/workerd/workerd.capnp";
using Edge = import "modules.capnp";

const config :Workerd.Config = (
  services = [
    (name = "sallyport", worker = .sallyport),
    (name = "internet", network = (
      # Narrow this to the appliances' addresses, such as ["10.0.0.10/32"].
      allow = ["public", "private"],
      tlsOptions = (
        trustBrowserCas = true,
        # For a private CA: trustedCertificates = [embed "ca.pem"],
      ),
    )),
  ],
  # Plain HTTP. Listen beyond loopback only behind a proxy that ends TLS.
  sockets = [(name = "http", address = "127.0.0.1:8080", http = (), service = "sallyport")],
);

const sallyport :Workerd.Worker = (
  modules = Edge.modules,
  compatibilityDate = "2026-12-01",
  bindings = [
    (name = "MCP_PUBLIC_URL", fromEnvironment = "MCP_PUBLIC_URL"),
    (name = "SALLYPORT_ALLOWED_HOSTS", fromEnvironment = "SALLYPORT_ALLOWED_HOSTS"),
    (name = "SALLYPORT_ALLOWED_ORIGINS", fromEnvironment = "SALLYPORT_ALLOWED_ORIGINS"),

    (name = "SAFEGUARD_HOST", fromEnvironment = "SAFEGUARD_HOST"),
    (name = "SALLYPORT_ACCESS", fromEnvironment = "SALLYPORT_ACCESS"),
    (name = "SALLYPORT_CREDENTIALS", fromEnvironment = "SALLYPORT_CREDENTIALS"),
    (name = "SALLYPORT_CONFIRM", fromEnvironment = "SALLYPORT_CONFIRM"),
    (name = "SALLYPORT_POLICY", fromEnvironment = "SALLYPORT_POLICY"),
    (name = "SALLYPORT_SEAL_KEY", fromEnvironment = "SALLYPORT_SEAL_KEY"),
    (name = "Safeguard__MaxResultsBeforeTruncation", fromEnvironment = "Safeguard__MaxResultsBeforeTruncation"),
    (name = "Safeguard__MaxResponseChars", fromEnvironment = "Safeguard__MaxResponseChars"),
    (name = "Safeguard__DefaultLimit", fromEnvironment = "Safeguard__DefaultLimit"),
    (name = "Safeguard__AutoInjectLimit", fromEnvironment = "Safeguard__AutoInjectLimit"),

    (name = "SAFELINE_INSTANCES", fromEnvironment = "SAFELINE_INSTANCES"),
    (name = "SAFELINE_TOOLS", fromEnvironment = "SAFELINE_TOOLS"),
    (name = "MCP_AUTH_TOKEN_SHA256", fromEnvironment = "MCP_AUTH_TOKEN_SHA256"),
    # One line for each instance's `token_variable`.
    (name = "SAFELINE_TOKEN", fromEnvironment = "SAFELINE_TOKEN"),

    # Guards of the native server. They are bound so that the Worker refuses to serve without them.
    (name = "SALLYPORT_POLICY_FILE", fromEnvironment = "SALLYPORT_POLICY_FILE"),
    (name = "SALLYPORT_AUDIT_FILE", fromEnvironment = "SALLYPORT_AUDIT_FILE"),
    (name = "SALLYPORT_SEAL_KEY_FILE", fromEnvironment = "SALLYPORT_SEAL_KEY_FILE"),
    (name = "SALLYPORT_MAX_CALLS", fromEnvironment = "SALLYPORT_MAX_CALLS"),
    (name = "SALLYPORT_MAX_CALLS_PER_CALLER", fromEnvironment = "SALLYPORT_MAX_CALLS_PER_CALLER"),
    (name = "SALLYPORT_TLS_CERT", fromEnvironment = "SALLYPORT_TLS_CERT"),
    (name = "MCP_TLS_CERT", fromEnvironment = "MCP_TLS_CERT"),
    (name = "SAFEGUARD_CA_FILE", fromEnvironment = "SAFEGUARD_CA_FILE"),
    (name = "SAFEGUARD_CERT_SHA256", fromEnvironment = "SAFEGUARD_CERT_SHA256"),
  ],
);
