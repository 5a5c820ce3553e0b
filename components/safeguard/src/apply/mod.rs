//! `Safeguard_Apply`: many changes in one call, or the undo of an earlier one.
//!
//! This side reads the rows and makes a request of each. The gate judges them all, asks the person
//! once, and sends them.

mod answer;
mod step;
mod template;
mod typing;

use sallyport_guest::{
    Arguments,
    http::{self, Plan},
};
use serde_json::Value;

use self::step::Planner;
use crate::{
    context::{Answer, Context},
    listing,
};

const MAX_STEPS: usize = 50;

pub fn run(arguments: &Arguments, context: &Context) -> Answer {
    listing::APPLY.refuse_unknown(arguments)?;
    let (is_dry_run, expect) = (arguments.flag("dryRun")?, arguments.text("expect")?);
    let mut planner = Planner::new(context);
    let plan = match (
        steps(arguments)?,
        arguments.text("undo")?,
        arguments.text("resume")?,
    ) {
        (Some(steps), None, None) => Plan::Steps(planner.plan(steps)?),
        (None, Some(id), None) => Plan::Undo(id),
        (None, None, Some(id)) => Plan::Resume(id),
        _ => return Err("Give one of `steps`, `undo` and `resume`.".into()),
    };
    let mut report = http::apply(&plan, is_dry_run, expect.as_deref());
    // The rest of a plan waits in memory, and `call` ends with this result.
    report.resume.take_if(|_| context.settings.terminal);
    Ok(answer::outcome(&plan, report, is_dry_run, planner.notices))
}

/// Also takes JSON text, and a lone step. An empty list only fills the argument's place.
fn steps(arguments: &Arguments) -> Result<Option<Vec<Value>>, String> {
    let steps = match arguments.value("steps") {
        None => return Ok(None),
        Some(Value::String(json)) => {
            serde_json::from_str(json).map_err(|error| format!("`steps` is not JSON: {error}."))?
        }
        Some(other) => other.clone(),
    };
    match steps {
        Value::Array(steps) if steps.len() > MAX_STEPS => Err(format!(
            "A plan has at most {MAX_STEPS} steps. Repeat one step over many rows with `each`."
        )),
        Value::Array(steps) => Ok((!steps.is_empty()).then_some(steps)),
        one => Ok(Some(vec![one])),
    }
}
