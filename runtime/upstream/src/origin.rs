//! One appliance's address and its pool of kept-alive connections.

use std::{io::Read, time::Duration};

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Body;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioTimer},
};
use sallyport_gate::{Approved, RawReply};
use sallyport_observe::metrics;
use sallyport_policy::{Method, Wire};
use sallyport_turns::{Turn, Turns};
use sha2::{Digest, Sha256};
use url::Url;
use zeroize::Zeroizing;

use crate::{
    proxy::{Connector, Proxy},
    tls::Trust,
    token::Token,
    wire_error::WireError,
};

/// Under the minute after which many servers close an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);

/// A larger reply waits for a slot, and is unpacked and screened off the threads that calls share.
const SMALL_BYTES: usize = 512 << 10;

/// Each idle connection keeps its buffer. This also bounds a reply's headers.
const BUFFER_BYTES: usize = 64 << 10;
const LARGE_REPLIES: usize = 6;
const LARGE_REPLIES_PER_TOKEN: usize = 3;

/// How requests travel to an appliance.
#[derive(Clone)]
pub struct Network {
    /// For one request.
    pub timeout: Duration,
    pub proxy: Option<Proxy>,
}

pub struct Origin {
    base: String,
    wire: Wire,
    timeout: Duration,
    proxy: Option<Proxy>,
    client: Client<HttpsConnector<Connector>, Full<Bytes>>,
    /// By the token's digest.
    large_replies: Turns<Option<[u8; 32]>>,
}

/// A request of the host's own making: sign-in, the OpenAPI files, `doctor`. No tool's words go in one.
pub struct OwnRequest<'a> {
    pub method: Method,
    pub target: &'a str,
    pub token: Option<&'a Token>,
    pub headers: &'a [(&'static str, String)],
    /// The content type and the bytes.
    pub body: Option<(&'static str, &'a [u8])>,
    /// In place of the product's own limit.
    pub max_reply_bytes: Option<usize>,
}

impl<'a> OwnRequest<'a> {
    pub fn new(method: Method, target: &'a str) -> Self {
        Self {
            method,
            target,
            token: None,
            headers: &[],
            body: None,
            max_reply_bytes: None,
        }
    }
}

pub struct OwnReply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    slot: Option<Turn>,
}

impl OwnReply {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Null if the body is not JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

impl Origin {
    /// `url` may have a path, below which the appliance's own paths then lie.
    pub fn new(url: &Url, wire: Wire, trust: &Trust, network: &Network) -> Result<Self> {
        let base = url.origin().ascii_serialization() + url.path().trim_end_matches('/');
        let proxy = network.proxy.clone().filter(|proxy| proxy.serves(url));
        let mut tls = HttpsConnectorBuilder::new()
            .with_tls_config(trust.client_config()?)
            .https_or_http();
        if let Some(name) = trust.server_name.clone() {
            let name = name
                .try_into()
                .context("tls_server_name is not a host name")?;
            tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        let mut client = Client::builder(TokioExecutor::new());
        client
            .http1_max_buf_size(BUFFER_BYTES)
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT);
        Ok(Self {
            base,
            wire,
            timeout: network.timeout,
            large_replies: Turns::new(LARGE_REPLIES, LARGE_REPLIES_PER_TOKEN),
            client: client.build(
                tls.enable_http1()
                    .wrap_connector(Connector::new(proxy.as_ref())),
            ),
            proxy,
        })
    }

    /// The scheme, host and any port or path prefix, with no final slash.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// The host and any port, for display.
    pub fn host(&self) -> &str {
        self.base.trim_start_matches("https://")
    }

    /// The proxy that its requests pass, if any.
    pub fn proxy(&self) -> Option<&Proxy> {
        self.proxy.as_ref()
    }

    /// A GET for `doctor`. The body is null if it is not JSON.
    pub async fn probe(
        &self,
        target: &'static str,
        token: Option<&Token>,
    ) -> Result<(u16, serde_json::Value), WireError> {
        let reply = self
            .exchange(OwnRequest {
                token,
                ..OwnRequest::new(Method::Get, target)
            })
            .await?;
        Ok((reply.status, reply.json()))
    }

