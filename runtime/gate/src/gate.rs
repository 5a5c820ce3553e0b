//! Runs a plan: prepare it, ask once, then send and screen each step in turn.

use std::{sync::Arc, time::Duration};

use sallyport_policy::{
    Actor, Admitted, Credentials, Effects, Inspected, Policy, Refusal, Request, Rule, Secret,
};
use serde_json::Value;

use crate::{
    caller::Caller,
    confirm::confirm,
    dry_run::{dry_run, judgement},
    event::Decision,
    link::Link,
    plan::{self, Plan, Planned, plan_change},
    platform::{Level, Platform},
    question::{Answer, Question},
    response::{DryRun, Judgement, Payload, Report, Response, Stop},
    sender::Sender,
    step::Step,
};

const MAX_LOG_LINES: u32 = 20;
const MAX_LOG_CHARS: usize = 500;
const CHANGED_MEANWHILE: &str = "someone changed the same values after they were read, so this would no longer \
    make the change that was planned. Read the entity, and call again if the change is still right";

/// What a gate is told of its call.
pub struct Call {
    pub policy: Arc<Policy>,
    pub caller: Arc<Caller>,
    pub tool: String,
    /// The appliance's name, where a server has several.
    pub instance: Option<String>,
    /// Where the caller's browser reaches the credential page, if one is served.
    pub page_url: Option<String>,
}

pub struct Gate<P: Platform> {
    sender: Sender<P>,
    page_url: Option<String>,
    /// What the handles in responses stand for.
    secrets: Vec<Secret>,
    log_lines: u32,
}

impl<P: Platform> Gate<P> {
    pub fn new(platform: P, call: Call) -> Self {
        let Call {
            policy,
            caller,
            tool,
            instance,
            page_url,
        } = call;
        Self {
            sender: Sender::new(platform, policy, caller, tool, instance),
            page_url,
            secrets: Vec::new(),
            log_lines: 0,
        }
    }

    /// Prepares a plan and runs it.
    pub async fn perform(&mut self, steps: Vec<Step>) -> Report {
        match self.prepare(steps).await {
            Ok(plan) => self.run(plan).await,
            Err(stop) => Report {
                responses: Vec::new(),
                stop: Some(stop),
            },
        }
    }

    /// One refused step refuses the plan. Only reads are sent.
    pub async fn prepare(&mut self, steps: Vec<Step>) -> Result<Plan, Stop> {
        plan::prepare(&mut self.sender, steps).await
    }

    /// Asks once, before the first write. Stops at the first failure.
    pub async fn run(&mut self, mut plan: Plan) -> Report {
        let mut report = Report {
            responses: Vec::new(),
            stop: confirm(&mut self.sender, &mut plan).await.err(),
        };
        for step in plan.steps {
            if report.stop.is_some()
                || report
                    .responses
                    .last()
                    .is_some_and(|last| !last.succeeded())
            {
                break;
            }
            let is_by_link = self.sender.policy.guards.credentials == Credentials::Link;
            let outcome = match is_by_link && step.effects().contains(Effects::REVEALS) {
                true => self.issue_link(&step).await,
                false => self.carry_out(step).await,
            };
            match outcome {
                Ok(response) => report.responses.push(response),
                Err(stop) => report.stop = Some(stop),
            }
        }
        report
    }

    /// What the policy alone says of a request by `tool`. Nothing is read or recorded.
    pub fn judge(&self, tool: &str, request: Request) -> Judgement {
        match self.sender.policy.admit(Actor::Tool(tool), request) {
            Ok(admitted) => judgement(&self.sender, admitted.route.effects),
            Err(refusal) => Judgement::Refused(refusal),
        }
    }

    pub async fn dry_run(&mut self, step: Step) -> Result<DryRun, Stop> {
        dry_run(&mut self.sender, step).await
    }

    /// For the credential page, where the person who signed in has agreed to this link.
    pub async fn open_link(&mut self, link: Link) -> Result<Response, Stop> {
        let request = self.admit_link(&link)?;
        if self.sender.current_user().await? != link.user_id {
            let reason = "this link was made for another user. Open it again, and sign in as the user who asked";
            return Err(self
                .sender
                .refuse(&request, Refusal::new(Rule::OtherUser, reason)));
        }
        self.carry_out(Planned {
            request,
            delay: Duration::ZERO,
            schema: None,
            change: None,
        })
        .await
    }

