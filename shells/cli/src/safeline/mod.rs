//! `sallyport safeline` and its subcommands.

mod arguments;
mod auth_state;
mod config;
mod doctor;

use std::{process::ExitCode, sync::Arc};

use anyhow::{Context, Result, bail};
use sallyport_host::{SafeLineInstance, Server, ServerSettings, safeline_server};
use sallyport_http::{Listener, Router, tls_acceptor};
use sallyport_observe::Console;
use sallyport_sandbox::Precompiled;
use sallyport_upstream::Proxy;
use tracing::Level;

pub use self::arguments::Arguments;
use self::{
    arguments::{Auth, Command},
    config::{Config, Instance},
};
use crate::{call, output::print, serve};

const TOKEN_NOT_SHOWN: &str = "the state file holds a token that could not be shown; run `auth rotate` for one that you can see";

pub async fn run(mut arguments: Arguments, tools: Option<Precompiled>) -> Result<ExitCode> {
    arguments.proxy.is_off = arguments.demo.is_on();
    let call = match arguments.command.take() {
        Some(Command::Auth(Auth::Init)) => {
            return print(&auth_state::init(arguments.state_file())?).context(TOKEN_NOT_SHOWN);
        }
        Some(Command::Auth(Auth::Rotate)) => {
            return print(&auth_state::rotate(arguments.state_file())?).context(TOKEN_NOT_SHOWN);
        }
        Some(Command::Doctor) => return doctor::run(&arguments).await,
        Some(Command::Call(call)) => Some(call),
        None => None,
    };
    let simulators = arguments.demo.safeline().await?;
    let config = arguments.config(&simulators)?;
    let is_http = !arguments.stdio && call.is_none();
    let console = if is_http && config.log_console {
        Console::Stdout
    } else {
        Console::Stderr
    };
    let level = if call.is_some() {
        Level::WARN
    } else {
        config.log_level.parse()?
    };
    // Whatever the config's level, its warnings are shown.
    arguments
        .operations
        .start_logging(level.max(Level::WARN), console, config.log_file.clone())?;
    let unused_proxy = arguments.proxy.unused().filter(|_| call.is_none());
    for warning in config.warnings.iter().chain(&unused_proxy) {
        tracing::warn!("{warning}");
    }
    let proxy = arguments.proxy.proxy()?;
    let instances = config
        .instances
        .iter()
        .map(|instance| connect(instance, proxy.as_ref()))
        .collect::<Result<_>>()?;
    let settings = ServerSettings {
        name: config.name.clone(),
        version: config.version.clone(),
        ..arguments.operations.server_settings(tools, None)?
    };
    let server = safeline_server(settings, instances, config.tools.clone()).await?;
    match call {
        // v2 exits with 1 on every failure.
        Some(call) => {
            let outcome = call::run(&server, None, call).await;
            serve::sign_out(&server).await;
            outcome.map_err(|error| anyhow::anyhow!("{error:#}"))
        }
        None if is_http => serve_http(&arguments, server, &config).await,
        None => serve::stdio(&server).await,
    }
}

async fn serve_http(
    arguments: &Arguments,
    server: Arc<Server>,
    config: &Config,
) -> Result<ExitCode> {
    let token_hash = arguments.token_hash()?;
    let settings = arguments.web.settings(&arguments.operations, None)?;
    let tls = config
        .tls
        .as_ref()
        .map(|(certificate, key)| tls_acceptor(certificate, key))
        .transpose()?;
    let listener = Listener::bind(&config.host, config.port, tls).await?;
    if !listener.address().ip().is_loopback() {
        match arguments.auth_switch()? {
            Some(true) => {}
            Some(false) => tracing::warn!(
                "AUTHENTICATION IS OFF, and this listener is open to the network: anyone who reaches it \
                 can read attack data. Run `sallyport safeline auth init`, and set MCP_AUTH_ENABLED=true"
            ),
            None => bail!(
                "{} is open to the network, so MCP_AUTH_ENABLED must be set. Run `sallyport safeline \
                 auth init` and set it to true, or set it to false to let anyone read attack data",
                listener.address()
            ),
        }
    }
    let stop = settings.stop.clone();
    let router = Router::safeline(server, settings, token_hash);
    serve::http(router, vec![listener], arguments.web.metrics_listen, stop).await
}

fn connect(instance: &Instance, proxy: Option<&Proxy>) -> Result<SafeLineInstance> {
    let origin = instance
        .open(&instance.trust(), proxy)
        .with_context(|| format!("instance {:?}", instance.id))?;
    let (id, display_name) = (instance.id.clone(), instance.display_name.clone());
    let token_file = instance.token_file.clone();
    Ok(SafeLineInstance {
        id,
        display_name,
        origin: Arc::new(origin),
        token: Arc::new(instance.token.clone().into()),
        read_token: Box::new(move || {
            Some(
                token_file
                    .as_ref()?
                    .read()
                    .inspect_err(|error| tracing::warn!("a token file is unusable: {error:#}"))
                    .ok()?
                    .into(),
            )
        }),
    })
}
