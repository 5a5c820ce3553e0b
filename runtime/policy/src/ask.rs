//! `"$ask"` in a request's body: a secret that the person will type, and the agent never knows.

use serde_json::Value;

use crate::{
    refusal::{Refusal, Rule},
    text::MASK,
};

pub const ASK: &str = "$ask";

/// A place in a body whose value the person types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blank {
    /// Property names and list positions. Empty for the whole body.
    pub path: Vec<String>,
}

impl Blank {
    pub(crate) fn fill(&self, body: &mut Value, typed: &str) {
        let place = self.path.iter().try_fold(body, |value, step| match value {
            Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
            other => other.get_mut(step),
        });
        if let Some(place) = place {
            *place = typed.into();
        }
    }
}

/// Every blank of a body, in order. `shown` is the same body with its secrets masked.
pub(crate) fn blanks(body: &Value, shown: &Value) -> Result<Vec<Blank>, Refusal> {
    let mut found = Vec::new();
    collect(body, shown, &mut Vec::new(), &mut found)?;
    Ok(found)
}

fn collect(
    value: &Value,
    shown: &Value,
    path: &mut Vec<String>,
    found: &mut Vec<Blank>,
) -> Result<(), Refusal> {
    let children: Vec<_> = match value {
        Value::String(text) if text.trim().eq_ignore_ascii_case(ASK) => {
            if shown != MASK {
                // The agent could read back whatever was typed there.
                let reason = format!(
                    "\"{ASK}\" stands only for a secret, and /{} is no secret field. Give its value",
                    path.join("/")
                );
                return Err(Refusal::new(Rule::Malformed, reason));
            }
            found.push(Blank { path: path.clone() });
            return Ok(());
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item, &shown[index]))
            .collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| (name.clone(), member, &shown[name]))
            .collect(),
        _ => return Ok(()),
    };
    for (step, child, shown_child) in children {
        path.push(step);
        collect(child, shown_child, path, found)?;
        path.pop();
    }
    Ok(())
}
