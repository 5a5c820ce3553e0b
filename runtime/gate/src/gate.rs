//! Runs a plan: prepare it, ask once, then send and screen each step in turn.

use std::sync::Arc;

use sallyport_policy::{Actor, Credentials, Effects, Policy, Request, Secret};

use crate::{
    caller::Caller,
    carry_out::carry_out,
    confirm::{Way, confirm},
    dry_run::{dry_run, judgement},
    hand_over::{self, PageAccess},
    plan::{self, Plan, Planned},
    platform::{Level, Platform},
    response::{DryRun, Judgement, Payload, Report, Response, Stop},
    sender::Sender,
    step::Step,
};

const MAX_LOG_LINES: u32 = 20;
const MAX_LOG_CHARS: usize = 500;
/// What a gate is told of its call.
pub struct Call {
    pub policy: Arc<Policy>,
    pub caller: Arc<Caller>,
    pub tool: String,
    /// The appliance's name, where a server has several.
    pub instance: Option<String>,
    /// None if no page is served.
    pub page: Option<PageAccess>,
}

pub struct Gate<P: Platform> {
    sender: Sender<P>,
    page: Option<PageAccess>,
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
            page,
        } = call;
        Self {
            sender: Sender::new(platform, policy, caller, tool, instance),
            page,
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
        let mut report = Report::default();
        let way = match confirm(&mut self.sender, &mut plan, self.page.as_ref()).await {
            Ok(way) => way,
            Err(stop) => {
                report.stop = Some(stop);
                return report;
            }
        };
        for step in plan.steps {
            let is_by_link =
                way == Way::Page || self.sender.policy.guards.credentials == Credentials::Link;
            let outcome = if is_by_link && step.effects().contains(Effects::REVEALS) {
                hand_over::credential(&mut self.sender, self.page.as_ref(), &step).await
            } else {
                self.carry_out(step).await
            };
            if !report.add(outcome) {
                break;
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

    /// Whether a request that changes something may have reached the appliance.
    pub fn has_written(&self) -> bool {
        self.sender.has_written
    }

    pub fn platform(&mut self) -> &mut P {
        &mut self.sender.platform
    }

    async fn carry_out(&mut self, step: Planned) -> Result<Response, Stop> {
        let (mut response, secret) = carry_out(&mut self.sender, step).await?;
        if let Some(secret) = secret {
            response.payload = Payload::Secret(self.secrets.len() as u32);
            self.secrets.push(secret);
        }
        Ok(response)
    }
}
