//! The settings that both servers take. Each doc comment is also its line in `--help` and `docs/settings.md`.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::{Error, Result};
use clap::{Args, ValueEnum, builder::RangedU64ValueParser};
use sallyport_gate::{MAX_CALL_TIME, Seal};
use sallyport_host::ServerSettings;
use sallyport_http::HttpSettings;
use sallyport_observe::{Audit, Console, LogSettings};
use sallyport_perimeter::{Lists, Perimeter};
use sallyport_sandbox::{Limits, Precompiled};
use tokio_util::sync::CancellationToken;
use tracing::Level;

/// The gate stops a call first, which leaves the tool this long to report what it had done.
const TIME_TO_REPORT: Duration = Duration::from_secs(60);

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
    /// Host names that requests may use beside loopback's, separated by commas. A port, if given, must match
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

/// A blank variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

pub fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1_000_000)
}

/// `true` or `false`, in any case.
pub fn boolean(text: &str) -> Result<bool, &'static str> {
    text.trim()
        .to_ascii_lowercase()
        .parse()
        .map_err(|_| "use true or false")
}

/// A boolean of safeguard-mcp's, which goes on as if another word were unset.
pub fn lenient_boolean(name: &str, text: Option<&str>) -> Option<bool> {
    boolean(text?)
        .inspect_err(|_| tracing::warn!("{name} is neither true nor false, so it is ignored"))
        .ok()
}

impl Operations {
    pub fn start_logging(
        &self,
        level: Level,
        console: Console,
        file: Option<PathBuf>,
    ) -> Result<()> {
        let (level, file) = (
            self.log_level.unwrap_or(level),
            self.log_file.clone().or(file),
        );
        sallyport_observe::start_logging(LogSettings {
            level,
            console,
            json: self.log_format == LogFormat::Json,
            file,
        })
    }

    pub fn audit(&self, seal: Option<Seal>) -> Result<Audit> {
        self.audit_file
            .as_deref()
            .map_or_else(|| Ok(Audit::default()), |path| Audit::open(path, seal))
    }

    pub fn server_settings(
        &self,
        tools: Option<Precompiled>,
        seal: Option<Seal>,
    ) -> Result<ServerSettings> {
        let limits = Limits {
            compute: Duration::from_secs(self.compute_seconds as u64),
            deadline: MAX_CALL_TIME + TIME_TO_REPORT,
            calls: self.max_calls,
        };
        let (name, version) = ("sallyport".into(), crate::output::VERSION.into());
        Ok(ServerSettings {
            name,
            version,
            audit: self.audit(seal.clone())?,
            seal,
            limits,
            page_url: None,
            is_scripted: false,
            journal: None,
            files: None,
            tools,
        })
    }
}

impl Http {
    pub fn settings(
        &self,
        operations: &Operations,
        public_url: Option<&str>,
    ) -> Result<HttpSettings> {
        let lists = Lists {
            public_url,
            allowed_hosts: self.allowed_hosts.as_deref(),
            allowed_origins: self.allowed_origins.as_deref(),
            trusted_proxies: self.trusted_proxies.as_deref(),
        };
        let perimeter = Perimeter::parse(&lists).map_err(Error::msg)?;
        Ok(HttpSettings {
            perimeter,
            max_calls: operations.max_calls,
            max_calls_per_caller: self.max_calls_per_caller,
            stop: CancellationToken::new(),
        })
    }
}
