//! A loopback port to which the appliance returns the browser, as `GET /?oauth=CODE`.
//!
//! The return holds nothing else, so the port is all that tells two sign-ins apart.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, sync::Semaphore};
use tokio_util::task::AbortOnDropHandle;

/// The appliance's own redirects for installed programs, which need no registration. Its SDKs sign
/// in with the first and redeem with the second.
pub const LISTENER_URN: &str = "urn:InstalledApplicationTcpListener";
pub const INSTALLED_URN: &str = "urn:InstalledApplication";
const MAX_CONNECTIONS: usize = 32;
const CONNECTION_TIME: Duration = Duration::from_secs(120);

pub struct Loopback(TcpListener);

impl Loopback {
    /// On a free port, unless an address is given.
    pub async fn bind(address: Option<SocketAddr>) -> io::Result<Self> {
        TcpListener::bind(address.unwrap_or((Ipv4Addr::LOCALHOST, 0).into()))
            .await
            .map(Self)
    }

    pub fn port(&self) -> io::Result<u16> {
        Ok(self.0.local_addr()?.port())
    }

    /// Listens until the handle is dropped. `answer` gets the code, or none if the sign-in was refused.
    pub fn serve<F, A>(self, answer: F) -> AbortOnDropHandle<()>
    where
        F: Fn(Option<String>) -> A + Send + Sync + 'static,
        A: Future<Output = Response<Bytes>> + Send + 'static,
    {
        let (answer, slots) = (Arc::new(answer), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        AbortOnDropHandle::new(tokio::spawn(async move {
            while let Ok(slot) = slots.clone().acquire_owned().await
                && let Ok((stream, _)) = self.0.accept().await
            {
                let answer = answer.clone();
                let service = service_fn(move |request| {
                    let answering = returned_code(&request).map(answer.as_ref());
                    async move {
                        let response = match answering {
                            Some(answering) => answering.await,
                            None => not_found(),
                        };
                        Ok::<_, Infallible>(response.map(Full::new))
                    }
                });
                // In a task of its own, so that the last page is sent whole after the listener has gone.
                tokio::spawn(async move {
                    let serving = http1::Builder::new()
                        .keep_alive(false)
                        .serve_connection(TokioIo::new(stream), service);
                    let _ = tokio::time::timeout(CONNECTION_TIME, serving).await;
                    drop(slot);
                });
            }
        }))
    }
}

/// None for any other request, such as one for an icon.
fn returned_code(request: &Request<Incoming>) -> Option<Option<String>> {
    let query = request
        .uri()
        .query()
        .filter(|_| request.method() == Method::GET && request.uri().path() == "/")?;
    let mut pairs = form_urlencoded::parse(query.as_bytes());
    let (name, value) = pairs.find(|(name, _)| name == "oauth" || name == "error")?;
    Some((name == "oauth").then(|| value.into_owned()))
}

fn not_found() -> Response<Bytes> {
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = StatusCode::NOT_FOUND;
    response
}
