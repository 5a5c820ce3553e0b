//! A whole plan as the person is shown it, and the digest that ties their yes to it.

use sallyport_policy::Effects;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{
    naming::{KnownNames, Namer},
    plan::{Plan, Planned},
    platform::Platform,
    preview::StepPreview,
    report::State,
    response::Stop,
    sender::Sender,
    summary::{Described, summarise},
};

pub struct Overview {
    /// The appliance's host.
    pub appliance: String,
    /// One for each step of the plan that would change something.
    pub steps: Vec<StepPreview>,
    /// The same, grouped by likeness. None for a lone request.
    pub groups: Option<Vec<String>>,
    /// Changes when any request or any value that it replaces does. No secret goes into it.
    pub digest: String,
    already_right: usize,
}

impl Overview {
    pub(crate) async fn of<P: Platform>(sender: &mut Sender<P>, plan: &Plan) -> Result<Self, Stop> {
        let policy = sender.policy.clone();
        let appliance = sender.connect(Effects::READ).await?.host().to_owned();
        let (mut steps, mut described, mut digest) = (Vec::new(), Vec::new(), Sha256::new());
        for step in &plan.steps {
            let preview = match (&step.outlook, &step.change, policy.product.entities()) {
                (Some(outlook), ..) if outlook.state != State::NotTried => continue,
                (Some(outlook), ..) => {
                    described.push(Described {
                        number: step.step.number,
                        preview: &outlook.preview,
                        lasting: outlook.lasting.as_deref(),
                    });
                    outlook.preview.clone()
                }
                (None, Some(change), Some(entities)) => {
                    let namer = Namer {
                        sender,
                        entities,
                        request: &step.request,
                        write: &change.write,
                        known: &mut KnownNames::default(),
                        stand_in: None,
                    };
                    namer.describe(&change.comparison).await.0
                }
                _ => continue,
            };
            let (target, body) = (&step.request.target, &step.request.shown_body);
            digest.update(
                json!([
                    target.method,
                    target.api,
                    target.encode(""),
                    body,
                    preview.text()
                ])
                .to_string(),
            );
            steps.push(preview);
        }
        let is_right = |step: &&Planned| {
            step.outlook
                .as_ref()
                .is_some_and(|outlook| outlook.state == State::AlreadyRight)
        };
        Ok(Self {
            appliance,
            steps,
            groups: plan.has_rows().then(|| summarise(&described)),
            digest: hex::encode(&digest.finalize()[..16]),
            already_right: plan.steps.iter().filter(is_right).count(),
        })
    }

    /// The question that the person answers.
    pub(crate) fn question(&self) -> String {
        let appliance = &self.appliance;
        let Some(groups) = &self.groups else {
            let steps: Vec<_> = self.steps.iter().map(StepPreview::text).collect();
            return format!(
                "The agent wants to do this on {appliance}:\n\n{}",
                steps.join("\n\n")
            );
        };
        let writes = self
            .steps
            .iter()
            .map(|step| step.items.len())
            .sum::<usize>();
        let changes = if writes == 1 {
            "1 change".into()
        } else {
            format!("{writes} changes")
        };
        let right = match self.already_right {
            0 => String::new(),
            count => format!("\n\nAlready right, and not changed: {count}."),
        };
        format!(
            "The agent wants to make {changes} on {appliance}, one after another:\n\n{}{right}",
            groups.join("\n\n")
        )
    }
}
