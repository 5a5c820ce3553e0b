//! A server for one Safeguard appliance.

mod catalog;
mod connect;
mod loading;
mod vault;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use async_trait::async_trait;
use sallyport_commands::Commands;
use sallyport_gate::{Chosen, Need, Stop};
use sallyport_policy::{Guards, Policy};
use sallyport_product_safeguard::{RUN, Safeguard, tool_settings};
use sallyport_safeguard_session::{Interactive, Password, Rsts, SignInError, TokenStore};
use sallyport_sandbox::{Index, Precompiled};
use sallyport_upstream::{Distrusted, Network, Token, Trust};
use serde_json::{Map, Value};

pub use self::catalog::fetch_index;
use self::vault::Vault;
use crate::{
    appliances::{Appliances, CallState, Destination},
    server::{Parts, Server, ServerSettings},
};

/// Whose token goes with a request.
pub enum Identity {
    /// The process signs in: with this password, or else through the person.
    SignIn(Option<Password>, Interactive),
    /// Each request brings its own.
    Bearer,
}

pub struct SafeguardSettings {
    /// Without one, the person is asked.
    pub host: Option<String>,
    pub trust: Trust,
    pub network: Network,
    pub identity: Identity,
    pub guards: Guards,
    /// What `Safeguard_Run` may run. Without them there is no such tool.
    pub commands: Option<Commands>,
    /// The thresholds that shape replies, under the component's names for them.
    pub shaping: Map<String, Value>,
}

#[derive(Clone)]
pub struct SafeguardServer {
    pub server: Arc<Server>,
    vault: Arc<Vault>,
}

impl SafeguardServer {
    /// Starts loading the catalog in the background.
    pub async fn start(settings: ServerSettings, safeguard: SafeguardSettings) -> Result<Self> {
        let SafeguardSettings {
            host,
            trust,
            network,
            identity,
            guards,
            commands,
            mut shaping,
        } = safeguard;
        shaping.extend(
            commands
                .as_ref()
                .map(|commands| ("commands".to_owned(), commands.listing())),
        );
        let tokens = match identity {
            Identity::SignIn(password, interactive) => Some(TokenStore::new(password, interactive)),
            Identity::Bearer => None,
        };
        let vault = Arc::new(Vault::new(
            trust,
            network,
            settings.audit.clone(),
            tokens,
            commands,
        ));
        if let Some(host) = host {
            vault.set_host(&host)?;
        }
        let appliance = vault.rsts().map(|rsts| rsts.origin.host().into());
        shaping.extend(appliance.map(|host| ("appliance".to_owned(), host)));
        let parts = Parts {
            tool_settings: tool_settings(&guards, shaping),
            policy: Policy {
                product: Box::new(Safeguard::new(vault.commands.is_some())),
                guards,
            },
            appliances: Box::new(vault.clone()),
            tools: Precompiled::safeguard_tools(),
        };
        Ok(Self {
            server: Server::start(settings, parts).await?,
            vault,
        })
    }

    /// The appliance's sign-in endpoints. None until its host is known.
    pub fn rsts(&self) -> Option<Rsts> {
        self.vault.rsts()
    }

    /// The process's own sign-in, if it has one.
    pub fn tokens(&self) -> Option<&TokenStore> {
        self.vault.tokens.as_ref()
    }

    /// Revokes a person's token after this time, or at the process's sign-out, unless they finish first.
    pub fn revoke_later(&self, token: Arc<Token>, time: Duration) {
        let vault = self.vault.clone();
        vault.on_loan.lock().push(token.clone());
        tokio::spawn(async move {
            tokio::time::sleep(time).await;
            if vault.end_loan(&token)
                && let Some(rsts) = vault.rsts()
            {
                rsts.discard(&token).await;
            }
        });
    }

    /// Revokes a person's token now.
    pub async fn revoke(&self, token: &Token) {
        self.vault.end_loan(token);
        if let Some(rsts) = self.rsts() {
            rsts.discard(token).await;
        }
    }

    /// If a sign-in is waiting for the person, waits with it. True once that has signed the process in.
    pub async fn finish_sign_in(&self) -> Result<bool, SignInError> {
        match &self.vault.tokens {
            Some(tokens) if tokens.is_waiting().await => Ok(tokens
                .wait(Some(Duration::MAX))
                .await
                .transpose()?
                .is_some()),
            _ => Ok(false),
        }
    }
}

#[async_trait]
impl Appliances for Arc<Vault> {
    fn command(&self, tool: &str, arguments: &Map<String, Value>) -> Option<Chosen> {
        self.commands
            .as_ref()
            .filter(|_| tool == RUN)
            .map(|commands| commands.choose(arguments))
    }

    async fn connect(&self, call: &mut CallState, need: Need) -> Result<Destination, Stop> {
        if let Some(now) = self.tokens_for(call).map(TokenStore::sign_outs)
            && *call.sign_outs.get_or_insert(now) != now
        {
            return Err(Stop::Unavailable(
                "Nothing more was sent: a sign-out ended the sign-in during this call.".into(),
            ));
        }
        call.is_signing_out = need == Need::HeldToken;
        let token = match (need, self.tokens_for(call)) {
            (Need::NoToken, _) => None,
            (Need::HeldToken, Some(tokens)) => Some(tokens.held().await.ok_or(Stop::SignedOut)?),
            _ => Some(
                connect::token(self, call)
                    .await
                    .map_err(Stop::Unavailable)?,
            ),
        };
        let rsts = connect::rsts(self, call).await.map_err(Stop::Unavailable)?;
        Ok(Destination {
            origin: rsts.origin,
            token,
        })
    }

    async fn ask_trust(
        &self,
        call: &mut CallState,
        certificate: &Distrusted,
    ) -> Result<(), String> {
        connect::ask_trust(self, call, certificate).await
    }

    async fn drop_token(&self, call: &CallState, token: &Arc<Token>) -> bool {
        let (Some(tokens), Some(rsts)) = (self.tokens_for(call), self.rsts()) else {
            return false;
        };
        if call.is_signing_out {
            tokens.note_sign_out(token).await;
            return true;
        }
        tokens.note_rejection(&rsts, token).await
    }

    async fn catalog(&self, call: &mut CallState) -> Result<Arc<Index>, String> {
        loading::catalog(self, call).await
    }

    fn is_ready(&self) -> bool {
        // An appliance that wants a token for its catalog gets one only from a call.
        self.catalog.index().is_some() || self.catalog.needs_token()
    }

    async fn sign_out(&self) {
        let on_loan = std::mem::take(&mut *self.on_loan.lock());
        if let Some(rsts) = self.rsts() {
            for token in on_loan {
                rsts.discard(&token).await;
            }
        }
        if let (Some(tokens), Some(rsts)) = (&self.tokens, self.rsts())
            && let Some(token) = tokens.held().await
        {
            rsts.discard(&token).await;
            tokens.forget(&token).await;
        }
    }
}
