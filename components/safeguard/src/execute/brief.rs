//! A write answers with the id, the name and what changed. The appliance repeats the whole entity.

use sallyport_guest::Method;
use serde_json::{Map, Value, json};

use super::{body, call::Call, envelope::Reply, query, route::Route};

const NAMES: [&str; 7] = [
    "Id",
    "Name",
    "DisplayName",
    "AccountName",
    "AppName",
    "Subject",
    "Thumbprint",
];
/// Actions whose reply is the entity, with the flag that each sets.
const ACTIONS: [(&str, &str); 4] = [
    ("Disable", "Disabled"),
    ("Enable", "Disabled"),
    ("Unlock", "Locked"),
    ("Restore", "Id"),
];

/// What `fields` asks of a write's reply.
pub enum Wanted {
    Brief,
    Fields(Vec<String>),
    Whole,
}

/// Takes `fields` out of the query of a write that has no such option, and answers it here.
pub fn wanted(call: &mut Call, route: &Route) -> Wanted {
    let fields = query::get(&call.query, "fields").filter(|_| !call.is_read());
    let Some(fields) = fields.map(|fields| fields.trim().to_owned()) else {
        return Wanted::Brief;
    };
    if fields != "*" && route.takes("fields") == Some(true) {
        return Wanted::Whole;
    }
    call.query
        .retain(|(name, _)| !name.eq_ignore_ascii_case("fields"));
    if fields == "*" || fields.starts_with('-') {
        return Wanted::Whole;
    }
    Wanted::Fields(
        fields
            .split(',')
            .map(|field| field.trim().to_owned())
            .collect(),
    )
}

/// Leaves alone a reply that is itself the purpose of the call, such as a task or a test's result.
pub fn shorten(call: &Call, route: &Route, wanted: &Wanted, reply: &mut Reply) {
    let mut fields = match wanted {
        Wanted::Whole => return,
        Wanted::Brief => Vec::new(),
        Wanted::Fields(fields) => fields.clone(),
    };
    let Ok(data) = serde_json::from_str::<Value>(&reply.data) else {
        return;
    };
    let last = call.last_segment();
    let flag = ACTIONS
        .iter()
        .find(|(action, _)| action.eq_ignore_ascii_case(last))
        .map(|(_, flag)| *flag);
    fields.extend(flag.map(str::to_owned));
    let is_create = call.method == Method::Post
        && (route.methods.contains(&Method::Get) || call.path.len() == 1);
    let has_key = data["Id"].is_number() || data["Thumbprint"].is_string();
    let is_entity = has_key && (call.method != Method::Post || is_create || flag.is_some());
    let edits_list = ["Add", "Remove"]
        .iter()
        .any(|action| action.eq_ignore_ascii_case(last));
    let short = match &data {
        Value::Array(items) if reply.meta.batch.is_some() => {
            items.iter().map(|item| batch_item(item, &fields)).collect()
        }
        Value::Array(items) if edits_list => edited_list(call, items, &fields),
        Value::Array(items)
            if call.method == Method::Put && items.iter().all(|item| item["Id"].is_number()) =>
        {
            items.iter().map(|item| brief(item, &fields)).collect()
        }
        // A signing request is made for the text in its reply.
        Value::Object(members) if is_entity && !members.contains_key("Base64RequestData") => {
            brief(&data, &fields)
        }
        _ => return,
    };
    reply.data = short.to_string();
    reply.page = None;
}

fn brief(entity: &Value, fields: &[String]) -> Value {
    let has_name = entity["Name"].is_string();
    let names = NAMES
        .into_iter()
        .take(if has_name { 2 } else { NAMES.len() });
    let mut kept: Map<_, _> = names
        .filter_map(|name| {
            Some((
                name.to_owned(),
                entity.get(name).filter(|value| !value.is_null())?.clone(),
            ))
        })
        .collect();
    for field in fields {
        let outermost = field.split('.').next().unwrap_or_default();
        let own = entity
            .as_object()
            .into_iter()
            .flatten()
            .find(|(name, _)| name.eq_ignore_ascii_case(outermost));
        kept.extend(own.map(|(name, value)| (name.clone(), value.clone())));
    }
    if kept.is_empty() {
        entity.clone()
    } else {
        kept.into()
    }
}

/// `meta.batch` has the causes of the failures.
fn batch_item(item: &Value, fields: &[String]) -> Value {
    let mut short = json!({"IsSuccess": item["IsSuccess"]});
    match &item["Response"] {
        task if task["RequestStatus"].is_object() => return item.clone(),
        entity @ Value::Object(_) => short["Response"] = brief(entity, fields),
        _ => short["Request"] = brief(&item["Request"], &[]),
    }
    short
}

/// The appliance answers with the whole list. Of that, only the items that the body named are news.
fn edited_list(call: &Call, items: &[Value], fields: &[String]) -> Value {
    let given = call.parsed_body();
    let as_stored = |item: &Value| {
        let key = ["Id", "Name"]
            .into_iter()
            .find_map(|key| Some((key, body::at(item, key)?)));
        let stored = key.and_then(|(key, value)| items.iter().find(|own| own[key] == *value));
        brief(stored.unwrap_or(item), fields)
    };
    let named: Value = given
        .as_array()
        .into_iter()
        .flatten()
        .map(as_stored)
        .collect();
    let label = if call.last_segment().eq_ignore_ascii_case("Add") {
        "Added"
    } else {
        "Removed"
    };
    json!({label: named, "Total": items.len()})
}