    /// The only way out for a tool's request. Only the gate can read what comes back.
    pub async fn send(
        &self,
        request: Approved,
        token: Option<&Token>,
        headers: &[(&'static str, String)],
    ) -> Result<RawReply, WireError> {
        let body = request.body();
        let outgoing = OwnRequest {
            token,
            headers,
            body,
            ..OwnRequest::new(request.method(), request.target())
        };
        let OwnReply {
            status,
            headers,
            body,
            slot,
        } = self.exchange(outgoing).await?;
        let header = |name: &str| headers.get(name)?.to_str().ok();
        Ok(RawReply::new(status, header, body, token.map_or("", Token::expose)).holding(slot))
    }

    pub async fn exchange(&self, outgoing: OwnRequest<'_>) -> Result<OwnReply, WireError> {
        let limit = outgoing
            .max_reply_bytes
            .unwrap_or(self.wire.max_reply_bytes);
        let token = outgoing.token;
        let request = self.request(outgoing).map_err(|_| WireError::Unsendable)?;
        let reply =
            tokio::time::timeout(self.timeout, self.round_trip(request, token, limit)).await;
        let reply = reply.unwrap_or(Err(WireError::Timeout(self.timeout)));
        metrics::upstream(reply.as_ref().ok().map(|reply| reply.status));
        reply
    }

    fn request(&self, outgoing: OwnRequest<'_>) -> http::Result<Request<Full<Bytes>>> {
        let mut request = Request::builder()
            .method(outgoing.method.as_str())
            .uri(format!("{}{}", self.base, outgoing.target))
            .header(header::ACCEPT, "application/json")
            .header(header::ACCEPT_ENCODING, "gzip")
            .header(
                header::USER_AGENT,
                concat!("Sallyport/", env!("CARGO_PKG_VERSION")),
            );
        for (name, value) in outgoing.headers {
            request = request.header(*name, value);
        }
        if let Some(token) = outgoing.token {
            let mut value =
                HeaderValue::from_maybe_shared(wiped(self.wire.credential(token.expose())))?;
            value.set_sensitive(true);
            request = request.header(self.wire.token_header, value);
        }
        match outgoing.body {
            Some((kind, bytes)) => request
                .header(header::CONTENT_TYPE, kind)
                .body(wiped(bytes).into()),
            None if outgoing.method == Method::Get => request.body(Full::default()),
            // HTTP.sys refuses a write that has no length.
            None => request
                .header(header::CONTENT_LENGTH, 0)
                .body(Full::default()),
        }
    }

    async fn round_trip(
        &self,
        request: Request<Full<Bytes>>,
        token: Option<&Token>,
        limit: usize,
    ) -> Result<OwnReply, WireError> {
        let response = self
            .client
            .request(request)
            .await
            .map_err(|error| WireError::from_client(&error))?;
        let (parts, mut incoming) = response.into_parts();
        let announced = usize::try_from(incoming.size_hint().lower()).unwrap_or(0);
        let (mut body, mut slot) = (Vec::with_capacity(announced.min(SMALL_BYTES)), None);
        let take_slot = || {
            self.large_replies
                .take(token.map(|token| Sha256::digest(token.expose()).into()))
        };
        while let Some(frame) = incoming.frame().await {
            body.extend_from_slice(
                frame
                    .map_err(|_| WireError::Broken)?
                    .data_ref()
                    .map_or(&[], |data| data),
            );
            if body.len() > limit {
                return Err(WireError::TooLarge(limit));
            } else if body.len() > SMALL_BYTES && slot.is_none() {
                slot = Some(take_slot().await);
            }
        }
        if !body.is_empty()
            && parts
                .headers
                .get(header::CONTENT_ENCODING)
                .is_some_and(|coding| coding == "gzip")
        {
            body = match gunzip(&body, SMALL_BYTES) {
                Err(WireError::TooLarge(_)) => {
                    if slot.is_none() {
                        slot = Some(take_slot().await);
                    }
                    tokio::task::spawn_blocking(move || gunzip(&body, limit))
                        .await
                        .unwrap_or(Err(WireError::Broken))?
                }
                small => small?,
            };
        }
        Ok(OwnReply {
            status: parts.status.as_u16(),
            headers: parts.headers,
            body,
            slot,
        })
    }
}

fn wiped(bytes: impl Into<Vec<u8>>) -> Bytes {
    Bytes::from_owner(Zeroizing::new(bytes.into()))
}

fn gunzip(compressed: &[u8], limit: usize) -> Result<Vec<u8>, WireError> {
    let mut plain = Vec::new();
    let mut decoder = flate2::bufread::MultiGzDecoder::new(compressed).take(limit as u64 + 1);
    match decoder.read_to_end(&mut plain) {
        Ok(length) if length > limit => Err(WireError::TooLarge(limit)),
        Ok(_) => Ok(plain),
        Err(_) => Err(WireError::Broken),
    }
}
