//! The gate as the person's page uses it. A link is judged and previewed afresh at every step.

use sallyport_policy::{Admitted, Blank, Effects, Entities, Policy, Refusal, Rule, Secret};
use serde_json::Value;

use crate::{
    carry_out::{CHANGED_MEANWHILE, carry_out},
    confirm,
    event::Decision,
    gate::Call,
    hand_over::read_owner,
    journal::Undoable,
    link::Link,
    outlook,
    overview::Overview,
    plan::{self, Plan, Planned, plan_change},
    platform::Platform,
    report::{Halt, Report},
    response::{Response, Stop},
    run::{self, NOT_PARKED},
    sender::Sender,
};

/// Its platform holds the person's own sign-in.
pub struct PageGate<P: Platform> {
    sender: Sender<P>,
    link: Link,
}

/// What a link asks for.
pub enum Wanted {
    Credential(Box<Admitted>),
    Change { has_blanks: bool },
}

pub struct Fetched {
    pub response: Response,
    pub secret: Option<Secret>,
    /// What the credential belongs to, or null.
    pub owner: Value,
}

/// What the person sees before they decide. Their yes counts only for an overview with the same digest.
pub struct Review {
    pub overview: Overview,
    /// For each of its steps, what they must type, and the last segment of its path.
    pub blanks: Vec<(Vec<Blank>, String)>,
}

impl<P: Platform> PageGate<P> {
    pub fn new(platform: P, call: Call, link: Link) -> Self {
        let mut sender = Sender::new(
            platform,
            call.policy,
            call.caller,
            link.tool.clone(),
            call.instance,
            call.stores,
        );
        sender.journal.use_id(link.undo_id.as_deref());
        Self { sender, link }
    }

    /// Accepts only a link that this server could have issued. Nothing is sent.
    pub fn admit(&self) -> Result<Wanted, Halt> {
        let mut plan = self.admitted()?;
        let has_blanks = confirm::has_blanks(&plan);
        Ok(match plan.steps.pop().filter(reveals) {
            Some(step) => Wanted::Credential(Box::new(step.request)),
            None => Wanted::Change { has_blanks },
        })
    }

    /// `typed` fills any blanks in order.
    pub async fn fetch(&mut self, typed: &[&str]) -> Result<Fetched, Halt> {
        let mut plan = self.admitted()?;
        let mut step = plan.steps.pop().filter(reveals).ok_or_else(not_issued)?;
        self.check_user(&step.request).await?;
        let owner = read_owner(&mut self.sender, &step.request).await?;
        if !step.request.blanks.is_empty() {
            step.request.fill_blanks(&mut typed.iter().copied());
            self.sender.record(&step.request, Decision::SecretTyped);
        }
        let done = carry_out(&mut self.sender, &mut step).await?;
        Ok(Fetched {
            response: done.response,
            secret: done.secret,
            owner,
        })
    }

    /// What the credential belongs to, or null. Sends only reads.
    pub async fn owner(&mut self) -> Result<Value, Halt> {
        let step = self
            .admitted()?
            .steps
            .pop()
            .filter(reveals)
            .ok_or_else(not_issued)?;
        self.check_user(&step.request).await?;
        Ok(read_owner(&mut self.sender, &step.request).await?)
    }

    /// Sends only reads.
    pub async fn review(&mut self) -> Result<Review, Halt> {
        let mut plan = self.prepare().await?;
        plan.release_locks();
        let blanks = shown(&plan).map(|step| {
            (
                step.request.blanks.clone(),
                step.request.target.path.last().to_owned(),
            )
        });
        Ok(Review {
            blanks: blanks.collect(),
            overview: Overview::of(&mut self.sender, &plan).await?,
        })
    }

