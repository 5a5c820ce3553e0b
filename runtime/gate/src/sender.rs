//! Sends one admitted request: limits, token, audit lines, and what its answer means.

use std::{sync::Arc, time::Duration};

use sallyport_policy::{
    Actor, Admitted, Carriage, Effects, Entities, Inspected, Method, Policy, Refusal, Request,
    Rule, Unmasked,
};
use serde_json::Value;

use crate::{
    approved::{self, Approved},
    caller::{Caller, Verdict},
    event::{Decision, Event},
    journal::{Journal, JournalStore, Owner},
    link::User,
    parking::Parking,
    platform::{Connection, Need, Platform, SendError},
    raw_reply::{Asked, Opened, RawReply},
    response::{Response, Stop},
};

/// For one call, in every shell.
pub const MAX_REQUESTS: u32 = 2000;
/// What a plan may make beyond that, for each of its rows.
const REQUESTS_PER_ROW: u32 = 12;
const ROWS_PER_PROGRESS_NOTE: usize = 25;
/// No request starts later than this.
pub const MAX_CALL_TIME: Duration = Duration::from_secs(300);
/// A proxy's word that it lost the appliance, which may have acted by then.
const GATEWAY_FAILURES: [u16; 4] = [502, 504, 520, 524];
const AUDIT_FAILED: &str = "SALLYPORT_AUDIT_FILE cannot be written. An operator must mend that";

/// What outlasts a call. The edge has neither.
#[derive(Clone, Default)]
pub struct Stores {
    pub journal: Option<Arc<dyn JournalStore>>,
    pub parking: Option<Arc<Parking>>,
}

pub(crate) struct Sender<P: Platform> {
    pub platform: P,
    pub policy: Arc<Policy>,
    pub caller: Arc<Caller>,
    pub tool: String,
    pub instance: Option<String>,
    /// A request that changes something may have reached the appliance.
    pub has_written: bool,
    /// Why nothing more may be sent in this call.
    pub halted: Option<&'static str>,
    /// How many such requests.
    pub writes: usize,
    pub journal: Journal,
    pub parking: Option<Arc<Parking>>,
    requests: u32,
    /// The most rows that a plan of this call had.
    rows: u32,
    /// The signed-in user, once the appliance has named them in this call.
    user: Option<User>,
    /// The request that is on its way, in case the call is dropped meanwhile.
    in_flight: Option<Event>,
}

impl<P: Platform> Drop for Sender<P> {
    fn drop(&mut self) {
        if let Some(event) = self.in_flight.take() {
            self.platform.record(event.with(Decision::Cancelled, None));
        }
    }
}

impl<P: Platform> Sender<P> {
    pub fn new(
        platform: P,
        policy: Arc<Policy>,
        caller: Arc<Caller>,
        tool: String,
        instance: Option<String>,
        stores: Stores,
    ) -> Self {
        Self {
            platform,
            policy,
            caller,
            tool,
            instance,
            has_written: false,
            halted: None,
            writes: 0,
            journal: Journal::new(stores.journal),
            parking: stores.parking,
            requests: 0,
            rows: 0,
            user: None,
            in_flight: None,
        }
    }

    /// Admits a request, or records why not.
    pub fn admit(&self, actor: Actor<'_>, request: Request) -> Result<Admitted, Refusal> {
        let event = self.event_for(&request.api, request.method, &request.path);
        self.policy
            .admit(actor, request)
            .inspect_err(|refusal| self.record_refusal(&event, refusal))
    }

    /// One of the gate's own reads. The operator's rules apply to it too.
    pub async fn read(&mut self, request: Request) -> Result<Response, Stop> {
        let admitted = self.admit(Actor::Gate, request)?;
        Ok(self.exchange(&admitted, None, false).await?.response)
    }

    /// A read whose failure stops nothing.
    pub async fn read_json(&mut self, request: Request) -> Option<Value> {
        let response = self.read(request).await.ok()?;
        response.succeeded().then(|| response.json())
    }

