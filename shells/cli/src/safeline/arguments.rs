//! The command line of `sallyport safeline`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use sallyport_demo::Simulator;
use sallyport_product_safeline::TOOLS;

use super::{
    auth_state,
    config::{Config, Instance, Overrides},
};
use crate::{
    call, demo,
    options::{Http, Operations, boolean},
    proxy::ProxySetting,
};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    pub(super) command: Option<Command>,
    /// The config file
    #[arg(
        long,
        value_name = "FILE",
        default_value = "config.yaml",
        global = true
    )]
    pub(super) config: PathBuf,
    /// Serve one client over stdio, instead of HTTP
    #[arg(long, global = true)]
    pub(super) stdio: bool,
    /// Accept token files and auth.json as Kubernetes mounts them: linked, and readable by their group
    #[arg(long, env = "SALLYPORT_SECRET_MOUNTS", value_name = "BOOL", value_parser = boolean, num_args = 0..=1, require_equals = true, default_missing_value = "true", global = true)]
    pub(super) secret_mounts: Option<bool>,
    /// Where the client token's hash is kept. Default: /var/lib/safeline-mcp/auth.json
    #[arg(long, env = "MCP_AUTH_STATE_FILE", value_name = "FILE", global = true)]
    pub(super) state_file: Option<String>,
    #[command(flatten)]
    pub(super) proxy: ProxySetting,
    #[command(flatten)]
    pub(super) demo: demo::Attach,
    #[command(flatten)]
    pub(super) operations: Operations,
    #[command(flatten)]
    listen: Listen,
    #[command(flatten)]
    pub(super) web: Http,
}

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
struct Listen {
    /// Replaces server.host
    #[arg(long, env = "LISTEN_ADDRESS", value_name = "ADDRESS")]
    pub(super) listen_address: Option<String>,
    /// Replaces server.port
    #[arg(long, env = "LISTEN_PORT", value_name = "PORT")]
    pub(super) listen_port: Option<String>,
    /// Replaces server.tls_cert_file
    #[arg(long, env = "MCP_TLS_CERT", value_name = "FILE")]
    pub(super) tls_cert: Option<PathBuf>,
    /// Replaces server.tls_key_file
    #[arg(long, env = "MCP_TLS_KEY", value_name = "FILE")]
    pub(super) tls_key: Option<PathBuf>,
    /// Demand the client token on every request. Default: on if there is a state file. Required to listen beyond loopback
    #[arg(long, env = "MCP_AUTH_ENABLED", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(super) auth_enabled: Option<String>,
    /// The opposite switch of later v2 builds. MCP_AUTH_ENABLED wins
    #[arg(long, env = "MCP_AUTH_DISABLED", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(super) auth_disabled: Option<String>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Make or replace the token that HTTP clients must present
    #[command(subcommand)]
    Auth(Auth),
    /// Check the config and each instance, and say how to mend what fails
    Doctor,
    /// Run one tool and print its result
    Call(call::Arguments),
}

#[derive(Subcommand)]
pub(super) enum Auth {
    /// Create the state file and print the token, once
    Init,
    /// Replace the token. A running server keeps the old one until it restarts
    Rotate,
}

impl Arguments {
    pub fn serves_http(&self) -> bool {
        !self.stdio && self.command.is_none()
    }

    pub(super) fn state_file(&self) -> &Path {
        Path::new(
            self.state_file
                .as_deref()
                .map_or(auth_state::DEFAULT_PATH, str::trim),
        )
    }

    pub(super) fn config(&self, simulators: &[Simulator]) -> Result<Config> {
        let Listen {
            listen_address,
            listen_port,
            tls_cert,
            tls_key,
            ..
        } = &self.listen;
        let overrides = Overrides {
            address: listen_address.clone(),
            port: listen_port.clone(),
            tls_cert: tls_cert.clone(),
            tls_key: tls_key.clone(),
            secret_mounts: self.secret_mounts == Some(true),
        };
        match simulators {
            [] => Config::load(&self.config, &overrides),
            _ => demo_config(simulators, overrides),
        }
    }

    /// Whether the operator switched authentication on or off by name.
    pub(super) fn auth_switch(&self) -> Result<Option<bool>> {
        auth_state::switched(
            self.listen.auth_enabled.as_deref(),
            self.listen.auth_disabled.as_deref(),
        )
    }

    /// None if clients need no token.
    pub(super) fn token_hash(&self) -> Result<Option<[u8; 32]>> {
        let has_token = self.state_file.is_some() || self.state_file().exists();
        if !self.auth_switch()?.unwrap_or(has_token) {
            return Ok(None);
        }
        auth_state::read_hash(self.state_file(), self.secret_mounts == Some(true)).map(Some)
    }
}

fn demo_config(simulators: &[Simulator], overrides: Overrides) -> Result<Config> {
    let names = [
        ("demo", "Demo WAF"),
        ("demo-eu", "Demo Europe"),
        ("demo-us", "Demo America"),
    ];
    let instance = |(simulator, (id, name)): (&Simulator, (&str, &str))| {
        Ok(Instance {
            id: id.into(),
            display_name: name.into(),
            base_url: format!("https://{}", simulator.host()).parse()?,
            token: simulator.token("admin").into(),
            token_file: None,
            timeout: Duration::from_secs(30),
            insecure_skip_verify: false,
            ca_file: None,
            cert_sha256: Some(simulator.cert_sha256()),
            tls_server_name: None,
        })
    };
    Ok(Config {
        name: "sallyport".into(),
        version: crate::output::VERSION.into(),
        host: overrides.address.unwrap_or("127.0.0.1".into()),
        port: overrides
            .port
            .map_or(Ok(5678), |port| port.trim().parse())
            .context("LISTEN_PORT is not a port number")?,
        tls: overrides.tls_cert.zip(overrides.tls_key),
        log_level: "info".into(),
        log_file: None,
        log_console: false,
        tools: TOOLS.iter().map(|(name, _)| (*name).to_owned()).collect(),
        instances: simulators
            .iter()
            .zip(names)
            .map(instance)
            .collect::<Result<_>>()?,
        warnings: Vec::new(),
    })
}
