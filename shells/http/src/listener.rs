//! Listening sockets, with or without TLS, and the drain at shutdown.

use std::{net::SocketAddr, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use http::{Request, StatusCode};
use hyper::body::Incoming;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use sallyport_perimeter::Socket;
use tokio::{net::TcpListener, sync::Semaphore, time::timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    connection::{self, HEADER_TIME},
    descriptors::room_for_connections,
    reply::{self, Response},
    router::Router,
};

/// Under the 30 seconds after which Kubernetes kills a pod.
const DRAIN_TIME: Duration = Duration::from_secs(25);

pub struct Listener {
    tcp: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
}

pub fn tls_acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let chain =
        CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.with_context(|| {
        format!(
            "cannot read PEM certificates from {}",
            certificate.display()
        )
    })?;
    // The parser's error can quote a line of the file.
    let key = PrivateKeyDer::from_pem_file(key)
        .ok()
        .with_context(|| format!("cannot read an unencrypted PEM key from {}", key.display()))?;
    let config =
        rustls::ServerConfig::builder_with_provider(sallyport_upstream::crypto_provider().into());
    let config = config
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key);
    Ok(
        Arc::new(config.context("the listener's certificate and key are not a usable pair")?)
            .into(),
    )
}

impl Listener {
    pub async fn bind(host: &str, port: u16, tls: Option<TlsAcceptor>) -> Result<Self> {
        let tcp = TcpListener::bind((host, port)).await.with_context(|| {
            format!("cannot listen on {host} port {port}; choose another address or port")
        })?;
        Ok(Self {
            address: tcp.local_addr()?,
            tcp,
            tls,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!(
            "{}://{}",
            if self.tls.is_some() { "https" } else { "http" },
            self.address
        )
    }

    /// Returns once `stop` is cancelled and the calls under way have ended.
    pub async fn serve(self, router: Arc<Router>, stop: CancellationToken) {
        self.run(stop, move |request, socket| {
            router.clone().answer(request, socket)
        })
        .await;
    }

    async fn run<F>(
        self,
        stop: CancellationToken,
        answer: impl Fn(Request<Incoming>, Socket) -> F + Clone + Send + Sync + 'static,
    ) where
        F: Future<Output = (Response, Incoming)> + Send + 'static,
    {
        let (connections, room) = (
            TaskTracker::new(),
            Arc::new(Semaphore::new(room_for_connections())),
        );
        let accept = async || (room.clone().acquire_owned().await, self.tcp.accept().await);
        while let Some((place, accepted)) = stop.run_until_cancelled(accept()).await {
            let Ok((stream, peer)) =
                accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection"))
            else {
                // Most often there are no descriptors left, and trying again at once would spin.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let is_loopback = stream
                .local_addr()
                .is_ok_and(|local| local.ip().to_canonical().is_loopback());
            let socket = Socket {
                peer: peer.ip().to_canonical(),
                is_loopback,
                is_tls: self.tls.is_some(),
            };
            let (tls, stop, answer) = (self.tls.clone(), stop.clone(), answer.clone());
            connections.spawn(async move {
                let (_place, answer) = (place, move |request| answer(request, socket));
                let Some(tls) = tls else {
                    return connection::serve(stream, &stop, answer).await;
                };
                if let Ok(Ok(stream)) = timeout(HEADER_TIME, tls.accept(stream)).await {
                    connection::serve(stream, &stop, answer).await;
                }
            });
        }
        drop(self.tcp);
        connections.close();
        if timeout(DRAIN_TIME, connections.wait()).await.is_err() {
            tracing::warn!(
                connections = connections.len(),
                "calls were still running at the end of the drain"
            );
        }
    }
}

/// Serves `/metrics` and nothing else.
pub async fn serve_metrics(listener: Listener, stop: CancellationToken) {
    let answer = |request: Request<Incoming>, _| async move {
        let response = match request.uri().path() {
            "/metrics" => reply::typed(
                StatusCode::OK,
                "application/openmetrics-text; version=1.0.0; charset=utf-8",
                sallyport_observe::metrics::render(),
            ),
            _ => reply::text(
                StatusCode::NOT_FOUND,
                "Not found. The metrics are at /metrics.\n",
            ),
        };
        (response, request.into_body())
    };
    listener.run(stop, answer).await;
}
