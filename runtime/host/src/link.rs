//! A credential by link. The link only says what is wanted and for whom: anyone can forge one, so the
//! policy and the person's own sign-in decide at the reveal.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sallyport_policy::{Admitted, Body, Decision, RETRIEVE_CREDENTIAL, Request, Secret};
use serde::{Deserialize, Serialize};

use crate::{
    Rsts, Server, Token,
    gate::{me, transmit},
    observe::Entry,
};

const MAX_LINK_BYTES: usize = 2048;
const PAGE: &str = "reveal-page";

#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    pub(crate) request: Request,
    pub(crate) user_id: i64,
}

impl Link {
    pub(crate) fn encode(&self) -> String {
        URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn decode(text: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text).ok().filter(|bytes| bytes.len() <= MAX_LINK_BYTES)?;
        serde_json::from_slice(&bytes).ok()
    }
}

impl Server {
    /// What the link asks for, if the policy allows it.
    pub fn preview(&self, link: &Link) -> Result<String, String> {
        let admitted = self.admit_link(link)?;
        Ok(format!("{} /v4{}", admitted.method().as_str(), admitted.path()))
    }

    /// Fetches the credential with the person's own sign-in, and revokes that whatever happens.
    pub async fn reveal(self: &Arc<Self>, link: &Link, token: Token) -> Result<Secret, String> {
        let rsts = self.vault().and_then(|vault| vault.rsts()).ok_or("No appliance is configured.")?;
        let (server, link) = (self.clone(), link.clone());
        // In a task of its own, so that closing the page cannot leave the token alive.
        let revealing = tokio::spawn(async move {
            let secret = server.fetch_for(&link, &rsts, &token).await;
            rsts.discard(&token).await;
            secret
        });
        revealing.await.map_err(|error| error.to_string())?
    }

    fn admit_link(&self, link: &Link) -> Result<Admitted, String> {
        let (rule, why) = match self.policy.admit(RETRIEVE_CREDENTIAL, link.request.clone()) {
            Ok(Decision::Link(deferred)) => return Ok(deferred.for_the_person()),
            Ok(_) => ("credentials-inline", "This server does not hand out credentials by link.".into()),
            Err(refusal) => (refusal.rule(), refusal.explain()),
        };
        self.note_refusal(&Entry::of(PAGE.into(), RETRIEVE_CREDENTIAL, &link.request), rule);
        Err(why)
    }

    async fn fetch_for(&self, link: &Link, rsts: &Rsts, token: &Token) -> Result<Secret, String> {
        let admitted = self.admit_link(link)?;
        let send = async |admitted: &Admitted, entry: &mut Entry| {
            transmit(self, entry, &rsts.origin, admitted, Some(token), &[], None)
                .await
                .map_err(|error| format!("Nothing was fetched: {error}."))
        };
        let (who, mut entry) = me(self, PAGE.into())?;
        let user_id = send(&who, &mut entry).await?.json()["Id"]
            .as_i64()
            .ok_or("The appliance did not say who signed in. Try again.")?;
        let mut entry = Entry::of(format!("{PAGE}:user-id:{user_id}"), RETRIEVE_CREDENTIAL, &link.request);
        if user_id != link.user_id {
            self.note_refusal(&entry, "other-user");
            return Err("This link was made for another user. Open it again, and sign in as the user who asked.".into());
        }
        let reply = send(&admitted, &mut entry).await?;
        let (status, kind) = (reply.status, reply.header("content-type").unwrap_or_default().to_owned());
        let message = match admitted.screen().reply(status, &kind, reply.body, token.expose()).body {
            Body::Secret(secret) => {
                self.audit.record(&entry, "revealed", Some(status));
                return Ok(secret);
            }
            Body::Json(error) => serde_json::from_str::<serde_json::Value>(&error).unwrap_or_default()["Message"]
                .as_str()
                .map(str::to_owned),
            _ => None,
        };
        Err(format!("The appliance gave no credential (HTTP {status}). {}", message.unwrap_or_default()))
    }
}
