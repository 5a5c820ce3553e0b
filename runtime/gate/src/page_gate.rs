//! The gate as the person's page uses it. A link is judged and previewed afresh at every step.

use std::time::Duration;

use sallyport_policy::{Actor, Admitted, Blank, Effects, Refusal, Rule, Secret};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    carry_out::{CHANGED_MEANWHILE, carry_out},
    confirm::preview,
    event::Decision,
    gate::Call,
    hand_over::read_owner,
    link::Link,
    plan::{Plan, Planned, compare_steps},
    platform::Platform,
    preview::Preview,
    response::{Report, Response, Stop},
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
    Change(Vec<Admitted>),
}

pub struct Fetched {
    pub response: Response,
    pub secret: Option<Secret>,
    /// What the credential belongs to, or null.
    pub owner: Value,
}

/// What the person sees before they decide.
pub struct Review {
    pub preview: Preview,
    /// For each step, what they must type.
    pub blanks: Vec<Vec<Blank>>,
}

impl Review {
    /// Their yes counts only for a preview with this digest.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(self.preview.text()))
    }
}

impl<P: Platform> PageGate<P> {
    pub fn new(platform: P, call: Call, link: Link) -> Self {
        let sender = Sender::new(
            platform,
            call.policy,
            call.caller,
            link.tool.clone(),
            call.instance,
        );
        Self { sender, link }
    }

    /// Accepts only a link that this server could have issued. Nothing is sent.
    pub fn admit(&self) -> Result<Wanted, Refusal> {
        let admit = |request| self.sender.admit(Actor::Tool(&self.link.tool), request);
        let mut requests = self
            .link
            .requests
            .iter()
            .cloned()
            .map(admit)
            .collect::<Result<Vec<_>, _>>()?;
        let reveals = |request: &Admitted| request.route.effects.contains(Effects::REVEALS);
        if requests.len() == 1 && reveals(&requests[0]) {
            return Ok(Wanted::Credential(Box::new(requests.remove(0))));
        }
        let is_change = |request: &Admitted| {
            request.route.effects.changes() && !reveals(request) && request.secrets.is_empty()
        };
        if !requests.is_empty() && requests.iter().all(is_change) {
            return Ok(Wanted::Change(requests));
        }
        let refusal = Refusal::new(
            Rule::ToolScope,
            "a link asks for one credential, or for changes that hold no secret",
        );
        if let Some(first) = requests.first() {
            self.sender
                .record_refusal(&self.sender.event(first), &refusal);
        }
        Err(refusal)
    }

    pub async fn fetch(&mut self, request: Admitted) -> Result<Fetched, Stop> {
        self.check_user(&request).await?;
        let owner = read_owner(&mut self.sender, &request).await?;
        let (response, secret) = carry_out(&mut self.sender, planned(request)).await?;
        Ok(Fetched {
            response,
            secret,
            owner,
        })
    }

    /// Sends only reads.
    pub async fn review(&mut self, requests: Vec<Admitted>) -> Result<Review, Stop> {
        let blanks = requests
            .iter()
            .map(|request| request.blanks.clone())
            .collect();
        let mut plan = self.prepare(requests).await?;
        plan.release_locks();
        Ok(Review {
            preview: preview(&mut self.sender, &plan).await?,
            blanks,
        })
    }

    /// Makes the change, if it is still the one with this digest. `typed` fills the blanks in order.
    pub async fn send(
        &mut self,
        mut requests: Vec<Admitted>,
        digest: &str,
        typed: &[&str],
    ) -> Result<Report, Stop> {
        let had_blanks: Vec<_> = requests
            .iter()
            .map(|request| !request.blanks.is_empty())
            .collect();
        let mut typed = typed.iter().copied();
        for request in &mut requests {
            request.fill_blanks(&mut typed);
        }
        let plan = self.prepare(requests).await?;
        let now = Review {
            preview: preview(&mut self.sender, &plan).await?,
            blanks: Vec::new(),
        };
        if now.digest() != digest {
            let refusal = Refusal::new(Rule::ChangedMeanwhile, CHANGED_MEANWHILE);
            return Err(self.sender.refuse(&plan.steps[0].request, refusal));
        }
        let mut report = Report::default();
        for (step, had_blanks) in plan.steps.into_iter().zip(had_blanks) {
            self.sender.record(&step.request, Decision::Confirmed);
            if had_blanks {
                self.sender.record(&step.request, Decision::SecretTyped);
            }
            if !report.add(
                carry_out(&mut self.sender, step)
                    .await
                    .map(|(response, _)| response),
            ) {
                break;
            }
        }
        Ok(report)
    }

    pub async fn decline(&mut self, requests: &[Admitted]) {
        // Only to name the person in the audit.
        let _ = self.sender.current_user().await;
        for request in requests {
            self.sender.record(request, Decision::Declined);
        }
    }

    async fn prepare(&mut self, requests: Vec<Admitted>) -> Result<Plan, Stop> {
        let first = requests
            .first()
            .ok_or_else(|| Refusal::new(Rule::Malformed, "the link asks for nothing"))?;
        self.check_user(first).await?;
        let steps = requests.into_iter().map(planned).collect();
        compare_steps(&mut self.sender, Plan { steps }).await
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

fn planned(request: Admitted) -> Planned {
    Planned {
        request,
        delay: Duration::ZERO,
        schema: None,
        change: None,
    }
}
