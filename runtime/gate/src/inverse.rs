//! What would undo a write, as the journal stores it. It holds no secret.

use sallyport_policy::Entities;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{diff, step::Expected};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inverse {
    /// Of the entity, for people.
    pub name: String,
    pub api: String,
    pub path: Vec<String>,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only_if: Vec<Expected>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Action {
    /// With the earlier values.
    Patch(Value),
    /// With the earlier list.
    Put(Value),
    /// The opposite operation, with its body or null.
    Post(Value),
    Delete,
    /// With the earlier values of what the bin's row lacks.
    Restore(Value),
    /// Something may have been created, but its id never arrived.
    Unknown,
    /// It completes "This cannot be undone:".
    Impossible(String),
}

impl Inverse {
    pub fn is_possible(&self) -> bool {
        !matches!(self.action, Action::Impossible(_))
    }
}

/// Why a write with these inverses, or a part of it, cannot be undone.
pub(crate) fn lasting(inverses: &[Inverse]) -> Option<String> {
    inverses.iter().find_map(|inverse| match &inverse.action {
        Action::Impossible(why) => Some(why.clone()),
        _ => None,
    })
}

pub(crate) fn expected(entities: &dyn Entities, field: &str, value: &Value) -> Expected {
    Expected {
        field: field.to_owned(),
        fingerprint: fingerprint(entities, value),
    }
}

/// The same for a reference and the whole entity, for a list in any order, and for all empty values.
pub(crate) fn fingerprint(entities: &dyn Entities, value: &Value) -> String {
    hex::encode(&Sha256::digest(canonical(entities, value))[..8])
}

fn canonical(entities: &dyn Entities, value: &Value) -> String {
    let mut parts: Vec<_> = match value {
        _ if diff::is_blank(value) => return String::new(),
        Value::Array(items) => items.iter().map(|item| canonical(entities, item)).collect(),
        Value::Object(_) => {
            let reference = entities.reference_to(value);
            let members = reference.as_object().into_iter().flatten();
            let members =
                members.map(|(name, member)| (name.to_lowercase(), canonical(entities, member)));
            members
                .filter(|(_, text)| !text.is_empty())
                .map(|(name, text)| format!("{name}:{text}"))
                .collect()
        }
        other => return other.to_string(),
    };
    parts.sort_unstable();
    if parts.is_empty() {
        String::new()
    } else {
        format!("({})", parts.join(","))
    }
}
