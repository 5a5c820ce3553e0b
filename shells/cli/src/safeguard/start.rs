//! From the settings to a running server.

use std::{
    io::{IsTerminal, stdin},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use sallyport_demo::Simulator;
use sallyport_gate::Seal;
use sallyport_host::{Identity, LinkState, SafeguardServer, SafeguardSettings, ServerSettings};
use sallyport_http::Router;
use sallyport_oauth::ReturnBy;
use sallyport_safeguard_session::{Password, ReturnTo, Rsts};
use sallyport_sandbox::Precompiled;

use super::{
    app_settings::AppSettings,
    arguments::Arguments,
    options::{self, SIGN_IN_VARIABLES},
    page::{self, Page},
};
use crate::{call, options::variable, output::BadSettings, seal_key, serve};

/// The settings of this run, and the simulator if they point at one.
pub struct Start {
    pub arguments: Arguments,
    pub simulator: Option<Simulator>,
    pub tools: Option<Precompiled>,
}

impl Start {
    pub fn app_settings(&self) -> Result<AppSettings> {
        AppSettings::load(
            self.arguments.connection.settings_file.as_deref(),
            self.arguments.http,
        )
    }

    pub fn rsts(&self) -> Result<Rsts> {
        self.arguments.connection.rsts(
            self.app_settings()?.ignore_ssl,
            self.arguments.operations.audit(self.seal()?)?,
        )
    }

    pub fn settings(&self, app: AppSettings) -> Result<(ServerSettings, SafeguardSettings)> {
        let Arguments {
            connection,
            guard_rails,
            folders,
            operations,
            http,
            ..
        } = &self.arguments;
        if *http {
            ensure!(
                connection.host.is_some(),
                "--http needs SAFEGUARD_HOST, the appliance's name or address"
            );
            let set = SIGN_IN_VARIABLES
                .into_iter()
                .find(|name| variable(name).is_some());
            ensure!(
                set.is_none(),
                "unset {}: with --http each request brings its own bearer",
                set.unwrap_or_default()
            );
        }

        let safeguard = SafeguardSettings {
            host: connection.host.clone(),
            trust: connection.trust(app.ignore_ssl),
            network: connection.network()?,
            identity: if *http {
                Identity::Bearer
            } else {
                Identity::SignIn(self.password(), options::interactive(ReturnTo::Own(None)))
            },
            guards: guard_rails.guards()?,
            commands: guard_rails.commands()?,
            shaping: app.shaping,
        };
        let journal = if safeguard.guards.is_read_only() {
            None
        } else {
            folders.journal(*http)?
        };
        Ok((
            ServerSettings {
                journal,
                files: folders.files(*http)?,
                ..operations.server_settings(self.tools, self.seal()?)?
            },
            safeguard,
        ))
    }

    pub async fn call(&self, arguments: call::Arguments) -> Result<ExitCode> {
        let (safeguard, page) = self.local_server(true).await.map_err(BadSettings)?;
        let calling = async {
            let code = call::run(&safeguard.server, Some(&safeguard), arguments).await?;
            Ok(match page.close_after_use(&safeguard.server).await? {
                LinkState::Used => ExitCode::SUCCESS,
                LinkState::Declined => ExitCode::FAILURE,
                _ => code,
            })
        };
        let outcome = calling.await;
        serve::sign_out(&safeguard.server).await;
        outcome
    }

    pub async fn serve_stdio(&self) -> Result<ExitCode> {
        let (safeguard, _page) = self.local_server(false).await.map_err(BadSettings)?;
        serve::stdio(&safeguard.server).await
    }

    pub async fn serve_http(&self) -> Result<ExitCode> {
        let Arguments {
            relay,
            web,
            operations,
            ..
        } = &self.arguments;
        let prepare = async {
            let mut app = self.app_settings()?;
            let urls = app.urls.take();
            let (server, safeguard) = self.settings(app)?;
            let settings = web.settings(operations, relay.public_url.as_deref())?;
            let (bridge, stop) = (relay.bridge()?, settings.stop.clone());
            let listeners = relay.listen(urls).await?;
            let server = SafeguardServer::start(server, safeguard).await?;
            Ok((
                Router::safeguard(server, settings, bridge, relay.has_bridge()),
                listeners,
                stop,
            ))
        };
        let (router, listeners, stop) = prepare.await.map_err(BadSettings)?;
        if self.arguments.folders.journal_dir.is_none() {
            tracing::info!("no change can be undone, since SALLYPORT_JOURNAL_DIR is not set");
        }
        serve::http(router, listeners, web.metrics_listen, stop).await
    }

    fn seal(&self) -> Result<Option<Seal>> {
        self.arguments
            .relay
            .seal_key_file
            .as_deref()
            .map(seal_key::read)
            .transpose()
    }

    fn password(&self) -> Option<Password> {
        match self.simulator {
            Some(_) => Some(Password::new(
                "local".into(),
                "admin".into(),
                sallyport_demo::PASSWORD.into(),
            )),
            None => options::password(),
        }
    }

    /// A server for the one person at this machine, with the page that its links lead to.
    async fn local_server(&self, is_call: bool) -> Result<(SafeguardServer, Page)> {
        let Arguments {
            guard_rails,
            web,
            operations,
            ..
        } = &self.arguments;
        let (mut server, mut safeguard) = self.settings(self.app_settings()?)?;
        safeguard.shaping.insert("terminal".into(), is_call.into());
        server.is_scripted = is_call && !stdin().is_terminal();
        let (listener, url) = page::bind(guard_rails.page_listen).await?;
        let settings = web.settings(operations, Some(&url))?;
        server.page_url = Some(url);
        // Where the address is fixed, a browser can reach no other port.
        let mut return_by = ReturnBy::OwnPort;
        if guard_rails.page_listen.is_some() {
            return_by = ReturnBy::PagePort;
            if let Identity::SignIn(_, interactive) = &mut safeguard.identity {
                interactive.return_to = ReturnTo::Page(listener.address().port());
            }
        }
        let safeguard = SafeguardServer::start(server, safeguard).await?;
        let page = Page::serve(listener, safeguard.clone(), settings, return_by);
        Ok((safeguard, page))
    }
}
