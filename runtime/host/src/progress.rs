//! Progress notifications for one call.

use rmcp::{
    Peer, RoleServer,
    model::{ProgressNotificationParam, ProgressToken},
};
use sallyport_gate::{MAX_REQUESTS, Verdict};

use crate::context::CallContext;

pub(crate) struct Progress {
    peer: Peer<RoleServer>,
    token: ProgressToken,
    steps: u32,
}

impl Progress {
    pub fn new(peer: Peer<RoleServer>, token: ProgressToken) -> Self {
        Self {
            peer,
            token,
            steps: 0,
        }
    }

    pub async fn report(&mut self, context: &CallContext, note: &str) {
        // A notification commits the HTTP status, which must wait for the appliance's word on the bearer.
        let is_too_early = context.bearer.is_some()
            && matches!(context.caller.verdict(), None | Some(Verdict::Rejected));
        if is_too_early || self.steps >= MAX_REQUESTS {
            return;
        }
        self.steps += 1;
        let step = ProgressNotificationParam::new(self.token.clone(), self.steps.into());
        // A client that has gone cancels the call by itself.
        let _ = self.peer.notify_progress(step.with_message(note)).await;
    }
}