    /// A read, with the entity in the form in which an edit must send it back.
    pub async fn read_for_edit(
        &mut self,
        request: Request,
    ) -> Result<(Response, Option<Unmasked>), Stop> {
        let admitted = self.admit(Actor::Gate, request)?;
        let opened = self.exchange(&admitted, None, true).await?;
        Ok((opened.response, opened.unmasked))
    }

    /// `edited` is the whole entity that an edit sends in place of its patch.
    pub async fn send(
        &mut self,
        request: &Admitted,
        edited: Option<&Unmasked>,
    ) -> Result<Opened, Stop> {
        self.writes += usize::from(request.route.effects.changes());
        self.exchange(request, edited, false).await
    }

    /// Asks the appliance whose token this is, once in a call.
    pub async fn current_user(&mut self) -> Result<User, Stop> {
        if let Some(user) = &self.user {
            return Ok(user.clone());
        }
        let policy = self.policy.clone();
        let (Some(entities), Some(request)) =
            (policy.product.entities(), policy.admit_current_user())
        else {
            return Err(Stop::Unavailable(
                "This appliance does not tell who is signed in.".into(),
            ));
        };
        let response = self.exchange(&request, None, false).await?.response;
        let user = response.json();
        let id = entities
            .id(&user)
            .and_then(Value::as_i64)
            .filter(|_| response.succeeded() && user.is_object());
        let Some(id) = id else {
            return Err(Stop::Unavailable(format!(
                "Nothing was sent: the appliance did not say who is signed in (HTTP {}). Try again.",
                response.status
            )));
        };
        let name = entities.name(&user).unwrap_or_else(|| id.to_string());
        self.caller.note_user(id, &name);
        Ok(self.user.insert(User { id, name }).clone())
    }

    pub fn known_user(&self) -> Option<i64> {
        self.user.as_ref().map(|user| user.id)
    }

    pub async fn owner(&mut self) -> Result<Owner, Stop> {
        let user = self.current_user().await?.id;
        let origin = self.connect(Effects::READ).await?.origin;
        Ok(Owner { origin, user })
    }

    pub fn allow_requests_for(&mut self, rows: usize) {
        self.rows = self.rows.max(rows.try_into().unwrap_or(u32::MAX));
    }

    /// It gives the undo's id, since a client that stops waiting never gets the result.
    pub async fn report_progress(&mut self, what: &str, count: usize, total: usize) {
        if total > 1
            && (count == 1 || count == total || count.is_multiple_of(ROWS_PER_PROGRESS_NOTE))
        {
            let undo = self
                .journal
                .undoable()
                .id
                .map(|id| format!(" (undo: {id})"));
            let note = format!("{count} of {total} rows {what}{}", undo.unwrap_or_default());
            self.platform.progress(&note).await;
        }
    }

    pub async fn connect(&mut self, effects: Effects) -> Result<Connection, Stop> {
        if let Some(why) = self.halted {
            return Err(Stop::Unavailable(why.into()));
        }
        let need = if effects.contains(Effects::ANONYMOUS) {
            Need::NoToken
        } else if effects.contains(Effects::SIGNS_OUT) {
            Need::HeldToken
        } else {
            Need::Token
        };
        self.platform.connect(need, self.has_written).await
    }

    pub fn event(&self, request: &Inspected) -> Event {
        let target = &request.target;
        let mut event = self.event_for(&target.api, target.method, target.path.segments());
        if let (Some(entities), Some(body)) = (self.batch_entities(request), &request.shown_body) {
            event.ids = ids_in(entities, body);
        }
        event
    }

    pub fn wait_for_answer(&mut self) -> Stop {
        const ASKED: &str = "The person is being asked first.";

        self.halted = Some(ASKED);
        Stop::Unavailable(ASKED.into())
    }

    pub fn refuse(&self, request: &Inspected, refusal: Refusal) -> Stop {
        self.record_refusal(&self.event(request), &refusal);
        refusal.into()
    }

