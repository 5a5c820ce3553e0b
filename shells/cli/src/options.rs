//! The settings that both servers take. Each doc comment is also its line in `--help` and `docs/settings.md`.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum, builder::RangedU64ValueParser};
use ipnet::IpNet;
use sallyport_host::{Audit, Console, Limits, LogSettings, Precompiled, ServerSettings};
use sallyport_http::{HttpSettings, Perimeter};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use url::Url;

const CALL_DEADLINE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Logs and limits")]
pub struct Operations {
    /// error, warn, info, debug or trace. Default: info, or the config file's level
    #[arg(long, env = "SALLYPORT_LOG_LEVEL", value_name = "LEVEL", global = true)]
    pub log_level: Option<Level>,
    /// The console log's format
    #[arg(
        long,
        env = "SALLYPORT_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true,
        global = true
    )]
    log_format: LogFormat,
    /// Also log to this file, as JSON lines. It rolls at 10 MiB, and five old files are kept
    #[arg(long, env = "SALLYPORT_LOG_FILE", value_name = "FILE", global = true)]
    log_file: Option<PathBuf>,
    /// Append a hash-chained line for each request, refusal, confirmation and reveal
    #[arg(long, env = "SALLYPORT_AUDIT_FILE", value_name = "FILE", global = true)]
    audit_file: Option<PathBuf>,
    /// Calls under way at once. Over HTTP one more gets 429; over stdio it waits
    #[arg(long, env = "SALLYPORT_MAX_CALLS", value_name = "N", default_value = "512", value_parser = count(), global = true)]
    max_calls: usize,
    /// Seconds that a tool instance or a jq program may spend computing
    #[arg(long, env = "SALLYPORT_COMPUTE_SECONDS", value_name = "N", default_value = "10", value_parser = count(), global = true)]
    compute_seconds: usize,
}

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
pub struct Http {
    /// Host names that requests may use beside loopback's, on any port, separated by commas
    #[arg(long, env = "SALLYPORT_ALLOWED_HOSTS", value_name = "NAMES")]
    allowed_hosts: Option<String>,
    /// Origins of web pages that may call /mcp, separated by commas
    #[arg(long, env = "SALLYPORT_ALLOWED_ORIGINS", value_name = "ORIGINS")]
    allowed_origins: Option<String>,
    /// Ranges (CIDR) of proxies to believe beside loopback and private IPv4, separated by commas
    #[arg(long, env = "BRIDGE_TRUSTED_PROXIES", value_name = "RANGES")]
    trusted_proxies: Option<String>,
    /// Calls under way at once for one bearer or, until it is verified, one address
    #[arg(long, env = "SALLYPORT_MAX_CALLS_PER_CALLER", value_name = "N", default_value = "256", value_parser = count())]
    max_calls_per_caller: usize,
    /// Serve Prometheus metrics at /metrics on this address, such as 127.0.0.1:9464
    #[arg(long, env = "SALLYPORT_METRICS_LISTEN", value_name = "ADDRESS")]
    pub metrics_listen: Option<SocketAddr>,
}

pub fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1_000_000)
}

/// `true` or `false`, in any case.
pub fn boolean(text: &str) -> Result<bool, &'static str> {
    text.trim().to_ascii_lowercase().parse().map_err(|_| "use true or false")
}

/// A boolean of safeguard-mcp's, which goes on as if another word were unset.
pub fn lenient_boolean(name: &str, text: Option<&str>) -> Option<bool> {
    boolean(text?).inspect_err(|_| tracing::warn!("{name} is neither true nor false, so it is ignored")).ok()
}

pub fn list(text: Option<&str>) -> impl Iterator<Item = &str> {
    text.unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

pub fn web_url(name: &str, text: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.query().is_none()
            && url.fragment().is_none()
    };
    Url::parse(text.trim())
        .ok()
        .filter(is_plain)
        .with_context(|| format!("{name} needs a whole http or https URL, such as https://mcp.example.com"))
}

impl Operations {
    pub fn start_logging(&self, level: Level, console: Console, file: Option<PathBuf>) -> Result<()> {
        let (level, file) = (self.log_level.unwrap_or(level), self.log_file.clone().or(file));
        sallyport_host::start_logging(LogSettings { level, console, json: self.log_format == LogFormat::Json, file })
    }

    pub fn audit(&self) -> Result<Audit> {
        self.audit_file.as_deref().map_or_else(|| Ok(Audit::default()), Audit::open)
    }

    pub fn server_settings(&self, tools: Option<Precompiled>) -> Result<ServerSettings> {
        let limits = Limits {
            compute: Duration::from_secs(self.compute_seconds as u64),
            deadline: CALL_DEADLINE,
            calls: self.max_calls,
        };
        let (name, version) = ("sallyport".into(), crate::VERSION.into());
        Ok(ServerSettings { name, version, audit: self.audit()?, seal: None, limits, page_url: None, tools })
    }
}

impl Http {
    pub fn settings(&self, operations: &Operations, public_url: Option<Url>) -> Result<HttpSettings> {
        let host = |name: &str| {
            let url = Url::parse(&format!("http://{name}")).ok().filter(|url| url.path() == "/" && !name.contains('*'));
            let host = url.and_then(|url| url.host_str().map(str::to_owned));
            host.with_context(|| {
                format!("SALLYPORT_ALLOWED_HOSTS: `{name}` is not a host name; give names such as mcp.example.com")
            })
        };
        let range = |range: &str| {
            range
                .parse::<IpNet>()
                .ok()
                .with_context(|| format!("BRIDGE_TRUSTED_PROXIES: `{range}` is not a range such as 100.64.0.0/10"))
        };
        let origin = |origin| {
            let url = web_url("SALLYPORT_ALLOWED_ORIGINS", origin)?;
            ensure!(url.path() == "/", "SALLYPORT_ALLOWED_ORIGINS: an origin has no path");
            Ok(url)
        };
        let perimeter = Perimeter {
            public_url,
            allowed_hosts: list(self.allowed_hosts.as_deref()).map(host).collect::<Result<_>>()?,
            allowed_origins: list(self.allowed_origins.as_deref()).map(origin).collect::<Result<_>>()?,
            trusted_proxies: list(self.trusted_proxies.as_deref()).map(range).collect::<Result<_>>()?,
        };
        Ok(HttpSettings {
            perimeter,
            max_calls: operations.max_calls,
            max_calls_per_caller: self.max_calls_per_caller,
            stop: CancellationToken::new(),
        })
    }
}
