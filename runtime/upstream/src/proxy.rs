//! An HTTP CONNECT proxy. It only carries bytes: TLS still ends at the appliance.

use std::{
    error::Error,
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use anyhow::{Result, bail};
use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, Uri};
use hyper_util::{
    client::legacy::connect::{HttpConnector, proxy::Tunnel},
    rt::TokioIo,
};
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tower_service::Service;
use url::{Position, Url};
use zeroize::Zeroizing;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For the connection to the proxy, and the proxy's own to the appliance.
const TUNNEL_TIMEOUT: Duration = Duration::from_secs(20);

type BoxError = Box<dyn Error + Send + Sync>;
type TunnelError = <Tunnel<HttpConnector> as Service<Uri>>::Error;

/// It has no `Debug`, since it may hold a password.
#[derive(Clone)]
pub struct Proxy {
    address: Uri,
    authorization: Option<HeaderValue>,
    /// Hosts that are reached directly. A leading dot takes in all below that name.
    bypassed: Arc<[String]>,
}

/// Why no tunnel was opened, and what to do.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ProxyFault(&'static str);

impl Proxy {
    /// `name` is the setting's. No error quotes the text.
    pub fn parse(name: &str, typed: &str) -> Result<Self> {
        let typed = typed.trim();
        let scheme = if typed.contains("://") { "" } else { "http://" };
        let is_plain =
            |url: &Url| url.path() == "/" && url.query().is_none() && url.fragment().is_none();
        let url = match Url::parse(&format!("{scheme}{typed}")) {
            Ok(url) if url.scheme() != "http" => bail!(
                "{name} must start with http://. The proxy only opens a tunnel, and TLS runs inside it"
            ),
            Ok(url) if is_plain(&url) => url,
            _ => bail!(
                "{name} must look like http://proxy.example.com:3128, or http://USER:PASSWORD@proxy.example.com:3128. In the password, write / as %2F, # as %23 and ? as %3F"
            ),
        };
        Ok(Self {
            address: format!("http://{}", &url[Position::BeforeHost..Position::AfterPort])
                .parse()?,
            authorization: (!url.username().is_empty())
                .then(|| basic(&url))
                .transpose()?,
            bypassed: Arc::default(),
        })
    }

    /// `list` is `NO_PROXY`, as .NET reads it.
    #[must_use]
    pub fn except(self, list: &str) -> Self {
        let bypassed = list
            .split(',')
            .map(|host| host.trim().to_ascii_lowercase())
            .collect();
        Self { bypassed, ..self }
    }

    /// Its host and port, for display.
    pub fn host(&self) -> &str {
        self.address
            .authority()
            .map_or("", |authority| authority.as_str())
    }

    /// Never for plain HTTP, which would show the proxy the token.
    pub(crate) fn serves(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let covers = |entry: &String| match entry.strip_prefix('.') {
            Some(domain) => host == domain || host.ends_with(entry),
            None => host == entry,
        };
        url.scheme() == "https" && !self.bypassed.iter().any(covers)
    }
}

fn basic(url: &Url) -> Result<HeaderValue> {
    let escaped = Zeroizing::new(format!(
        "{}:{}",
        url.username(),
        url.password().unwrap_or_default()
    ));
    let pair = Zeroizing::new(percent_decode_str(&escaped).collect::<Vec<_>>());
    let mut value = HeaderValue::try_from(format!("Basic {}", STANDARD.encode(&*pair)))?;
    value.set_sensitive(true);
    Ok(value)
}

/// Opens the TCP connection below TLS.
#[derive(Clone)]
pub(crate) enum Connector {
    Direct(HttpConnector),
    Tunnelled(Box<Tunnel<HttpConnector>>),
}

impl Connector {
    pub(crate) fn new(proxy: Option<&Proxy>) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let Some(proxy) = proxy else {
            return Self::Direct(tcp);
        };
        let tunnel = Tunnel::new(proxy.address.clone(), tcp);
        Self::Tunnelled(Box::new(match proxy.authorization.clone() {
            Some(authorization) => tunnel.with_auth(authorization),
            None => tunnel,
        }))
    }
}

impl Service<Uri> for Connector {
    type Response = TokioIo<TcpStream>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    /// The system's resolver is always ready.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, appliance: Uri) -> Self::Future {
        match self {
            Self::Direct(tcp) => {
                let connecting = tcp.call(appliance);
                Box::pin(async { Ok(connecting.await?) })
            }
            Self::Tunnelled(tunnel) => {
                let opening = tokio::time::timeout(TUNNEL_TIMEOUT, tunnel.call(appliance));
                let late = |_| Err(TunnelError::Io(io::ErrorKind::TimedOut.into()));
                Box::pin(async move { Ok(opening.await.unwrap_or_else(late).map_err(fault)?) })
            }
        }
    }
}

fn fault(error: TunnelError) -> ProxyFault {
    ProxyFault(match error {
        TunnelError::ConnectFailed(_) => "the proxy cannot be reached. Check its address and port",
        TunnelError::ProxyAuthRequired => {
            "the proxy wants a user and password, or rejected them. Give them as http://USER:PASSWORD@HOST:PORT. Only Basic authentication is spoken"
        }
        TunnelError::TunnelUnsuccessful => {
            "the proxy opened no tunnel. Check the proxy's user and password, that it allows CONNECT to the appliance's host and port, and that it can reach them"
        }
        _ => {
            "the proxy did not answer the request for a tunnel. Check that it is an HTTP proxy, and that it can reach the appliance"
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_taken_as_typed_and_a_fault_quotes_no_password() {
        let proxy = Proxy::parse("PROXY", " CORP%5Cana:p@ss%2Fword@proxy.test:3128/ ").unwrap();
        assert_eq!(proxy.host(), "proxy.test:3128");
        assert_eq!(
            proxy.authorization.unwrap(),
            format!("Basic {}", STANDARD.encode("CORP\\ana:p@ss/word"))
        );
        for typed in [
            "socks5://ana:hunter2@proxy.test",
            "http://ana:hunter2/x@proxy.test",
            "ana:1#hunter2@proxy.test",
        ] {
            let error = Proxy::parse("PROXY", typed).err().unwrap().to_string();
            assert!(
                error.starts_with("PROXY must") && !error.contains("hunter2"),
                "{error}"
            );
        }
    }

    #[test]
    fn plain_http_and_listed_hosts_go_direct() {
        let proxy = Proxy::parse("PROXY", "proxy.test")
            .unwrap()
            .except("One.test, .two.test");
        for (url, is_served) in [
            ("https://one.test", false),
            ("https://a.one.test", true),
            ("https://two.test", false),
            ("https://a.two.test:8443", false),
            ("https://atwo.test", true),
            ("http://three.test", false),
        ] {
            assert_eq!(proxy.serves(&url.parse().unwrap()), is_served, "{url}");
        }
    }
}
