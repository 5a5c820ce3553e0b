//! Which of Safeguard's writes can be undone, and how its replies report a failure.

use sallyport_policy::{Bin, Method, Receipt, Reversal, Target, WriteKind, fold};
use serde_json::Value;

use crate::routes::{self, Row};

/// The lists that have a bin, with the properties that its rows lack.
const BINS: [(&str, &[&str]); 3] = [
    (
        "Assets",
        &["Tags", "ManagedBy", "SshHostKey", "RegisteredConnector"],
    ),
    (
        "AssetAccounts",
        &[
            "Tags",
            "ManagedBy",
            "AltLoginName",
            "PrivilegeGroupMembershipList",
        ],
    ),
    ("Users", &[]),
];
const NO_OPPOSITE: Reversal = Reversal::Impossible("the appliance has no opposite operation");

pub(crate) fn reversal(row: &Row, target: &Target, kind: WriteKind) -> Reversal {
    let path = target.path.segments();
    let above = &path[..path.len() - 1];
    let delete_from = |list: &[String]| {
        let child = [list, &["0".to_owned()]].concat();
        match routes::find(&target.api, Method::Delete, &child) {
            Some(_) => Reversal::Delete {
                list: list.to_vec(),
            },
            None => NO_OPPOSITE,
        }
    };
    let switch = |value, opposite| Reversal::Switch {
        field: "Disabled",
        value,
        opposite,
    };
    match (kind, fold(target.path.last()).as_str()) {
        (WriteKind::Replace | WriteKind::ReplaceRows | WriteKind::ReplaceList(_), _) => {
            Reversal::OldValues
        }
        (WriteKind::EditList(_), "add") => Reversal::Items {
            adds: true,
            opposite: "Remove",
        },
        (WriteKind::EditList(_), "remove") => Reversal::Items {
            adds: false,
            opposite: "Add",
        },
        (WriteKind::Delete | WriteKind::DeleteRows, _) if row.has("restorable") => {
            Reversal::Restore
        }
        (WriteKind::Delete | WriteKind::DeleteRows, _) => {
            Reversal::Impossible("the appliance has no Restore for it")
        }
        (WriteKind::Restore, _) => delete_from(&path[1..2]),
        (WriteKind::Batch, "batchcreate") => delete_from(above),
        (WriteKind::Other, "disable") => switch(true, "Enable"),
        (WriteKind::Other, "enable") => switch(false, "Disable"),
        (WriteKind::Other, _) if row.method == Method::Post => delete_from(path),
        (WriteKind::Other, _) => Reversal::Impossible("the earlier value cannot be read"),
        _ => NO_OPPOSITE,
    }
}

pub(crate) fn bin(list: &str, id: i64) -> Option<Bin> {
    let (list, lacks) = BINS
        .into_iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(list))?;
    let row = vec!["Deleted".to_owned(), list.to_owned(), id.to_string()];
    let restore = [row.as_slice(), &["Restore".to_owned()]].concat();
    Some(Bin {
        row,
        restore,
        lacks,
    })
}

/// A batch's items, and a task, fail under a status of 2xx.
pub(crate) fn receipt(reply: &Value) -> Receipt<'_> {
    let mut receipt = Receipt::default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for (item, number) in reply.as_array().into_iter().flatten().zip(1..) {
        match item["IsSuccess"].as_bool() {
            Some(false) => receipt.failures.push(format!(
                "Item {number} failed. {}",
                text(&item["Error"]["Message"])
            )),
            Some(true) => receipt.entities.extend(item.get("Response")),
            None => {}
        }
    }
    let task = &reply["RequestStatus"];
    match task["State"].as_str() {
        Some("Failure" | "Cancelled" | "Rejected") => receipt
            .failures
            .push(format!("The task failed. {}", text(&task["Message"]))),
        Some(state) => receipt.is_running = state != "Success" && task["PercentComplete"] != 100,
        None => receipt.entities.extend(reply.is_object().then_some(reply)),
    }
    receipt
}