    pub fn record(&self, request: &Inspected, decision: Decision) {
        self.platform
            .record(self.event(request).with(decision, None));
    }

    pub fn record_refusal(&self, event: &Event, refusal: &Refusal) {
        self.platform
            .record(event.with(Decision::Refused(refusal.rule), None));
    }

    fn event_for(&self, api: &str, method: Method, path: &[String]) -> Event {
        Event {
            caller: self.caller.label(),
            tool: self.tool.clone(),
            instance: self.instance.clone(),
            method,
            route: format!("{}/{}", self.policy.root(api), path.join("/")),
            ids: Vec::new(),
            command: None,
            decision: Decision::Sending,
            status: None,
        }
    }

    fn batch_entities(&self, request: &Inspected) -> Option<&dyn Entities> {
        let entities = self
            .policy
            .product
            .entities()
            .filter(|_| request.route.effects.changes())?;
        entities
            .describe(&request.target)
            .kind
            .is_batch()
            .then_some(entities)
    }

    async fn exchange(
        &mut self,
        request: &Admitted,
        edited: Option<&Unmasked>,
        is_for_edit: bool,
    ) -> Result<Opened, Stop> {
        if !request.blanks.is_empty() {
            return Err(Stop::Unavailable(
                "Nothing was sent: a secret has not been typed yet.".into(),
            ));
        }
        let effects = request.route.effects;
        let (connection, reply) = self.send_until_taken(request, edited).await?;
        let status = reply.status();

        let mut secrets = request.secrets.clone();
        secrets.extend(edited.iter().flat_map(|edited| edited.secrets.clone()));
        if let Some(Carriage::Text { text, .. }) = request.file.as_ref().map(|file| &file.carriage)
        {
            secrets.push(text.to_string());
        }
        let asked = Asked {
            route: request.route.clone(),
            secrets,
            origin: connection.origin,
            is_for_edit,
        };
        let opened = self.screen(reply, asked).await;

        let mut event = self.event(request);
        if let (true, Some(entities), Some(opened)) =
            (event.ids.is_empty(), self.batch_entities(request), &opened)
        {
            event.ids = ids_in(entities, &opened.response.json());
        }
        self.finish(event.with(Decision::Sent, Some(status)));
        if effects.changes() && GATEWAY_FAILURES.contains(&status) {
            return Err(Stop::OutcomeUnknown(format!(
                "A gateway answered HTTP {status} in place of the appliance."
            )));
        }
        opened.ok_or_else(|| unanswered(effects, "The reply could not be screened.".into()))
    }

    /// Only a request that the appliance never took in is sent a second time.
    async fn send_until_taken(
        &mut self,
        request: &Admitted,
        edited: Option<&Unmasked>,
    ) -> Result<(Connection, RawReply), Stop> {
        let effects = request.route.effects;
        let had_written = self.has_written;
        let (mut may_try_again, mut may_renew) = (true, !effects.contains(Effects::SIGNS_OUT));
        loop {
            let connection = self.connect(effects).await?;
            let event = self.event(request);
            self.clear_to_send(&event, effects).await?;

            self.begin(event.clone());
            self.has_written = had_written || effects.changes();
            let approved = Approved {
                method: request.target.method,
                target: request.target.encode(self.policy.root(&request.target.api)),
                body: approved::body(request, edited),
                effects,
            };
            let sent = self.platform.send(approved).await;
            let token_status = sent
                .as_ref()
                .map_or(0, |reply| reply.token_status(&*self.policy.product));
            let error = match sent {
                Ok(reply) if self.judge_token(request, token_status).await && may_renew => {
                    self.finish(event.with(Decision::Sent, Some(reply.status())));
                    self.has_written = had_written;
                    may_renew = false;
                    continue;
                }
                Ok(reply) => return Ok((connection, reply)),
                Err(error) => error,
            };

            self.finish(event.with(Decision::NoAnswer, None));
            if let SendError::Unanswered(why) = error {
                return Err(unanswered(effects, why));
            }
            self.has_written = had_written;
            match error {
                SendError::TryAgain if may_try_again => may_try_again = false,
                SendError::NotSent(why) => return Err(Stop::Unavailable(why)),
                _ => {
                    return Err(Stop::Unavailable(
                        "Nothing was sent: the connection failed again.".into(),
                    ));
                }
            }
        }
    }