    /// Makes the change, if it is still the one with this digest. `typed` fills the blanks in order.
    pub async fn send(&mut self, digest: &str, typed: &[&str]) -> Result<Report, Halt> {
        let mut plan = self.prepare().await?;
        if Overview::of(&mut self.sender, &plan).await?.digest != digest {
            let refusal = Refusal::new(Rule::ChangedMeanwhile, CHANGED_MEANWHILE);
            return Err(self.sender.refuse(&plan.steps[0].request, refusal).into());
        }
        if typed.len() < shown(&plan).map(|step| step.request.blanks.len()).sum() {
            return Err(Refusal::new(Rule::Untyped, "a secret has not been typed").into());
        }
        // An edit is merged again, now with what was typed.
        plan.release_locks();
        let mut typed = typed.iter().copied();
        for step in plan.steps.iter_mut().filter(|step| is_shown(step)) {
            self.sender.record(&step.request, Decision::Confirmed);
            step.typed.extend(
                typed
                    .by_ref()
                    .take(step.request.blanks.len())
                    .map(str::to_owned),
            );
            step.request
                .fill_blanks(&mut step.typed.iter().map(String::as_str));
            if !step.typed.is_empty() {
                self.sender.record(&step.request, Decision::SecretTyped);
            }
        }
        let policy = self.sender.policy.clone();
        let mut report = Report {
            rows: run::rows(&plan),
            ..Report::default()
        };
        run::run(&mut self.sender, entities(&policy)?, plan, &mut report).await;
        Ok(report)
    }

    pub fn undoable(&self) -> Undoable {
        self.sender.journal.undoable()
    }

    pub async fn decline(&mut self) {
        // Only to name the person in the audit.
        let _ = self.sender.current_user().await;
        if let Some(step) = self
            .admitted()
            .ok()
            .as_ref()
            .and_then(|plan| plan.steps.first())
        {
            self.sender.record(&step.request, Decision::Declined);
        }
        if let (Some(id), Some(parking)) = (&self.link.parked_as, &self.sender.parking) {
            parking.take(id);
        }
    }

    fn admitted(&self) -> Result<Plan, Halt> {
        let steps = match (&self.link.parked_as, &self.sender.parking) {
            (Some(id), Some(parking)) => parking
                .get(self.link.user.id, id)
                .ok_or_else(|| Refusal::new(Rule::Malformed, NOT_PARKED))?,
            _ => self.link.steps.clone(),
        };
        let plan = Plan {
            parked_as: self.link.parked_as.clone(),
            ..plan::admit(&self.sender, steps)?
        };
        let is_change = |step: &Planned| {
            step.effects().changes() && !reveals(step) && step.request.secrets.is_empty()
        };
        match &plan.steps[..] {
            [] => Err(not_issued().into()),
            [only] if reveals(only) || is_change(only) => Ok(plan),
            all if self.link.has_rows && all.iter().all(is_change) => Ok(plan),
            [first, ..] => Err(self.sender.refuse(&first.request, not_issued()).into()),
        }
    }

    async fn prepare(&mut self) -> Result<Plan, Halt> {
        let mut plan = self.admitted()?;
        if reveals(&plan.steps[0]) {
            return Err(not_issued().into());
        }
        self.check_user(&plan.steps[0].request).await?;
        if self.link.has_rows {
            let policy = self.sender.policy.clone();
            outlook::work_out(&mut self.sender, entities(&policy)?, &mut plan).await?;
        } else {
            plan.steps[0].change = plan_change(&mut self.sender, &plan.steps[0]).await?;
        }
        Ok(plan)
    }

    async fn check_user(&mut self, request: &Admitted) -> Result<(), Stop> {
        if self.sender.current_user().await?.id == self.link.user.id {
            return Ok(());
        }
        let reason = "this link was made for another user. Sign in as the user who asked";
        Err(self
            .sender
            .refuse(request, Refusal::new(Rule::OtherUser, reason)))
    }
}

fn reveals(step: &Planned) -> bool {
    step.effects().contains(Effects::REVEALS)
}

/// Whether the overview has this step.
fn is_shown(step: &Planned) -> bool {
    step.outlook.is_none() || !step.has_nothing_to_do()
}

fn shown(plan: &Plan) -> impl Iterator<Item = &Planned> {
    plan.steps.iter().filter(|step| is_shown(step))
}

fn entities(policy: &Policy) -> Result<&dyn Entities, Refusal> {
    policy.product.entities().ok_or_else(not_issued)
}

fn not_issued() -> Refusal {
    Refusal::new(
        Rule::ToolScope,
        "a link asks for one credential, or for changes that hold no secret",
    )
}