    /// Accepts only a link that this server could have issued.
    pub fn admit_link(&self, link: &Link) -> Result<Admitted, Refusal> {
        let request = self
            .sender
            .admit(Actor::Tool(&link.tool), link.request.clone())?;
        let refusal = if self.sender.policy.guards.credentials != Credentials::Link {
            Refusal::new(
                Rule::CredentialsInline,
                "this server does not hand out credentials by link",
            )
        } else if !request.route.effects.contains(Effects::REVEALS) {
            Refusal::new(Rule::ToolScope, "a link can only ask for a credential")
        } else {
            return Ok(request);
        };
        self.sender
            .record_refusal(&self.sender.event(&request), &refusal);
        Err(refusal)
    }

    /// A line of the tool's own, scrubbed and cut. Lines past the call's quota are dropped.
    pub fn log(&mut self, level: Level, message: &str) {
        self.log_lines = self.log_lines.saturating_add(1);
        if self.log_lines <= MAX_LOG_LINES {
            self.sender.platform.log(level, &self.printable(message));
        }
    }

    /// A tool's text, fit for a log or a progress note.
    pub fn printable(&self, message: &str) -> String {
        // Scrubbed before it is cut, since half a token is no longer recognised.
        let start = &message[..message.floor_char_boundary(16 * MAX_LOG_CHARS)];
        sallyport_policy::visible(&self.sender.platform.scrub(start))
            .chars()
            .take(MAX_LOG_CHARS)
            .collect()
    }

    pub fn secret(&self, handle: u32) -> Option<&Secret> {
        self.secrets.get(handle as usize)
    }

    pub fn into_secret(self, handle: u32) -> Option<Secret> {
        self.secrets.into_iter().nth(handle as usize)
    }

    /// Whether a request that changes something may have reached the appliance.
    pub fn has_written(&self) -> bool {
        self.sender.has_written
    }

    pub fn platform(&mut self) -> &mut P {
        &mut self.sender.platform
    }

    async fn carry_out(&mut self, mut step: Planned) -> Result<Response, Stop> {
        if !step.delay.is_zero() {
            self.sender.platform.sleep(step.delay).await;
        }
        if let Some(agreed) = step.change.take_if(|change| change.locks.is_none()) {
            step.change = plan_change(&mut self.sender, &step).await?;
            if !step
                .change
                .as_ref()
                .is_some_and(|now| now.comparison.does_the_same_as(&agreed.comparison))
            {
                return Err(self.sender.refuse(
                    &step.request,
                    Refusal::new(Rule::ChangedMeanwhile, CHANGED_MEANWHILE),
                ));
            }
        }
        if step.is_already_done() {
            let current = step
                .change
                .and_then(|change| change.comparison.current)
                .unwrap_or_default();
            return Ok(Response {
                changes: Some(Vec::new()),
                ..current
            });
        }

        let comparison = step.change.as_ref().map(|change| &change.comparison);
        let edited = comparison.and_then(|comparison| comparison.edited.as_ref());
        let opened = self.sender.send(&step.request, edited).await?;
        let mut response = opened.response;
        if let (Some(comparison), Some(_)) = (comparison, edited) {
            response.changes = Some(
                comparison
                    .rows
                    .iter()
                    .flat_map(|row| row.changes.clone())
                    .collect(),
            );
        }
        if let Some(secret) = opened.secret {
            let event = self.sender.event(&step.request);
            self.sender
                .platform
                .record(event.with(Decision::Revealed, Some(response.status)));
            response.payload = Payload::Secret(self.secrets.len() as u32);
            self.secrets.push(secret);
        }
        Ok(response)
    }

    /// Fetches no credential: it only learns who is asking, so that the page can check it.
    async fn issue_link(&mut self, step: &Planned) -> Result<Response, Stop> {
        let Some(page_url) = self.page_url.clone() else {
            return Err(Stop::Unavailable(
                "No credential page is served here. Use the appliance's web client.".into(),
            ));
        };
        let Inspected { target, body, .. } = &*step.request;
        let request = Request {
            api: target.api.clone(),
            method: target.method,
            path: target.path.segments().to_vec(),
            query: target.query.clone(),
            body: body.as_ref().map(Value::to_string),
        };
        let link = Link {
            tool: self.sender.tool.clone(),
            request,
            user_id: self.sender.current_user().await?,
        };
        let url = format!("{page_url}/reveal?r={}", link.encode());
        // Offering it can make the client repeat the call, which would spend the person's yes.
        if !self.sender.has_written && !self.sender.policy.guards.confirm.covers(step.effects()) {
            let message =
                "Open this page and sign in to see the credential. The agent will not see it.";
            if let Answer::Deferred = self
                .sender
                .platform
                .offer(&url, &Question::open(message.into(), &url))
                .await
            {
                return Err(self.sender.wait_for_answer());
            }
        }
        self.sender.platform.record(
            self.sender
                .event(&step.request)
                .with(Decision::LinkIssued, None),
        );
        Ok(Response {
            status: 200,
            payload: Payload::Link(url),
            ..Response::default()
        })
    }
}
