//! Sign-in in the person's browser, by PKCE. It works where the device grant is off.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::Response;
use sallyport_gate::random_text;
use sallyport_upstream::Token;
use tokio::sync::{Mutex, mpsc};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    loopback::{INSTALLED_URN, LISTENER_URN, Loopback},
    rsts::{Rsts, SignInError, pkce_challenge},
};

pub(crate) const VALID_SECONDS: u64 = 600;
/// A command may end as soon as it has the token, and the person's page must get out first.
const TIME_FOR_PAGE: Duration = Duration::from_millis(250);

/// What the person sees when the appliance has sent them back.
pub type OutcomePage = fn(Result<(), SignInError>) -> Response<Bytes>;

/// Where the appliance returns the browser.
#[derive(Clone, Copy)]
pub enum ReturnTo {
    /// A listener for this one sign-in: on a free port, unless the address is fixed.
    Own(Option<SocketAddr>),
    /// The port of the person's page, where no other is reachable. The page passes the code on.
    Page(u16),
}

pub struct BrowserSignIn {
    pub(crate) url: String,
    pub(crate) redeemer: Arc<Redeemer>,
    tokens: Mutex<mpsc::Receiver<Token>>,
    _listener: Option<AbortOnDropHandle<()>>,
}

pub(crate) struct Redeemer {
    rsts: Rsts,
    verifier: String,
    tokens: mpsc::Sender<Token>,
}

impl BrowserSignIn {
    /// `hints` are further parameters of the appliance's sign-in page.
    pub(crate) async fn start(
        rsts: &Rsts,
        hints: &[(&str, &str)],
        return_to: ReturnTo,
        page: OutcomePage,
    ) -> Result<Self, SignInError> {
        let (sender, tokens) = mpsc::channel(1);
        let redeemer = Arc::new(Redeemer {
            rsts: rsts.clone(),
            verifier: random_text(32),
            tokens: sender,
        });
        let no_port = |error| {
            SignInError::Failed(format!(
                "no port could be opened for the browser's return: {error}"
            ))
        };
        let (port, listener) = match return_to {
            ReturnTo::Page(port) => (port, None),
            ReturnTo::Own(address) => {
                let loopback = Loopback::bind(address).await.map_err(no_port)?;
                let (port, redeemer) = (loopback.port().map_err(no_port)?, redeemer.clone());
                let answer = move |code| {
                    let redeemer = redeemer.clone();
                    async move { page(redeemer.redeem(code).await) }
                };
                (port, Some(loopback.serve(answer)))
            }
        };
        let (challenge, port) = (pkce_challenge(&redeemer.verifier), port.to_string());
        let query = [
            ("response_type", "code"),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("redirect_uri", LISTENER_URN),
            ("port", &port),
        ];
        let url = rsts.login_url(&[&query, hints].concat());
        Ok(Self {
            url,
            redeemer,
            tokens: Mutex::new(tokens),
            _listener: listener,
        })
    }

    pub(crate) async fn finish(&self) -> Result<Token, SignInError> {
        let mut tokens = self.tokens.lock().await;
        let token = tokio::time::timeout(Duration::from_secs(VALID_SECONDS), tokens.recv()).await;
        tokens.close();
        tokio::time::sleep(TIME_FOR_PAGE).await;
        token
            .ok()
            .flatten()
            .ok_or_else(|| SignInError::Rejected("the link expired before anyone signed in".into()))
    }
}

impl Redeemer {
    /// A failure leaves the sign-in open: anyone on this machine can send a wrong code.
    pub(crate) async fn redeem(&self, code: Option<String>) -> Result<(), SignInError> {
        let code = code.ok_or_else(|| {
            SignInError::Rejected("the sign-in was cancelled or refused at the appliance".into())
        })?;
        let redeemed = self
            .rsts
            .redeem(&code, &self.verifier, INSTALLED_URN, None)
            .await;
        let token = redeemed
            .inspect_err(|error| tracing::warn!(%error, "a sign-in could not be redeemed"))?;
        if let Err(unwanted) = self.tokens.try_send(token) {
            self.rsts.discard(&unwanted.into_inner()).await;
            return Err(SignInError::Rejected(
                "this sign-in is no longer awaited".into(),
            ));
        }
        Ok(())
    }
}
