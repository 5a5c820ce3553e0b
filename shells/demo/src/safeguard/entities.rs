//! Operations on stored data: finds the object, list or row that a path names.

use serde_json::{Value, json};

use super::error::{ApiError, Outcome};
use super::request::Request;
use super::{bin, deleted, lists, query, sample, time, writes};
use crate::state::State;
use crate::store::{Store, merge};
use crate::wire::{Reply, text};

pub fn answer(state: &mut State, request: &Request) -> Outcome {
    let (store, method) = (&mut state.store, request.call.method.as_str());
    let whole = name_of(request, request.path);
    match (method, store.get(&whole)) {
        ("GET", Some(Value::Array(_))) => return query::stored_list(request, store, &whole),
        ("GET", Some(object)) => {
            return query::one(request, &current(object, state.behaviour.replica));
        }
        ("POST", Some(Value::Array(_))) => {
            let created = writes::create(store, request, &whole, request.call.json())?;
            return Ok(Reply::json(request.operation.success().0, &created));
        }
        _ => {}
    }
    match request.path {
        ["Deleted", list, rest @ ..] if bin::LISTS.contains(list) => {
            deleted::answer(store, request, list, rest)
        }
        ["Identities"] if method == "GET" => {
            let kinds = [("Users", "User"), ("UserGroups", "Group")];
            let principals = kinds.into_iter().flat_map(|(list, kind)| {
                store.rows(list).iter().map(move |row| {
                    let mut principal = json!({"DisplayName": row["Name"], "PrincipalKind": kind});
                    merge(&mut principal, row.clone());
                    principal
                })
            });
            view(request, principals)
        }
        ["PolicyAccounts"] if method == "GET" => {
            view(request, store.rows("AssetAccounts").iter().cloned())
        }
        ["PolicyAssets"] if method == "GET" => view(request, store.rows("Assets").iter().cloned()),
        ["AuditLog", log, rest @ ..] if method == "GET" && request.operation.ends_with_id() => {
            log_entries(store, request, log, rest)
        }
        [list, rest @ ..] => {
            let list = name_of(request, &[*list]);
            if store.has_list(&list) {
                within(store, request, &list, rest)
            } else {
                sample::answer(request)
            }
        }
        [] => sample::answer(request),
    }
}

/// Rows of other lists, cut down to the properties that this operation's schema has.
fn view(request: &Request, rows: impl Iterator<Item = Value>) -> Outcome {
    let shape = request.operation.success().1.row();
    let cut = |row: Value| {
        shape
            .properties()
            .map(|(name, _)| (name, row[name].clone()))
            .collect()
    };
    query::list(request, &rows.map(cut).collect::<Vec<Value>>())
}

/// `Settings` is the one path that two services share.
fn name_of(request: &Request, path: &[&str]) -> String {
    match (request.operation.service.name, path) {
        ("Appliance", ["Settings"]) => "Appliance/Settings".to_owned(),
        _ => path.join("/"),
    }
}

/// A status object, with the clock and the cluster role brought up to date.
fn current(object: &Value, replica: bool) -> Value {
    let mut object = object.clone();
    for (name, value) in [
        ("CurrentTime", json!(time::now())),
        ("IsPrimary", json!(!replica)),
        ("IsReplica", json!(replica)),
        ("IsClustered", json!(replica)),
        ("IsPolicyChangeAvailable", json!(!replica)),
    ] {
        if let Some(stored) = object.get_mut(name) {
            *stored = value;
        }
    }
    object
}

