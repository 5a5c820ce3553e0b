//! Creating, replacing and deleting one row, with the appliance's checks and an entry in the audit log.

use serde_json::{Map, Value, json};

use super::error::{ApiError, Outcome};
use super::request::Request;
use super::spec::Shape;
use super::{bin, phase, time};
use crate::store::{Store, items, merge};
use crate::tokens::guid;
use crate::wire::text;

/// Kept by the appliance, though the schemas do not call them read-only.
const DERIVED: [&str; 4] = ["Id", "Platform", "TaskProperties", "IdentityProvider"];

pub fn position(store: &Store, list: &str, id: &str) -> Outcome<usize> {
    let key = if list.ends_with("Settings") {
        "Name"
    } else {
        "Id"
    };
    let number = id.parse::<i64>().ok();
    // Rows are mostly in the order of their ids, and a plan looks up thousands.
    let sorted = store
        .rows(list)
        .binary_search_by_key(&number, |row| row[key].as_i64());
    if let (Some(_), Ok(position)) = (number, sorted) {
        return Ok(position);
    }
    let found = store.rows(list).iter().position(|row| match &row[key] {
        Value::String(own) => own.eq_ignore_ascii_case(id),
        own => number.is_some() && own.as_i64() == number,
    });
    found.ok_or_else(|| ApiError::not_found(list, id))
}

pub fn create(store: &mut Store, request: &Request, list: &str, body: Value) -> Outcome<Value> {
    let mut row = if list == "Backups" {
        json!({"Id": guid(), "CreatedOn": time::now(), "CreatedById": request.user["Id"], "Status": "Complete"})
    } else {
        let rows = store.rows(list).iter().chain(store.rows(&bin::name(list)));
        let last = rows.filter_map(|row| row["Id"].as_i64()).fold(0, i64::max);
        let id = last.saturating_add(1);
        let mut row = if list == "Users" {
            json!({"Id": id, "AdminRoles": []})
        } else {
            json!({"Id": id})
        };
        merge(&mut row, validated(request, body)?);
        merge(&mut row, json!({"Id": id, "CreatedDate": time::now()}));
        row
    };
    link(store, list, &mut row)?;
    require_unique_name(store, list, &row)?;
    store.edit(list, |rows| rows.push(row.clone()));
    audit(store, request, list, "Create", &Value::Null, &row);
    Ok(row)
}

/// Whatever the body leaves out is erased, unless the appliance derives it.
pub fn replace(
    store: &mut Store,
    request: &Request,
    list: &str,
    id: &str,
    body: Value,
) -> Outcome<Value> {
    let position = position(store, list, id)?;
    let old = store.rows(list)[position].clone();
    let body = validated(request, body)?;
    if !body["Id"].is_null() && body["Id"] != old["Id"] {
        return Err(ApiError::bad_request(
            60102,
            "The Id in the body does not match the Id in the path.",
        ));
    }
    let shape = request.operation.request_body().row();
    let mut row = old.clone();
    for (name, value) in row.as_object_mut().into_iter().flatten() {
        let is_writable = shape
            .property(name)
            .is_some_and(|(_, inner)| !inner.is_read_only());
        if is_writable && !DERIVED.contains(&name.as_str()) {
            *value = match &*value {
                Value::Bool(_) => json!(false),
                Value::Array(_) => json!([]),
                _ => Value::Null,
            };
        }
    }
    merge(&mut row, body);
    if let Some(id) = old.get("Id") {
        merge(&mut row, json!({"Id": id}));
    }
    link(store, list, &mut row)?;
    if row["Name"] != old["Name"] {
        require_unique_name(store, list, &row)?;
    }
    store.edit(list, |rows| rows[position] = row.clone());
    audit(store, request, list, "Update", &old, &row);
    Ok(row)
}

pub fn delete(store: &mut Store, request: &Request, list: &str, id: &str) -> Outcome<()> {
    let position = position(store, list, id)?;
    let call = request.call;
    let forced = call.params.is_true("forceDelete")
        || call.header("x-force-delete").eq_ignore_ascii_case("true");
    let reference = match list {
        "AssetAccounts" => Some("AccountId"),
        "Assets" => Some("AssetId"),
        _ => None,
    };
    if let Some(key) = reference.filter(|_| !forced)
        && let Some(open) = store
            .rows(phase::LIST)
            .iter()
            .find(|row| phase::is_open(row) && text(&row[key]) == id)
    {
        let (id, state) = (text(&open["Id"]), text(&open["State"]));
        let message = format!("This object is referenced by AccessRequest {id}  ({state}).");
        return Err(ApiError::bad_request(50104, message));
    }
    let old = store.edit(list, |rows| rows.remove(position));
    audit(store, request, list, "Delete", &old, &Value::Null);
    bin::put(store, list, old);
    Ok(())
}

/// The body as the operation's schema reads it.
pub fn validated(request: &Request, body: Value) -> Outcome<Value> {
    if !body.is_object() {
        return Err(ApiError::missing_body());
    }
    let shape = request.operation.request_body().row();
    let body = conform(shape, "", body)?;
    let mut required = items(&shape.node["required"])
        .iter()
        .filter_map(Value::as_str);
    match required.find(|&name| body[name].is_null() || body[name] == "") {
        Some(name) => Err(ApiError::invalid(
            name,
            format!("The {name} field is required."),
        )),
        None => Ok(body),
    }
}

