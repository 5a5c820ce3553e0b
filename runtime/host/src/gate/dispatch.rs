//! Sends an admitted request to its origin with its token, and decides what a failure means.

use std::sync::Arc;

use sallyport_policy::{Admitted, Effect};

use super::{Gate, sentence, transmit};
use crate::{Origin, Token, observe::Entry, sandbox::http::Failure, upstream::Reply};

impl Gate {
    /// Sends an admitted request. Only one that the appliance never took in is sent a second time.
    pub(super) async fn dispatch(
        &mut self,
        admitted: &Admitted,
        entry: &mut Entry,
    ) -> Result<(Arc<Origin>, Reply), Failure> {
        let server = self.server.clone();
        let custody = server.vault().and_then(|vault| vault.custody.as_ref());
        let changes = admitted.changes();
        let (mut may_trust, mut may_renew) = (true, true);
        loop {
            let (origin, token) = self.destination(admitted).await?;
            let wrote_before = self.wrote;
            self.wrote |= changes;
            let sent =
                transmit(&server, entry, &origin, admitted, token.as_deref(), &self.trace, Some(&self.caller)).await;
            let reply = match sent {
                Ok(reply) => reply,
                Err(error) if changes && error.may_have_arrived() => {
                    return Err(Failure::OutcomeUnknown(sentence(&error)));
                }
                Err(error) => {
                    self.wrote = wrote_before;
                    self.recover(&error, std::mem::take(&mut may_trust)).await.map_err(Failure::Unavailable)?;
                    continue;
                }
            };
            self.token_used.clone_from(&token);
            if let (Some(custody), Some(token)) = (custody, &token)
                && (reply.status == 401 || (admitted.signs_out() && reply.succeeded()))
            {
                custody.forget(token).await;
                if !admitted.signs_out() && std::mem::take(&mut may_renew) {
                    self.wrote = wrote_before;
                    continue;
                }
            }
            return Ok((origin, reply));
        }
    }

    pub(super) async fn destination(
        &mut self,
        admitted: &Admitted,
    ) -> Result<(Arc<Origin>, Option<Arc<Token>>), Failure> {
        let server = self.server.clone();
        let Some(vault) = server.vault() else {
            let instance = self.instance.and_then(|index| server.instances().get(index));
            let instance = instance.ok_or_else(|| Failure::Refused("the call names no configured instance".into()))?;
            return Ok((instance.origin.clone(), Some(instance.token.clone())));
        };
        let token = match &vault.custody {
            _ if admitted.effects().has(Effect::Anonymous) => None,
            Some(custody) if admitted.signs_out() => Some(custody.held().await.ok_or(Failure::SignedOut)?),
            _ => Some(self.token(vault).await.map_err(Failure::Unavailable)?),
        };
        Ok((self.rsts(vault).await.map_err(Failure::Unavailable)?.origin, token))
    }
}
