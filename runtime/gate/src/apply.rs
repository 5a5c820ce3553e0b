//! A plan of many rows: make it, show it or ask about it once, and run it.

use sallyport_policy::{Entities, Refusal, Rule};

use crate::{
    confirm::{confirm, has_blanks, reason_to_ask},
    hand_over::PageAccess,
    outlook,
    overview::Overview,
    plan::{self, Plan},
    platform::Platform,
    report::{Halt, Report, RowReport},
    run::{self, NOT_PARKED},
    sender::Sender,
    step::Step,
    undo,
};

pub struct Order {
    pub what: Source,
    pub is_dry_run: bool,
    /// The digest that the plan must still have.
    pub expect: Option<String>,
}

/// Where a plan's steps come from.
pub enum Source {
    Steps(Vec<Step>),
    /// The journal with this id.
    Undo(String),
    /// The rest of a plan that stopped.
    Resume(String),
}

pub(crate) async fn apply<P: Platform>(
    sender: &mut Sender<P>,
    page: Option<&PageAccess>,
    order: Order,
) -> Result<Report, Halt> {
    let policy = sender.policy.clone();
    let only_read = || Refusal::new(Rule::ToolScope, "this appliance is only read");
    let entities = policy.product.entities().ok_or_else(only_read)?;
    let (mut plan, settled) = prepare(sender, entities, order.what).await?;
    let overview = Overview::of(sender, &plan).await?;
    let mut report = Report {
        digest: overview.digest,
        needs_confirmation: reason_to_ask(sender, &plan).is_some() || has_blanks(&plan),
        changes: overview.groups.unwrap_or_default(),
        rows: run::rows(&plan),
        ..Report::default()
    };
    report.rows.extend(settled);
    if order
        .expect
        .is_some_and(|expected| expected != report.digest)
    {
        let reason = "the plan is no longer the one whose digest `expect` gives. Make a dry run, and look at it again";
        report.halt = Some(Refusal::new(Rule::ChangedMeanwhile, reason).into());
    } else if !order.is_dry_run {
        match confirm(sender, &mut plan, page).await {
            Ok(_) => run::run(sender, entities, plan, &mut report).await,
            Err(stop) => report.halt = Some(stop.into()),
        }
    }
    Ok(report)
}

/// With the rows that need no step.
async fn prepare<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    what: Source,
) -> Result<(Plan, Vec<RowReport>), Halt> {
    let (mut settled, mut parked_as) = (Vec::new(), None);
    let steps = match what {
        Source::Steps(steps) => steps,
        Source::Undo(id) => {
            let undo = undo::plan(sender, entities, &id).await?;
            settled = undo.settled;
            undo.steps
        }
        Source::Resume(id) => {
            let user = sender.current_user().await?.id;
            let steps = sender
                .parking
                .as_ref()
                .and_then(|parking| parking.get(user, &id));
            parked_as = Some(id);
            steps.ok_or_else(|| Refusal::new(Rule::Malformed, NOT_PARKED))?
        }
    };
    let mut plan = Plan {
        parked_as,
        ..plan::admit(sender, steps)?
    };
    if sender.parking.is_some() && !plan.steps.is_empty() {
        // Once the plan has stopped, it may be too late to ask whose rest this is.
        sender.current_user().await?;
    }
    outlook::work_out(sender, entities, &mut plan).await?;
    Ok((plan, settled))
}
