//! Why an exchange failed, in words that hold no address.

use std::{error::Error, io, time::Duration};

use crate::{
    diagnosis,
    proxy::ProxyFault,
    tls::{Distrusted, Unusable},
};

#[derive(Clone, Debug, thiserror::Error)]
pub enum WireError {
    #[error("TLS verification failed, and no token was sent: {0}")]
    Distrusted(Distrusted),
    #[error(
        "cannot connect to the appliance: {0}. Check its address and the network, then try again"
    )]
    Connect(&'static str),
    #[error("the TLS handshake failed, and no token was sent: {0}")]
    Handshake(&'static str),
    #[error("cannot connect to the appliance: {0}")]
    Proxy(ProxyFault),
    #[error("timeout: the appliance did not finish answering within {} s", .0.as_secs())]
    Timeout(Duration),
    #[error(
        "the connection to the appliance broke before its answer was complete, or the answer was not HTTP"
    )]
    Broken,
    #[error("the appliance's answer is over the limit of {} MiB. Ask for fewer rows or fields", .0 >> 20)]
    TooLarge(usize),
    #[error("the token holds a character that no HTTP header can carry")]
    Unsendable,
}

impl WireError {
    /// Whether the appliance may have acted on the request.
    pub fn may_have_arrived(&self) -> bool {
        matches!(self, Self::Timeout(_) | Self::Broken | Self::TooLarge(_))
    }

    pub(crate) fn from_client(error: &hyper_util::client::legacy::Error) -> Self {
        if !error.is_connect() {
            return Self::Broken;
        }
        let mut cause = "the connection failed";
        let mut next: Option<&(dyn Error + 'static)> = Some(error);
        while let Some(error) = next {
            next = error.source();
            if let Some(error) = error.downcast_ref::<io::Error>() {
                // `source` skips the error that an `io::Error` wraps.
                next = error.get_ref().map(|inner| inner as _);
                match error.kind() {
                    io::ErrorKind::ConnectionRefused => cause = "the connection was refused",
                    io::ErrorKind::TimedOut => cause = "the connection timed out",
                    io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => {
                        return Self::Handshake(diagnosis::HUNG_UP);
                    }
                    _ => {}
                }
            } else if let Some(error) = error.downcast_ref::<rustls::Error>() {
                return Self::from_tls(error);
            } else if let Some(fault) = error.downcast_ref::<ProxyFault>() {
                return Self::Proxy(*fault);
            } else if error.to_string().starts_with("dns error") {
                cause = "DNS does not know its name";
            }
        }
        Self::Connect(cause)
    }

    fn from_tls(error: &rustls::Error) -> Self {
        if let rustls::Error::Other(other) = error {
            if let Some(distrusted) = other.0.downcast_ref::<Distrusted>() {
                return Self::Distrusted(distrusted.clone());
            }
            if let Some(Unusable(why)) = other.0.downcast_ref() {
                return Self::Handshake(why);
            }
        }
        Self::Handshake(diagnosis::of_handshake(error))
    }
}