/// The parts of an audit log, whose path segments select by property.
fn log_entries(store: &Store, request: &Request, log: &str, wanted: &[&str]) -> Outcome {
    let keys: &[&str] = match log {
        "Logins" => &["LogId"],
        "Passwords" => &["Name"],
        "ObjectChanges" => &["ObjectType", "ObjectId", "Id"],
        _ => return sample::answer(request),
    };
    let is_wanted = |row: &&Value| {
        keys.iter()
            .zip(wanted)
            .all(|(&key, value)| text(&row[key]).eq_ignore_ascii_case(value))
    };
    let rows: Vec<Value> = store
        .rows(&format!("AuditLog/{log}"))
        .iter()
        .filter(is_wanted)
        .cloned()
        .collect();
    if request.operation.success().1.kind() == "array" {
        return query::list(request, &rows);
    }
    query::one(
        request,
        rows.first()
            .ok_or_else(|| ApiError::not_found(log, &wanted.join("/")))?,
    )
}

/// An operation below a stored list; `rest` follows the list's name.
fn within(store: &mut Store, request: &Request, list: &str, rest: &[&str]) -> Outcome {
    let method = request.call.method.as_str();
    let (id, rest) = match rest {
        [action @ ("BatchCreate" | "BatchUpdate" | "BatchDelete")] => {
            return batch(store, request, list, action);
        }
        [id, rest @ ..] if names_a_row(request) => (*id, rest),
        _ => return sample::answer(request),
    };
    let position = writes::position(store, list, id)?;
    let row = &store.rows(list)[position];
    match (method, rest) {
        ("GET", []) => query::one(request, row),
        ("PUT", []) => Ok(Reply::json(
            200,
            &writes::replace(store, request, list, id, request.call.json())?,
        )),
        ("DELETE", []) => writes::delete(store, request, list, id).map(|()| Reply::empty(204)),
        ("POST", [action @ ("Enable" | "Disable" | "Unlock")]) => {
            let flag = if *action == "Unlock" {
                "Locked"
            } else {
                "Disabled"
            };
            let row = store.edit(list, |rows| {
                merge(&mut rows[position], json!({flag: *action == "Disable"}));
                rows[position].clone()
            });
            let (status, shape) = request.operation.success();
            Ok(if shape.node.is_null() {
                Reply::empty(status)
            } else {
                Reply::json(status, &row)
            })
        }
        _ => lists::answer(store, request, list, position, rest),
    }
}

/// Whether the segment after the list's name is an id, and not a literal such as `Tags`.
pub fn names_a_row(request: &Request) -> bool {
    request
        .operation
        .template
        .split('/')
        .nth(3)
        .is_some_and(|part| part.starts_with('{'))
}

fn batch(store: &mut Store, request: &Request, list: &str, action: &str) -> Outcome {
    each(request, |item| match action {
        "BatchCreate" => Ok((201, writes::create(store, request, list, item.clone())?)),
        "BatchUpdate" => Ok((
            200,
            writes::replace(store, request, list, &text(&item["Id"]), item.clone())?,
        )),
        _ if item.is_i64() => {
            writes::delete(store, request, list, &text(item)).map(|()| (204, Value::Null))
        }
        _ => Err(ApiError::invalid("Id", "Each item must be an integer.")),
    })
}

/// Runs a batch. Items fail alone, and the reply is 200 however many do.
pub fn each(request: &Request, mut run: impl FnMut(&Value) -> Outcome<(u16, Value)>) -> Outcome {
    let body = request.call.json();
    let mut rows = Vec::new();
    for item in body.as_array().ok_or_else(ApiError::missing_body)? {
        let (status, response, error) = match run(item) {
            Ok((status, response)) => (status, response, Value::Null),
            Err(error) => (error.status, Value::Null, error.body()),
        };
        let reason = http::StatusCode::from_u16(status)
            .ok()
            .and_then(|status| status.canonical_reason());
        let mut row = if item.is_object() {
            json!({"Response": response})
        } else {
            json!({})
        };
        let verdict = json!({
            "StatusCode": reason.unwrap_or_default().replace(' ', ""),
            "StatusCodeNumber": status,
            "IsSuccess": error.is_null(),
            "Error": error,
            "Request": item,
        });
        merge(&mut row, verdict);
        rows.push(row);
    }
    Ok(Reply::json(200, &rows))
}
