//! The one place where an admitted request leaves, with its audit lines before and after.

use sallyport_policy::{Admitted, Decision, Effect, Method, Request, Service};

use crate::{Audit, Caller, Origin, Server, Token, WireError, caller::Verdict, observe::Entry, upstream::Reply};

/// Writes the closing line even when the call is cancelled and this future dropped.
struct InFlight<'a> {
    audit: &'a Audit,
    entry: &'a mut Entry,
    decision: &'static str,
    status: Option<u16>,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.audit.record(self.entry, self.decision, self.status);
    }
}

pub(crate) async fn transmit(
    server: &Server,
    entry: &mut Entry,
    origin: &Origin,
    admitted: &Admitted,
    token: Option<&Token>,
    trace: &[(&'static str, String)],
    caller: Option<&Caller>,
) -> Result<Reply, WireError> {
    // Ending a sign-in is safer done unrecorded than left undone.
    if (admitted.changes() || admitted.effects().has(Effect::Reveals))
        && let Err(error) = server.audit.record_intent(entry).await
        && !admitted.signs_out()
    {
        tracing::error!(%error, "cannot write the audit file");
        server.note_refusal(entry, "audit");
        return Err(WireError::Unaudited);
    }
    let mut in_flight = InFlight { audit: &server.audit, entry, decision: "cancelled", status: None };
    let reply = origin.send(admitted, token, trace).await;
    in_flight.status = reply.as_ref().ok().map(|reply| reply.status);
    in_flight.decision = if reply.is_ok() { "sent" } else { "no-answer" };
    let verdict = in_flight.status.map(|status| match status {
        401 => Verdict::Rejected,
        // A route that the table lacks may be open to anyone.
        200..300 if admitted.is_known_route() => Verdict::Accepted,
        _ => Verdict::Inconclusive,
    });
    if let (Some(caller), Some(verdict), Some(_)) = (caller, verdict, token)
        && caller.verdict.set(verdict).is_ok()
    {
        in_flight.entry.caller = caller.label();
    }
    reply
}

/// The request that tells whose token this is.
pub(crate) fn me(server: &Server, caller: String) -> Result<(Admitted, Entry), String> {
    let query = vec![("fields".into(), "Id".into())];
    let request = Request { service: Service::Core, method: Method::Get, path: vec!["Me".into()], query, body: None };
    let entry = Entry::of(caller, sallyport_policy::RETRIEVE_CREDENTIAL, &request);
    match server.policy.admit("Safeguard_Connect", request) {
        Ok(Decision::Send(admitted)) => Ok((admitted, entry)),
        _ => Err("A link needs GET /v4/Me, to know whom it is for, and the operator's policy file denies that.".into()),
    }
}