    /// The call's limits, and the audit line that must precede a change or a reveal.
    async fn clear_to_send(&mut self, event: &Event, effects: Effects) -> Result<(), Refusal> {
        self.requests = self.requests.saturating_add(1);
        let allowed = MAX_REQUESTS.saturating_add(self.rows.saturating_mul(REQUESTS_PER_ROW));
        if self.requests > allowed || self.platform.elapsed() > MAX_CALL_TIME {
            let seconds = MAX_CALL_TIME.as_secs();
            let reason =
                format!("one call may make {allowed} requests in {seconds} seconds. Ask for less");
            return Err(Refusal::new(Rule::Limit, reason));
        }
        if !effects.changes() && !effects.intersects(Effects::REVEALS | Effects::SIGNS_OUT) {
            return Ok(());
        }
        if effects.contains(Effects::SIGNS_OUT) {
            // Ending a sign-in is safer done unrecorded than left undone.
            let _ = self.platform.record_intent(event.clone()).await;
            return Ok(());
        }
        self.record_intent(event.clone()).await
    }

    /// What cannot be recorded first is not done.
    pub async fn record_intent(&mut self, event: Event) -> Result<(), Refusal> {
        if self.platform.record_intent(event.clone()).await.is_ok() {
            return Ok(());
        }
        let refusal = Refusal::new(Rule::Audit, AUDIT_FAILED);
        self.record_refusal(&event, &refusal);
        Err(refusal)
    }

    /// Takes in what a status says of the token. True if it was rejected, and another can be had.
    async fn judge_token(&mut self, request: &Admitted, status: u16) -> bool {
        let effects = request.route.effects;
        if effects.contains(Effects::ANONYMOUS) {
            return false;
        }
        let succeeded = (200..300).contains(&status);
        self.caller.note_verdict(match status {
            401 => Verdict::Rejected,
            // A route that the table lacks may be open to anyone.
            _ if succeeded && request.route.template.is_some() => Verdict::Accepted,
            _ => Verdict::Inconclusive,
        });
        let is_dead = status == 401 || (succeeded && effects.contains(Effects::SIGNS_OUT));
        if !is_dead {
            return false;
        }
        let can_renew = self.platform.drop_token().await;
        if !can_renew {
            self.halted =
                Some("Nothing more was sent: the appliance rejected the token. Sign in again.");
        }
        can_renew && status == 401
    }

    async fn screen(&mut self, reply: RawReply, asked: Asked) -> Option<Opened> {
        if !reply.is_large() {
            return Some(reply.screen(&*self.policy.product, &asked));
        }
        let policy = self.policy.clone();
        self.platform
            .compute(move || reply.screen(&*policy.product, &asked))
            .await
    }

    /// Until [`Self::finish`], a call that is dropped records this event as cancelled.
    pub fn begin(&mut self, event: Event) {
        self.in_flight = Some(event);
    }

    pub fn finish(&mut self, event: Event) {
        self.in_flight = None;
        self.platform.record(event);
    }
}

fn unanswered(effects: Effects, why: String) -> Stop {
    if effects.changes() {
        Stop::OutcomeUnknown(why)
    } else {
        Stop::Unavailable(why)
    }
}

fn ids_in(entities: &dyn Entities, batch: &Value) -> Vec<Value> {
    let items = batch.as_array().into_iter().flatten();
    items
        .filter_map(|item| entities.id(item))
        .filter(|id| id.is_number() || id.is_string())
        .cloned()
        .collect()
}
