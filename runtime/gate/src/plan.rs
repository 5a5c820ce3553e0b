//! From a tool's steps to a plan: admit every step, and work out what each write would change.

use std::{collections::BTreeSet, time::Duration};

use sallyport_policy::{Actor, Admitted, Effects, Inspected, Refusal, Rule, Write, WriteKind};
use serde_json::Value;

use crate::{
    compare::{Comparer, Comparison, id_of},
    platform::{Lock, Platform},
    response::Stop,
    sender::{MAX_REQUESTS, Sender},
    step::{BodySchema, Step},
};

const MAX_DELAY: Duration = Duration::from_secs(10);

/// Steps that are all admitted. Nothing has been written yet.
pub struct Plan {
    pub(crate) steps: Vec<Planned>,
}

pub(crate) struct Planned {
    pub request: Admitted,
    pub delay: Duration,
    pub schema: Option<BodySchema>,
    /// None for a read.
    pub change: Option<PlannedChange>,
}

pub(crate) struct PlannedChange {
    pub write: Write,
    pub comparison: Comparison,
    /// Held since the comparison was made. Without them, it is made again before the send.
    pub locks: Option<Vec<Lock>>,
}

impl Plan {
    pub(crate) fn release_locks(&mut self) {
        for change in self
            .steps
            .iter_mut()
            .filter_map(|step| step.change.as_mut())
        {
            change.locks = None;
        }
    }
}

impl Planned {
    pub fn effects(&self) -> Effects {
        let compared = self
            .change
            .as_ref()
            .map(|change| change.comparison.route.effects);
        compared.unwrap_or(self.request.route.effects)
    }

    /// An edit whose values the entity already has.
    pub fn is_already_done(&self) -> bool {
        let is_unchanged = |change: &PlannedChange| {
            change
                .comparison
                .rows
                .iter()
                .all(|row| row.changes.is_empty())
        };
        self.request.is_edit && self.change.as_ref().is_some_and(is_unchanged)
    }
}

pub(crate) async fn prepare<P: Platform>(
    sender: &mut Sender<P>,
    steps: Vec<Step>,
) -> Result<Plan, Stop> {
    if steps.len() > MAX_REQUESTS as usize {
        return Err(Refusal::new(
            Rule::Limit,
            format!("a plan has at most {MAX_REQUESTS} steps"),
        )
        .into());
    }
    let mut plan = Plan { steps: Vec::new() };
    for Step {
        request,
        delay,
        schema,
    } in steps
    {
        let request = sender.admit(Actor::Tool(&sender.tool), request)?;
        plan.steps.push(Planned {
            request,
            delay: delay.min(MAX_DELAY),
            schema,
            change: None,
        });
    }
    compare_steps(sender, plan).await
}

/// Works out what each write of an admitted plan would change.
pub(crate) async fn compare_steps<P: Platform>(
    sender: &mut Sender<P>,
    mut plan: Plan,
) -> Result<Plan, Stop> {
    let is_one_step = plan.steps.len() == 1;
    for step in &mut plan.steps {
        name_the_caller(sender, step.effects()).await?;
        step.change = plan_change(sender, step).await?;
        // Steps of one plan may need the same lock, and a long plan must not hold up others.
        if let (false, Some(change)) = (is_one_step, &mut step.change) {
            change.locks = None;
        }
    }
    Ok(plan)
}

/// The audit must say who made a change or saw a secret, even if the client leaves at once.
async fn name_the_caller<P: Platform>(
    sender: &mut Sender<P>,
    effects: Effects,
) -> Result<(), Stop> {
    let matters = (effects.changes() || effects.contains(Effects::REVEALS))
        && !effects.contains(Effects::SIGNS_OUT);
    if matters && !sender.caller.is_named() {
        sender.current_user().await?;
    }
    Ok(())
}

/// Locks what a write touches, reads it, and works out the change.
pub(crate) async fn plan_change<P: Platform>(
    sender: &mut Sender<P>,
    step: &Planned,
) -> Result<Option<PlannedChange>, Stop> {
    let policy = sender.policy.clone();
    let effects = step.request.route.effects;
    let Some(entities) = policy.product.entities().filter(|_| effects.changes()) else {
        return Ok(None);
    };
    let write = entities.describe(&step.request.target);

    // Signing in may wait for the person, which no lock should.
    sender.connect(effects).await?;
    let rows = step
        .request
        .body
        .as_ref()
        .and_then(Value::as_array)
        .filter(|_| write.kind == WriteKind::ReplaceRows);
    let row_key = |row| {
        Some(format!(
            "{}/{}",
            write.list?.to_lowercase(),
            id_of(entities, row)?
        ))
    };
    // In one order for all calls, so that two cannot wait for each other.
    let keys: BTreeSet<_> = rows
        .into_iter()
        .flatten()
        .filter_map(row_key)
        .chain(write.lock.clone())
        .collect();
    let mut locks = Vec::new();
    for key in keys.iter().filter(|_| effects.contains(Effects::WRITE)) {
        locks.push(sender.platform.lock(key).await);
    }

    let mut comparison = compare(sender, &step.request, &write, step.schema.as_ref()).await?;
    if let Some(objection) = comparison.objection.take() {
        return Err(sender.refuse(&step.request, objection));
    }
    Ok(Some(PlannedChange {
        write,
        comparison,
        locks: Some(locks),
    }))
}

pub(crate) async fn compare<P: Platform>(
    sender: &mut Sender<P>,
    request: &Inspected,
    write: &Write,
    schema: Option<&BodySchema>,
) -> Result<Comparison, Stop> {
    let policy = sender.policy.clone();
    let entities = policy
        .product
        .entities()
        .ok_or_else(|| Stop::Unavailable("This appliance is only read.".into()))?;
    Comparer {
        sender,
        entities,
        request,
        write,
        schema,
    }
    .compare()
    .await
}