/// Checks types, enums and lengths. Like the appliance, it drops an unknown property without a word.
fn conform(shape: Shape, path: &str, value: Value) -> Outcome<Value> {
    let choices = items(&shape.node["enum"]);
    match (shape.kind(), value) {
        (_, Value::Null) => Ok(Value::Null),
        (_, value) if !choices.is_empty() && !choices.contains(&value) => Err(ApiError::invalid(
            path,
            format!("The value is not a valid {}.", shape.name),
        )),
        ("array", Value::Array(values)) => values
            .into_iter()
            .map(|value| conform(shape.row(), path, value))
            .collect(),
        (_, Value::Object(object)) if shape.node["properties"].is_object() => {
            let mut known = Map::new();
            for (name, value) in object {
                if let Some((name, inner)) = shape.property(&name) {
                    let path = format!("{path}.{name}");
                    known.insert(
                        name.to_owned(),
                        conform(inner, path.trim_start_matches('.'), value)?,
                    );
                }
            }
            Ok(Value::Object(known))
        }
        ("string", Value::String(string)) => match shape.node["maxLength"].as_u64() {
            Some(most) if string.chars().count() as u64 > most => Err(ApiError::invalid(
                path,
                format!("The value is longer than {most} characters."),
            )),
            _ => Ok(Value::String(string)),
        },
        ("integer" | "number", value @ Value::Number(_))
        | ("boolean", value @ Value::Bool(_))
        | ("object", value @ Value::Object(_))
        | ("", value) => Ok(value),
        (kind, _) => Err(ApiError::invalid(
            path,
            format!("The value is not of type {kind}."),
        )),
    }
}

/// Fills in what a row shows of the rows it refers to.
pub fn link(store: &Store, list: &str, row: &mut Value) -> Outcome<()> {
    let referent = |list: &str, id: &Value, property: &str| {
        store.by_id(list, id).ok_or_else(|| {
            ApiError::invalid(property, format!("{list} has no entry with this Id."))
        })
    };
    let shown = match list {
        "AssetAccounts" => {
            let asset = referent("Assets", &row["Asset"]["Id"], "Asset.Id")?;
            let summary = pick(
                asset,
                &[
                    "Id",
                    "Name",
                    "NetworkAddress",
                    "AssetPartitionId",
                    "AssetPartitionName",
                ],
            );
            json!({"Asset": summary, "Platform": asset["Platform"]})
        }
        "Assets" => {
            let platform = referent("Platforms", &row["PlatformId"], "PlatformId")?;
            let partition_id = json!(row["AssetPartitionId"].as_i64().unwrap_or(-1));
            json!({
                "PlatformDisplayName": platform["DisplayName"],
                "Platform": pick(platform, &["Id", "PlatformType", "PlatformFamily", "DisplayName"]),
                "AssetPartitionName": referent("AssetPartitions", &partition_id, "AssetPartitionId")?["Name"],
                "AssetPartitionId": partition_id,
            })
        }
        _ => return Ok(()),
    };
    merge(row, shown);
    Ok(())
}

fn pick(row: &Value, names: &[&str]) -> Value {
    Value::Object(
        names
            .iter()
            .map(|&name| (name.to_owned(), row[name].clone()))
            .collect(),
    )
}

/// An account's name need only be unique on its asset.
pub fn require_unique_name(store: &Store, list: &str, row: &Value) -> Outcome<()> {
    let Some(name) = row["Name"].as_str() else {
        return Ok(());
    };
    if store
        .rows(list)
        .iter()
        .any(|other| other["Name"] == name && other["Asset"]["Id"] == row["Asset"]["Id"])
    {
        return Err(ApiError::bad_request(
            50002,
            format!("An entity with the name '{name}' already exists."),
        ));
    }
    Ok(())
}

fn audit(
    store: &mut Store,
    request: &Request,
    list: &str,
    operation: &str,
    old: &Value,
    new: &Value,
) {
    let subject = if new.is_null() { old } else { new };
    let kind = list
        .strip_suffix("ies")
        .map_or(list.trim_end_matches('s').to_owned(), |stem| {
            format!("{stem}y")
        });
    let snapshot = |row: &Value| (!row.is_null()).then(|| row.to_string());
    let entry = json!({
        "Id": guid(),
        "LogTime": time::now(),
        "UserId": request.user["Id"],
        "UserProperties": {"UserName": request.user["Name"], "UserDisplayName": request.user["DisplayName"]},
        "OperationType": operation,
        "EventName": format!("{kind}{operation}d"),
        "ObjectType": kind,
        "ObjectId": text(&subject["Id"]),
        "ObjectName": subject["Name"],
        "OldValue": snapshot(old),
        "NewValue": snapshot(new),
        "Changes": [],
    });
    store.edit("AuditLog/ObjectChanges", |rows| rows.push(entry));
}
