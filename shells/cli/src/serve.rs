//! Runs a server until its client leaves or a signal arrives.

use std::{net::SocketAddr, process::ExitCode, sync::Arc, time::Duration};

use anyhow::Result;
use rmcp::{ServiceExt, service::ServerInitializeError};
use sallyport_host::{Handler, Server};
use sallyport_http::{Listener, Router, serve_metrics};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::stdio::Stdio;

/// Leaves time to answer before the listeners give up on their connections.
const HTTP_FINISH_TIME: Duration = Duration::from_secs(22);
/// For a running call to finish. Clients kill a server a few seconds after they ask it to stop.
pub const FINISH_TIME: Duration = Duration::from_secs(2);
const SIGN_OUT_TIME: Duration = Duration::from_secs(5);

/// Listens from the moment it is called, so that an early signal is not lost.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt, mut hang_up) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
        signal(SignalKind::hangup())?,
    );
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}

#[cfg(windows)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
    let (mut interrupt, mut halt, mut close, mut shutdown) =
        (ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = halt.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
    })
}

pub async fn stdio(server: &Arc<Server>) -> Result<ExitCode> {
    let (signal, stop) = (stop_signal()?, CancellationToken::new());
    let closed = CancellationToken::new();
    let serving = async {
        let pipes = Stdio::open(closed.clone());
        match Handler(server.clone())
            .serve_with_ct(pipes, stop.clone())
            .await
        {
            Ok(service) => service.waiting().await.map(drop).map_err(Into::into),
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
                Ok(())
            }
            // The error would quote the client's message, and its arguments with it.
            Err(_) => Err(anyhow::anyhow!(
                "the client began with neither `initialize` nor a 2026-07-28 request"
            )),
        }
    };
    let stopping = async {
        tokio::select! {
            () = signal => server.drain(FINISH_TIME).await,
            // Nobody would learn what a call did, so none goes on.
            () = closed.cancelled() => server.drain(Duration::ZERO).await,
        }
        // rmcp then writes the replies that it has, and `serving` ends.
        stop.cancel();
        tokio::time::sleep(FINISH_TIME).await;
    };
    let outcome = tokio::select! {
        outcome = serving => outcome,
        () = stopping => Ok(()),
    };
    server.drain(FINISH_TIME).await;
    sign_out(server).await;
    outcome.map(|()| ExitCode::SUCCESS)
}

pub async fn sign_out(server: &Server) {
    if tokio::time::timeout(SIGN_OUT_TIME, server.sign_out())
        .await
        .is_err()
    {
        tracing::warn!(
            "the appliance did not answer the sign-out, so the token may stay valid until it expires"
        );
    }
}

pub async fn http(
    router: Router,
    listeners: Vec<Listener>,
    metrics: Option<SocketAddr>,
    stop: CancellationToken,
) -> Result<ExitCode> {
    let (signal, router, mut serving) = (stop_signal()?, Arc::new(router), JoinSet::new());
    if let Some(address) = metrics {
        let listener = Listener::bind(&address.ip().to_string(), address.port(), None).await?;
        tracing::info!("metrics are at {}/metrics", listener.url());
        serving.spawn(serve_metrics(listener, stop.clone()));
    }
    for listener in listeners {
        tracing::info!("listening on {}/mcp", listener.url());
        serving.spawn(listener.serve(router.clone(), stop.clone()));
    }
    signal.await;
    tracing::info!("draining");
    stop.cancel();
    tokio::join!(router.server().drain(HTTP_FINISH_TIME), serving.join_all());
    sign_out(router.server()).await;
    Ok(ExitCode::SUCCESS)
}
