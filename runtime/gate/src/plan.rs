//! From a tool's steps to a plan: admit every step, and work out what each write would change.

use std::collections::BTreeSet;

use sallyport_policy::{Actor, Admitted, Effects, Inspected, Refusal, Rule, Write, WriteKind};
use serde_json::Value;
use zeroize::Zeroizing;

use crate::{
    compare::{Comparer, Comparison, id_of},
    platform::{Lock, Platform},
    preview::StepPreview,
    reference,
    report::{Cause, Halt, State},
    response::Stop,
    sender::Sender,
    step::{BodySchema, Step},
};

pub const MAX_WRITES: usize = 5000;

/// Steps that are all admitted. Nothing has been written yet.
pub(crate) struct Plan {
    pub steps: Vec<Planned>,
    /// The id under which its steps wait, if they were parked.
    pub parked_as: Option<String>,
}

pub(crate) struct Planned {
    pub step: Step,
    /// With stand-ins for any references.
    pub request: Admitted,
    /// It was admitted with stand-ins, and is judged again once they are filled.
    pub is_deferred: bool,
    /// What the person typed for its blanks.
    pub typed: Zeroizing<Vec<String>>,
    /// None for a read.
    pub change: Option<PlannedChange>,
    /// Only the rows of a plan that is reported row by row have one.
    pub outlook: Option<Outlook>,
}

pub(crate) struct PlannedChange {
    pub write: Write,
    pub comparison: Comparison,
    /// Held since the comparison was made. Without them, it is made again before the send.
    pub locks: Option<Vec<Lock>>,
}

/// What a row is expected to do.
pub(crate) struct Outlook {
    pub preview: StepPreview,
    /// `NotTried` if it would change something.
    pub state: State,
    /// It is not even read again when its turn comes.
    pub is_settled: bool,
    /// Why it, or a part of it, is left.
    pub note: Option<String>,
    /// Why it cannot be undone.
    pub lasting: Option<String>,
}

impl Plan {
    /// Whether it is shown as a summary and reported row by row, and not as one request.
    pub fn has_rows(&self) -> bool {
        self.steps.iter().any(|step| step.outlook.is_some())
    }

    pub fn release_locks(&mut self) {
        for change in self
            .steps
            .iter_mut()
            .filter_map(|step| step.change.as_mut())
        {
            change.locks = None;
        }
    }

    /// The steps that would change something.
    pub fn to_do(&self) -> impl Iterator<Item = &Planned> {
        self.steps.iter().filter(|step| !step.has_nothing_to_do())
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

    pub fn has_nothing_to_do(&self) -> bool {
        match &self.outlook {
            Some(outlook) => outlook.state != State::NotTried,
            None => self.is_needless_edit(),
        }
    }

    /// An edit whose values the entity already has.
    pub fn is_needless_edit(&self) -> bool {
        let is_unchanged = |change: &PlannedChange| {
            change
                .comparison
                .rows
                .iter()
                .all(|row| row.changes.is_empty())
        };
        self.request.is_edit && self.change.as_ref().is_some_and(is_unchanged)
    }

    /// False while its path waits for an earlier step's reply.
    pub fn can_read(&self) -> bool {
        self.step.source.is_none() || reference::position_in_path(&self.step.request).is_none()
    }

    /// Judges the step's request anew, after it was changed.
    pub fn admit_again<P: Platform>(&mut self, sender: &Sender<P>) -> Result<(), Refusal> {
        self.request = sender.admit(Actor::Tool(&sender.tool), self.step.request.clone())?;
        self.request
            .fill_blanks(&mut self.typed.iter().map(String::as_str));
        Ok(())
    }
}

pub(crate) fn halt_at(position: usize, step: &Step, cause: Cause) -> Halt {
    let request = &step.request;
    let line =
        format!("{} /{}", request.method, request.path.join("/")).replace(reference::MARK, "$");
    Halt {
        at: Some((position, sallyport_policy::visible(&line))),
        cause,
    }
}

/// One refused step refuses them all. Nothing is sent.
pub(crate) fn admit<P: Platform>(sender: &Sender<P>, steps: Vec<Step>) -> Result<Plan, Halt> {
    if steps.len() > MAX_WRITES {
        let reason = format!(
            "a plan has at most {MAX_WRITES} writes, and this has {}. Split it",
            steps.len()
        );
        return Err(Refusal::new(Rule::Limit, reason).into());
    }
    let mut planned = Vec::<Planned>::with_capacity(steps.len());
    for step in steps {
        let source = step
            .source
            .map(|position| planned.get(position).map(|source| source.step.number));
        let admitted = match source {
            None => admit_step(sender, step.clone(), None),
            Some(Some(number)) => admit_step(sender, step.clone(), Some(number)),
            Some(None) => Err(Refusal::new(
                Rule::Malformed,
                "a step can build only on an earlier one",
            )),
        };
        planned.push(
            admitted
                .map_err(|refusal| halt_at(planned.len(), &step, Cause::Stop(refusal.into())))?,
        );
    }
    Ok(Plan {
        steps: planned,
        parked_as: None,
    })
}

/// `source` is the number of the step that fills this one's references.
pub(crate) fn admit_step<P: Platform>(
    sender: &Sender<P>,
    step: Step,
    source: Option<u32>,
) -> Result<Planned, Refusal> {
    let request = match source {
        Some(number) => reference::with_stand_ins(&step.request, number)?,
        None => step.request.clone(),
    };
    Ok(Planned {
        request: sender.admit(Actor::Tool(&sender.tool), request)?,
        is_deferred: source.is_some(),
        step,
        typed: Zeroizing::default(),
        change: None,
        outlook: None,
    })
}

/// The audit must say who made a change or saw a secret, even if the client leaves at once.
pub(crate) async fn name_the_caller<P: Platform>(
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

    let mut comparison = compare(
        sender,
        &step.request,
        &write,
        step.step.schema.as_deref(),
        step.can_read(),
    )
    .await?;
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
    can_read: bool,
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
        can_read,
    }
    .compare()
    .await
}
