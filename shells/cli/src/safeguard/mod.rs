//! `sallyport safeguard` and its subcommands.

mod app_settings;
mod doctor;
mod login;
mod options;
mod relay;

use std::{path::Path, process::ExitCode, sync::Arc};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use sallyport_demo::Simulator;
use sallyport_host::{Console, Identity, Password, Precompiled, SafeguardSettings, Seal, Server, ServerSettings};
use sallyport_http::{Listener, Router};
use sallyport_policy::Credentials;
use tracing::Level;

use self::{app_settings::AppSettings, options::GuardRails, relay::Relay};
pub use self::{login::by_device as sign_in_by_device, options::Connection};
use crate::{
    BadSettings, call, demo,
    options::{Http, Operations, lenient_boolean},
    serve, text_file,
};

const SIGN_IN_HELP: &str = "Over stdio a person signs in by device code. For an unattended sign-in, set \
    SAFEGUARD_PROVIDER (such as local), SAFEGUARD_USER and SAFEGUARD_PASSWORD; they have no flags.";

#[derive(Args)]
#[command(after_help = SIGN_IN_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Serve many people over HTTP, each with their own bearer, instead of one over stdio
    #[arg(long, global = true)]
    http: bool,
    #[command(flatten)]
    demo: demo::Attach,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    guard_rails: GuardRails,
    #[command(flatten)]
    operations: Operations,
    #[command(flatten)]
    web: Http,
    #[command(flatten)]
    relay: Relay,
}

#[derive(Subcommand)]
enum Command {
    /// Sign in by device code, and print or save a bearer for an HTTP server
    Login(login::Login),
    /// Revoke a bearer
    Logout(login::Logout),
    /// Check the settings and the appliance, and say how to mend what fails
    Doctor,
    /// Run one tool and print its result
    Call(call::Arguments),
}

pub async fn run(mut arguments: Arguments, tools: Option<Precompiled>) -> Result<ExitCode> {
    let command = arguments.command.take();
    let debugs = lenient_boolean(
        "SAFEGUARD_MCP_DEBUG_SDK_LOGGING",
        options::variable("SAFEGUARD_MCP_DEBUG_SDK_LOGGING").as_deref(),
    );
    let level = match command {
        _ if debugs == Some(true) => Level::DEBUG,
        Some(_) => Level::WARN,
        None => Level::INFO,
    };
    arguments.operations.start_logging(level, Console::Stderr, None).map_err(BadSettings)?;
    let simulator = arguments.demo.safeguard().await?;
    if let Some(simulator) = &simulator {
        arguments.connection.point_at(simulator);
    }
    let start = Start { arguments, simulator, tools };
    match command {
        Some(Command::Login(login)) => login.run(&start.rsts().map_err(BadSettings)?).await,
        Some(Command::Logout(logout)) => logout.run(&start.rsts().map_err(BadSettings)?).await,
        Some(Command::Doctor) => doctor::run(&start).await,
        Some(Command::Call(call)) => call::run(&start.server(None).await.map_err(BadSettings)?, call).await,
        None if start.arguments.http => start.serve_http().await,
        None => start.serve_stdio().await,
    }
}

/// The settings of this run, and the simulator if they point at one.
struct Start {
    arguments: Arguments,
    simulator: Option<Simulator>,
    tools: Option<Precompiled>,
}

impl Arguments {
    pub fn serves_http(&self) -> bool {
        self.http && self.command.is_none()
    }
}

impl Start {
    fn app_settings(&self) -> Result<AppSettings> {
        AppSettings::load(self.arguments.connection.settings_file.as_deref(), self.arguments.http)
    }

    fn rsts(&self) -> Result<sallyport_host::Rsts> {
        self.arguments.connection.rsts(self.app_settings()?.ignore_ssl, self.arguments.operations.audit()?)
    }

    fn password(&self) -> Option<Password> {
        match self.simulator {
            Some(_) => Some(Password::new("local".into(), "admin".into(), sallyport_demo::PASSWORD.into())),
            None => options::password(),
        }
    }

    fn settings(&self, app: AppSettings) -> Result<(ServerSettings, SafeguardSettings)> {
        let Arguments { connection, guard_rails, operations, relay, http, .. } = &self.arguments;
        if *http {
            ensure!(connection.host.is_some(), "--http needs SAFEGUARD_HOST, the appliance's name or address");
            let set = options::SIGN_IN_VARIABLES.into_iter().find(|name| options::variable(name).is_some());
            ensure!(set.is_none(), "unset {}: with --http each request brings its own bearer", set.unwrap_or_default());
        }
        let read_keys = |path: &Path| Seal::parse(&text_file::read(path)?).with_context(|| path.display().to_string());
        let seal = relay.seal_key_file.as_deref().map(read_keys).transpose()?;
        let safeguard = SafeguardSettings {
            host: connection.host.clone(),
            trust: connection.trust(app.ignore_ssl),
            timeout: connection.timeout(),
            identity: if *http { Identity::Bearer } else { Identity::SignIn(self.password()) },
            guards: guard_rails.guards()?,
            shaping: app.shaping,
        };
        Ok((ServerSettings { seal, ..operations.server_settings(self.tools)? }, safeguard))
    }

    async fn server(&self, page_url: Option<String>) -> Result<Arc<Server>> {
        let (server, safeguard) = self.settings(self.app_settings()?)?;
        Server::safeguard(ServerSettings { page_url, ..server }, safeguard).await
    }

    async fn serve_stdio(&self) -> Result<ExitCode> {
        let links = self.arguments.guard_rails.credentials == Credentials::Link;
        let page = if links { Some(Listener::bind("127.0.0.1", 0, None).await?) } else { None };
        let server = self.server(page.as_ref().map(Listener::url)).await.map_err(BadSettings)?;
        if let Some(page) = page {
            let settings = self
                .arguments
                .web
                .settings(&self.arguments.operations, Some(page.url().parse()?))
                .map_err(BadSettings)?;
            let stop = settings.stop.clone();
            tokio::spawn(page.serve(Arc::new(Router::reveal_page(server.clone(), settings)), stop));
        }
        serve::stdio(&server).await
    }

    async fn serve_http(&self) -> Result<ExitCode> {
        let Arguments { relay, web, operations, .. } = &self.arguments;
        let prepare = async {
            let mut app = self.app_settings()?;
            let urls = app.urls.take();
            let (server, safeguard) = self.settings(app)?;
            let (settings, bridge) = (web.settings(operations, relay.public_url()?)?, relay.bridge()?);
            let (stop, listeners) = (settings.stop.clone(), relay.listen(urls).await?);
            let server = Server::safeguard(server, safeguard).await?;
            Ok((Router::safeguard(server, settings, bridge, relay.has_bridge()), listeners, stop))
        };
        let (router, listeners, stop) = prepare.await.map_err(BadSettings)?;
        serve::http(router, listeners, web.metrics_listen, stop).await
    }
}
