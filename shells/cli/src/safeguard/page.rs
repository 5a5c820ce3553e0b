//! The listener for the person's page, where a server has no other: over stdio, and for `call`.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use sallyport_host::{LinkState, SafeguardServer, Server};
use sallyport_http::{HttpSettings, Listener, Router};
use sallyport_oauth::ReturnBy;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::serve::stop_signal;

/// How long `call` waits for the person.
const WAIT: Duration = Duration::from_secs(600);

pub struct Page {
    stop: CancellationToken,
    serving: JoinHandle<()>,
}

/// The listener, and the URL for links. That names loopback wherever the page listens: a browser
/// reaches it through a published or forwarded port, and the appliance returns to no other address.
pub async fn bind(address: Option<SocketAddr>) -> Result<(Listener, String)> {
    let address = address.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
    let listener = Listener::bind(&address.ip().to_string(), address.port(), None)
        .await
        .context("the page for links cannot listen; SALLYPORT_PAGE_LISTEN names its address")?;
    let mut shown = listener.address();
    if !shown.ip().is_loopback() {
        shown.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    Ok((listener, format!("http://{shown}")))
}

impl Page {
    pub fn serve(
        listener: Listener,
        safeguard: SafeguardServer,
        settings: HttpSettings,
        return_by: ReturnBy,
    ) -> Self {
        let stop = settings.stop.clone();
        let router = Arc::new(Router::page_only(safeguard, settings, return_by));
        let serving = tokio::spawn(listener.serve(router, stop.clone()));
        Self { stop, serving }
    }

    /// If a link was issued, waits for the person. Returns what became of it.
    pub async fn close_after_use(self, server: &Server) -> Result<LinkState> {
        let mut state = server.link_state();
        if *state.borrow() == LinkState::Waiting {
            eprintln!("Waiting until you have used the link. Ctrl+C gives up.");
            tokio::select! {
                _ = state.wait_for(|state| *state != LinkState::Waiting) => {}
                () = tokio::time::sleep(WAIT) => bail!("the link was not used within 10 minutes; run this again"),
                () = stop_signal()? => bail!("interrupted; the link no longer works"),
            }
        }
        // The page that is being sent is finished first.
        self.stop.cancel();
        self.serving.await?;
        Ok(*state.borrow())
    }
}
