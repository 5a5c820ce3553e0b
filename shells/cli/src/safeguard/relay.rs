//! The settings of `--http`: where to listen, and the OAuth bridge.

use std::path::PathBuf;

use anyhow::{Context, Error, Result, bail, ensure};
use clap::Args;
use sallyport_http::{Listener, tls_acceptor};
use sallyport_oauth::{BridgeSettings, DEFAULT_REDIRECTS};
use sallyport_perimeter::{list, web_url};
use url::Url;

use crate::options::{lenient_boolean, variable};

const DEFAULT_URL: &str = "http://127.0.0.1:8080";

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
pub struct Relay {
    /// Where to listen, separated by semicolons. Else `Urls` in appsettings.json, ASPNETCORE_URLS or http://127.0.0.1:8080
    #[arg(long)]
    urls: Option<String>,
    /// The PEM certificate chain for an https URL
    #[arg(long, env = "SALLYPORT_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The PEM key for an https URL
    #[arg(long, env = "SALLYPORT_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// The URL at which clients reach this server. Default: as each request names it
    #[arg(long, env = "MCP_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<String>,
    /// Keys from `sallyport keygen`, one a line, for all replicas. Tokens then outlive a restart, and raw bearers are refused
    #[arg(long, env = "SALLYPORT_SEAL_KEY_FILE", value_name = "FILE")]
    pub seal_key_file: Option<PathBuf>,
    /// Serve no OAuth routes
    #[arg(long, env = "BRIDGE_DISABLED", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    bridge_disabled: Option<String>,
    /// The redirect URIs that clients may use beside loopback, separated by commas. The last segment of one may be *. The word `defaults`, which is the default, stands for Claude's and VS Code's
    #[arg(long, env = "BRIDGE_ALLOWED_REDIRECTS", value_name = "URIS")]
    allowed_redirects: Option<String>,
    /// Seconds for which an authorization code is valid, 1 to 300
    #[arg(
        long,
        env = "BRIDGE_AUTH_CODE_TTL_SECONDS",
        value_name = "N",
        default_value = "60"
    )]
    auth_code_ttl_seconds: String,
    /// The client id that the appliance sees. Default: the public URL
    #[arg(long, env = "RSTS_CLIENT_ID", value_name = "URI")]
    rsts_client_id: Option<String>,
}

impl Relay {
    pub fn has_bridge(&self) -> bool {
        lenient_boolean("BRIDGE_DISABLED", self.bridge_disabled.as_deref()) != Some(true)
    }

    pub fn bridge(&self) -> Result<BridgeSettings> {
        let rsts_client_id = self
            .rsts_client_id
            .as_deref()
            .unwrap_or_default()
            .trim()
            .to_owned();
        ensure!(
            rsts_client_id.is_empty() || Url::parse(&rsts_client_id).is_ok(),
            "RSTS_CLIENT_ID needs an absolute URI, such as the public URL"
        );
        let ttl = self
            .auth_code_ttl_seconds
            .trim()
            .parse()
            .ok()
            .filter(|seconds| (1..=300).contains(seconds));
        let mut allowed_redirects = Vec::new();
        for entry in list(self.allowed_redirects.as_deref().or(Some("defaults"))) {
            match entry {
                "defaults" => allowed_redirects.extend(DEFAULT_REDIRECTS.map(str::to_owned)),
                uri => allowed_redirects.push(uri.to_owned()),
            }
        }
        let code_ttl_seconds =
            ttl.context("BRIDGE_AUTH_CODE_TTL_SECONDS needs a whole number from 1 to 300")?;
        let settings = BridgeSettings {
            rsts_client_id,
            code_ttl_seconds,
            allowed_redirects,
        };
        settings.validate().map_err(Error::msg)?;
        Ok(settings)
    }

    pub async fn listen(&self, from_file: Option<String>) -> Result<Vec<Listener>> {
        let urls = self
            .urls
            .clone()
            .or(from_file)
            .or_else(|| variable("ASPNETCORE_URLS"))
            .unwrap_or(DEFAULT_URL.into());
        let mut listeners = Vec::new();
        for typed in urls.split(';').map(str::trim).filter(|url| !url.is_empty()) {
            let url = web_url(
                "each URL to listen on",
                &typed
                    .replace("://+", "://0.0.0.0")
                    .replace("://*", "://0.0.0.0"),
            )
            .map_err(Error::msg)?;
            ensure!(
                url.path() == "/",
                "a URL to listen on has no path; the MCP endpoint is always /mcp"
            );
            let tls = match (url.scheme(), &self.tls_cert, &self.tls_key) {
                ("http", ..) => None,
                (_, Some(certificate), Some(key)) => Some(tls_acceptor(certificate, key)?),
                _ => bail!("an https URL needs SALLYPORT_TLS_CERT and SALLYPORT_TLS_KEY"),
            };
            let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            let host = if host == "localhost" {
                "127.0.0.1"
            } else {
                host
            };
            listeners.push(
                Listener::bind(host, url.port_or_known_default().unwrap_or_default(), tls).await?,
            );
        }
        ensure!(
            !listeners.is_empty(),
            "no URL to listen on; give one such as {DEFAULT_URL}"
        );
        let has_tls = listeners
            .iter()
            .any(|listener| listener.url().starts_with("https:"));
        ensure!(
            has_tls || self.tls_cert.is_none(),
            "SALLYPORT_TLS_CERT is set, but no URL to listen on starts with https://"
        );
        Ok(listeners)
    }
}
