//! Runs a plan: prepare it, ask once, then send and screen each step in turn.

use std::sync::Arc;

use sallyport_policy::{Actor, Credentials, Effects, Policy, Request, Secret, Upload};

use crate::{
    apply::{Order, apply},
    caller::Caller,
    carry_out::carry_out,
    command::{Chosen, deliver},
    confirm::{Way, confirm},
    dry_run::{dry_run, judgement},
    hand_over::{self, PageAccess},
    journal::Undoable,
    plan::{self, Plan},
    platform::{Level, Platform},
    report::Report,
    response::{DryRun, Judgement, Payload, Response, Stop},
    sender::{Sender, Stores},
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
    pub stores: Stores,
    /// The file that the call names for upload.
    pub upload: Option<Arc<Upload>>,
    /// Set if any credential of this call is for a command.
    pub command: Option<Chosen>,
}

pub struct Gate<P: Platform> {
    sender: Sender<P>,
    page: Option<PageAccess>,
    /// What the handles in responses stand for.
    secrets: Vec<Secret>,
    upload: Option<Arc<Upload>>,
    command: Option<Chosen>,
    is_used: bool,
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
            stores,
            upload,
            command,
        } = call;
        Self {
            sender: Sender::new(platform, policy, caller, tool, instance, stores),
            page,
            upload,
            secrets: Vec::new(),
            command,
            is_used: false,
            log_lines: 0,
        }
    }

    /// One request, as a plan of one step.
    pub async fn send(&mut self, step: Step) -> Result<Response, Stop> {
        self.is_used = true;
        let sender = &mut self.sender;
        let mut step = plan::admit_step(sender, step, None)?;
        plan::name_the_caller(sender, step.effects()).await?;
        if let Some(command) = &mut self.command
            && step.effects().contains(Effects::REVEALS)
        {
            let chosen = std::mem::replace(command, Err("one call runs one command, once".into()));
            return deliver(sender, &step.request, chosen).await;
        }
        step.change = plan::plan_change(sender, &step).await?;
        let mut plan = Plan {
            steps: vec![step],
            parked_as: None,
        };
        let way = confirm(sender, &mut plan, self.page.as_ref()).await?;
        let is_by_link = way == Way::Page || sender.policy.guards.credentials == Credentials::Link;
        if is_by_link && plan.steps[0].effects().contains(Effects::REVEALS) {
            return hand_over::credential(sender, self.page.as_ref(), &plan).await;
        }
        let mut done = carry_out(sender, &mut plan.steps[0]).await?;
        if let Some(secret) = done.secret {
            done.response.payload = Payload::Secret(self.secrets.len() as u32);
            self.secrets.push(secret);
        }
        Ok(done.response)
    }

    /// A plan of many rows. One refused row refuses it, and it stops at its first failure.
    pub async fn apply(&mut self, order: Order) -> Report {
        apply(&mut self.sender, self.page.as_ref(), order)
            .await
            .unwrap_or_else(Report::from)
    }

    /// How to undo what this call has changed so far.
    pub fn undoable(&self) -> Undoable {
        self.sender.journal.undoable()
    }

    /// For a step that is to carry the call's file.
    pub fn upload(&self) -> Option<Arc<Upload>> {
        self.upload.clone()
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

    /// Whether the tool has tried to send anything.
    pub fn is_used(&self) -> bool {
        self.is_used
    }

    pub fn caller(&self) -> &Caller {
        &self.sender.caller
    }

    /// Has the appliance judge a bearer that it has not accepted yet.
    pub async fn verify_caller(&mut self) -> Result<(), Stop> {
        if self.sender.caller.account().is_none() {
            self.sender.current_user().await?;
        }
        Ok(())
    }

    pub fn instance(&self) -> Option<&str> {
        self.sender.instance.as_deref()
    }

    pub fn platform(&mut self) -> &mut P {
        &mut self.sender.platform
    }
}
