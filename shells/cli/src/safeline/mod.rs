//! `sallyport safeline` and its subcommands.

mod auth_state;
mod config;
mod doctor;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use sallyport_demo::Simulator;
use sallyport_host::{Console, Origin, Precompiled, SafeLineInstance, Server, ServerSettings, Trust};
use sallyport_http::{Listener, Router, tls_acceptor};
use sallyport_policy::SAFELINE_TOOLS;
use tracing::Level;

use self::config::{Config, Instance, Overrides};
use crate::{
    call, demo,
    options::{Http, Operations, boolean},
    print, serve,
};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The config file
    #[arg(long, value_name = "FILE", default_value = "config.yaml", global = true)]
    config: PathBuf,
    /// Serve one client over stdio, instead of HTTP
    #[arg(long, global = true)]
    stdio: bool,
    /// Accept token files and auth.json as Kubernetes mounts them: linked, and readable by their group
    #[arg(long, env = "SALLYPORT_SECRET_MOUNTS", value_name = "BOOL", value_parser = boolean, num_args = 0..=1, require_equals = true, default_missing_value = "true", global = true)]
    secret_mounts: Option<bool>,
    /// Where the client token's hash is kept
    #[arg(long, env = "MCP_AUTH_STATE_FILE", value_name = "FILE", default_value = auth_state::DEFAULT_PATH, global = true)]
    state_file: String,
    #[command(flatten)]
    demo: demo::Attach,
    #[command(flatten)]
    operations: Operations,
    #[command(flatten)]
    listen: Listen,
    #[command(flatten)]
    web: Http,
}

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
struct Listen {
    /// Replaces server.host
    #[arg(long, env = "LISTEN_ADDRESS", value_name = "ADDRESS")]
    listen_address: Option<String>,
    /// Replaces server.port
    #[arg(long, env = "LISTEN_PORT", value_name = "PORT")]
    listen_port: Option<String>,
    /// Replaces server.tls_cert_file
    #[arg(long, env = "MCP_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// Replaces server.tls_key_file
    #[arg(long, env = "MCP_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// Demand the client token on every request. Off when unset
    #[arg(long, env = "MCP_AUTH_ENABLED", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    auth_enabled: Option<String>,
    /// The opposite switch of later v2 builds. MCP_AUTH_ENABLED wins
    #[arg(long, env = "MCP_AUTH_DISABLED", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    auth_disabled: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Make or replace the token that HTTP clients must present
    #[command(subcommand)]
    Auth(Auth),
    /// Check the config and each instance, and say how to mend what fails
    Doctor,
    /// Run one tool and print its result
    Call(call::Arguments),
}

#[derive(Subcommand)]
enum Auth {
    /// Create the state file and print the token, once
    Init,
    /// Replace the token. A running server keeps the old one until it restarts
    Rotate,
}

pub async fn run(mut arguments: Arguments, tools: Option<Precompiled>) -> Result<ExitCode> {
    let call = match arguments.command.take() {
        Some(Command::Auth(Auth::Init)) => return print(&auth_state::init(arguments.state_file())?),
        Some(Command::Auth(Auth::Rotate)) => return print(&auth_state::rotate(arguments.state_file())?),
        Some(Command::Doctor) => return doctor::run(&arguments).await,
        Some(Command::Call(call)) => Some(call),
        None => None,
    };
    let simulator = arguments.demo.safeline().await?;
    let config = arguments.config(simulator.as_ref())?;
    let is_http = !arguments.stdio && call.is_none();
    let console = if is_http && config.log_console { Console::Stdout } else { Console::Stderr };
    let level = if call.is_some() { Level::WARN } else { config.log_level.parse()? };
    // Whatever the config's level, its warnings are shown.
    arguments.operations.start_logging(level.max(Level::WARN), console, config.log_file.clone())?;
    for warning in &config.warnings {
        tracing::warn!("{warning}");
    }
    let instances = config.instances.iter().map(connect).collect::<Result<_>>()?;
    let settings = ServerSettings {
        name: config.name.clone(),
        version: config.version.clone(),
        ..arguments.operations.server_settings(tools)?
    };
    let server = Server::safeline(settings, instances, config.tools.clone()).await?;
    match call {
        // v2 exits with 1 on every failure.
        Some(call) => call::run(&server, call).await.map_err(|error| anyhow::anyhow!("{error:#}")),
        None if is_http => arguments.serve_http(server, &config).await,
        None => serve::stdio(&server).await,
    }
}

impl Arguments {
    pub fn serves_http(&self) -> bool {
        !self.stdio && self.command.is_none()
    }

    fn state_file(&self) -> &Path {
        Path::new(self.state_file.trim())
    }

    fn config(&self, simulator: Option<&Simulator>) -> Result<Config> {
        let Listen { listen_address, listen_port, tls_cert, tls_key, .. } = &self.listen;
        let overrides = Overrides {
            address: listen_address.clone(),
            port: listen_port.clone(),
            tls_cert: tls_cert.clone(),
            tls_key: tls_key.clone(),
            secret_mounts: self.secret_mounts == Some(true),
        };
        match simulator {
            Some(simulator) => demo_config(simulator, overrides),
            None => Config::load(&self.config, &overrides),
        }
    }

    /// None if clients need no token.
    fn token_hash(&self) -> Result<Option<[u8; 32]>> {
        let is_required =
            auth_state::required(self.listen.auth_enabled.as_deref(), self.listen.auth_disabled.as_deref())?;
        is_required.then(|| auth_state::read_hash(self.state_file(), self.secret_mounts == Some(true))).transpose()
    }

    async fn serve_http(&self, server: Arc<Server>, config: &Config) -> Result<ExitCode> {
        let (token_hash, settings) = (self.token_hash()?, self.web.settings(&self.operations, None)?);
        let tls = config.tls.as_ref().map(|(certificate, key)| tls_acceptor(certificate, key)).transpose()?;
        let listener = Listener::bind(&config.host, config.port, tls).await?;
        if token_hash.is_none() && !listener.address().ip().is_loopback() {
            tracing::warn!(
                "AUTHENTICATION IS OFF, and this listener is open to the network: anyone who reaches it can read attack data. \
                 Run `sallyport safeline auth init`, and set MCP_AUTH_ENABLED=true"
            );
        }
        let stop = settings.stop.clone();
        serve::http(Router::safeline(server, settings, token_hash), vec![listener], self.web.metrics_listen, stop).await
    }
}

fn trust(instance: &Instance) -> Trust {
    Trust {
        ca_file: instance.ca_file.clone(),
        ca_file_only: true,
        cert_sha256: instance.cert_sha256.clone(),
        skip_verification: instance.insecure_skip_verify,
        server_name: instance.tls_server_name.clone(),
    }
}

fn connect(instance: &Instance) -> Result<SafeLineInstance> {
    let origin = Origin::safeline(&instance.base_url, &trust(instance), instance.timeout)
        .with_context(|| format!("instance {:?}", instance.id))?;
    let (id, display_name) = (instance.id.clone(), instance.display_name.clone());
    Ok(SafeLineInstance { id, display_name, origin: Arc::new(origin), token: Arc::new(instance.token.clone().into()) })
}

fn demo_config(simulator: &Simulator, overrides: Overrides) -> Result<Config> {
    let instance = Instance {
        id: "demo".into(),
        display_name: "Demo WAF".into(),
        base_url: format!("https://{}", simulator.host()).parse()?,
        token: simulator.token("admin").into(),
        timeout: Duration::from_secs(30),
        insecure_skip_verify: false,
        ca_file: None,
        cert_sha256: Some(simulator.cert_sha256()),
        tls_server_name: None,
    };
    Ok(Config {
        name: "sallyport".into(),
        version: crate::VERSION.into(),
        host: overrides.address.unwrap_or("127.0.0.1".into()),
        port: overrides
            .port
            .map_or(Ok(5678), |port| port.trim().parse())
            .context("LISTEN_PORT is not a port number")?,
        tls: overrides.tls_cert.zip(overrides.tls_key),
        log_level: "info".into(),
        log_file: None,
        log_console: false,
        tools: SAFELINE_TOOLS.iter().map(|(name, _)| (*name).to_owned()).collect(),
        instances: vec![instance],
        warnings: Vec::new(),
    })
}
