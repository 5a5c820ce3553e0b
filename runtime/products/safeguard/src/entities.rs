//! How Safeguard stores, links and names its entities.

use sallyport_policy::{
    Change, Effects, Entities, MASK, Method, Part, Request, Segment, Target, Unmasked, Write,
    WriteKind, fold,
};
use serde_json::Value;

use crate::{
    checkout,
    mask::Masker,
    names::words,
    review,
    routes::{self, Row},
};

/// A property, or the last segment of a path, and the list in which its ids can be looked up.
const REFERENTS: [(&str, &str); 21] = [
    ("Members", "Identities"),
    ("ManagedBy", "Identities"),
    ("Reviewers", "Identities"),
    ("Approvers", "Identities"),
    ("Shares", "Identities"),
    ("SharedWithId", "Identities"),
    ("LinkedUsers", "Users"),
    ("EnrolledUsers", "Users"),
    ("Roles", "Roles"),
    ("RoleId", "Roles"),
    ("Policies", "AccessPolicies"),
    ("ReasonCodes", "ReasonCodes"),
    ("Assets", "Assets"),
    ("Asset", "Assets"),
    ("AssetId", "Assets"),
    ("AssetPartitionId", "AssetPartitions"),
    ("PlatformId", "Platforms"),
    ("Accounts", "AssetAccounts"),
    ("AccountId", "AssetAccounts"),
    ("DependentAccounts", "AssetAccounts"),
    ("LinkedPolicyAccounts", "PolicyAccounts"),
];

/// A policy's scope holds four kinds of item, each numbered apart.
const SCOPE_LISTS: [(&str, &str); 4] = [
    ("Asset", "PolicyAssets"),
    ("Account", "PolicyAccounts"),
    ("AssetGroup", "AssetGroups"),
    ("AccountGroup", "AccountGroups"),
];

pub(crate) struct SafeguardEntities;

impl Entities for SafeguardEntities {
    fn mask_body(&self, effects: Effects, body: &mut Value) -> Vec<String> {
        let mut masker = Masker::for_request();
        let is_bare = body.is_string() || body.is_number();
        if is_bare && effects.intersects(Effects::SECRET_BODY | Effects::SETS_SECRET) {
            masker.hide("", body);
        } else {
            masker.mask(body);
        }
        masker.secrets
    }

    fn secret_advice(&self) -> &'static str {
        "Give \"$ask\" in place of the value, and the person types it on a page. Or let the \
         appliance rotate it (POST /v4/AssetAccounts/{id}/ChangePassword or ChangeSshKey)"
    }

    fn describe(&self, target: &Target) -> Write {
        match routes::find(&target.api, target.method, target.path.segments()) {
            Some(row) => describe_known(row, target),
            None => describe_unknown(target),
        }
    }

    fn review(&self, target: &Target, kind: WriteKind, change: &Change) -> Option<&'static str> {
        review::review(target, kind, change)
    }

    fn carry_over(&self, mut entity: Value) -> Unmasked {
        // The API keeps a parameter's stored value when it is sent as null.
        let parameters = entity
            .get_mut("CustomScriptParameters")
            .and_then(Value::as_array_mut);
        for parameter in parameters.into_iter().flatten() {
            if let Some(value) = parameter.get_mut("Value").filter(|value| *value != "") {
                *value = Value::Null;
            }
        }
        let mut in_reply = Masker::for_reply(&[], &[]);
        in_reply.mask(&mut entity.clone());
        // Free text goes back as it came. A secret field may hold a placeholder, so it does not.
        let mut without_secret_fields = entity.clone();
        Masker::for_request().mask(&mut without_secret_fields);
        restore_free_text(&mut without_secret_fields, &entity);
        Unmasked {
            entity: without_secret_fields,
            secrets: in_reply.secrets,
        }
    }

    fn owner(&self, credential: &Target) -> Option<Request> {
        checkout::owner(credential)
    }

    fn withholds(&self, credential: &Target, owner: &Value) -> Option<String> {
        checkout::withholds(credential, owner)
    }

    fn how_to_check(&self, target: &Target, write: &Write) -> String {
        let path = target.path.segments();
        let is_readable = |path: &&[String]| {
            routes::find(&target.api, Method::Get, path)
                .is_some_and(|read| !read.effects.contains(Effects::REVEALS) && has_ids(read, path))
        };
        let nearest = (1..=path.len())
            .rev()
            .map(|length| &path[..length])
            .find(is_readable);
        match (nearest, write.kind) {
            (Some(read), WriteKind::Delete) if read == path => {
                format!("GET /v4{}, which then answers 404", target.path)
            }
            (Some(read), _) => format!("GET /v4/{}", read.join("/")),
            (None, _) => "GET /v4/AuditLog/ObjectChanges".into(),
        }
    }

    fn current_user(&self) -> Request {
        Request::get("Core", vec!["Me".into()]).with_option("fields", "Id,Name")
    }

    fn rows(&self, list: &str, ids: &[i64]) -> Request {
        let path = list.split('/').map(str::to_owned).collect();
        Request::get("Core", path)
            .with_option("filter", among("Id", ids))
            .with_option("limit", ids.len().to_string())
    }

    fn dependents(&self, list: &str, ids: &[i64]) -> Option<(&'static str, Request)> {
        let (noun, children, link, fields) = match list {
            "Assets" => (
                "accounts",
                "AssetAccounts",
                "Asset.Id",
                "Id,Name,Asset.Name",
            ),
            "Roles" => ("access policies", "AccessPolicies", "RoleId", "Id,Name"),
            _ => return None,
        };
        let request =
            Request::get("Core", vec![children.into()]).with_option("filter", among(link, ids));
        Some((
            noun,
            request
                .with_option("fields", fields)
                .with_option("limit", "100000"),
        ))
    }

    fn referent(&self, property: &str, value: &Value) -> Option<&'static str> {
        let (table, key) = match member(value, "ScopeItemType").and_then(Value::as_str) {
            Some(kind) => (SCOPE_LISTS.as_slice(), kind),
            None => (REFERENTS.as_slice(), property),
        };
        table
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, list)| *list)
    }

    fn id<'a>(&self, entity: &'a Value) -> Option<&'a Value> {
        if !entity.is_object() {
            return Some(entity).filter(|id| id.is_number() || id.is_string());
        }
        let own = member(entity, "Id").or_else(|| member(entity, "RequestId"));
        own.or_else(|| member(entity.get("Response")?, "Id"))
    }

    fn name(&self, entity: &Value) -> Option<String> {
        let text = |pointer: &str| {
            entity
                .pointer(pointer)?
                .as_str()
                .filter(|text| !text.is_empty())
        };
        let own = [
            "/Name",
            "/AccountName",
            "/AppName",
            "/DisplayName",
            "/Subject",
            "/Filename",
        ]
        .into_iter()
        .find_map(text)?;
        Some(match text("/Asset/Name").or_else(|| text("/AssetName")) {
            Some(asset) => format!("{own} on {asset}"),
            None => own.to_owned(),
        })
    }
}

fn describe_known(row: &'static Row, target: &Target) -> Write {
    let path = target.path.segments();
    let template: Vec<_> = row.segments().collect();
    let last = template[template.len() - 1];
    let last_literal = template
        .iter()
        .rfind(|part| !part.starts_with('{'))
        .copied()
        .unwrap_or_default();
    let is_readable = |path: &[String]| {
        routes::find(&target.api, Method::Get, path)
            .is_some_and(|read| !read.effects.contains(Effects::REVEALS))
    };
    // Only a list has rows below it, so a POST to one creates a row.
    let child = [path, &["0".to_owned()]].concat();
    let is_list = [Method::Put, Method::Delete]
        .iter()
        .any(|method| routes::find(&target.api, *method, &child).is_some());
    let is_whole_entity = !row.effects.contains(Effects::SETS_SECRET) && is_readable(path);

    // With the number of final segments that the verb stands for.
    let (kind, verb, verb_segments) = match (row.method, last) {
        (_, "{operation}") if fold(target.path.last()) == "add" => {
            (WriteKind::EditList(last_literal), "Add to".into(), 1)
        }
        (_, "{operation}") => (WriteKind::EditList(last_literal), "Remove from".into(), 1),
        (_, "BatchDelete") => (WriteKind::DeleteRows, "Delete".into(), 1),
        (_, "BatchUpdate") => (WriteKind::ReplaceRows, "Change".into(), 1),
        (_, "BatchCreate") => (WriteKind::Batch, "Create".into(), 1),
        (_, batch) if batch.starts_with("Batch") => (WriteKind::Batch, action(batch), 1),
        (Method::Delete, _) => (WriteKind::Delete, "Delete".into(), 0),
        (Method::Put, _) if row.has("list") => {
            (WriteKind::ReplaceList(last_literal), "Replace".into(), 0)
        }
        (Method::Put, _) if is_whole_entity => (WriteKind::Replace, "Change".into(), 0),
        (Method::Put, _) => (WriteKind::Other, "Set".into(), 0),
        _ if is_list || last.starts_with('{') => (WriteKind::Other, "Create in".into(), 0),
        _ => (WriteKind::Other, action(last), 1),
    };

    let mut parts: Vec<Part> = Vec::new();
    for (position, segment) in template[..template.len() - verb_segments]
        .iter()
        .enumerate()
    {
        let prefix = &path[..=position];
        if !segment.starts_with('{') {
            parts.push(Part {
                noun: words(segment).join(" "),
                path: None,
            });
        } else if let Some(list) = parts.pop_if(|part| part.path.is_none()) {
            parts.push(Part {
                noun: singular(&list.noun),
                path: Some(prefix.to_vec()),
            });
        } else {
            parts.push(Part {
                noun: "item".into(),
                path: Some(prefix.to_vec()),
            });
        }
    }
    parts.reverse();

    // An edit sends a whole entity back, so it also races with writes to the paths below that entity.
    let lock = match template.get(1) {
        Some(second) if second.starts_with('{') => Some(lock_key(&path[..2])),
        _ => (row.method == Method::Put).then(|| lock_key(path)),
    };
    let list = match kind {
        WriteKind::ReplaceRows | WriteKind::DeleteRows => row
            .template
            .trim_start_matches("/v4/")
            .rsplit_once('/')
            .map(|(list, _)| list),
        WriteKind::Delete if template.len() == 2 => Some(template[0]),
        _ => None,
    };
    Write {
        kind,
        verb,
        parts,
        list,
        lock,
    }
}

fn describe_unknown(target: &Target) -> Write {
    let kind = if target.method == Method::Put {
        WriteKind::Replace
    } else {
        WriteKind::Other
    };
    let parts = vec![Part {
        noun: format!("/v4{}", target.path),
        path: None,
    }];
    let lock = (kind == WriteKind::Replace).then(|| lock_key(target.path.segments()));
    Write {
        kind,
        verb: format!("Send {} to", target.method),
        parts,
        list: None,
        lock,
    }
}

/// False where an action's name only happens to stand in the place of an id.
fn has_ids(row: &Row, path: &[String]) -> bool {
    let mut segments = row.operation().segments.into_iter().zip(path);
    segments
        .all(|(segment, given)| !matches!(segment, Segment::Number) || given.parse::<i64>().is_ok())
}

/// `ChangePassword` as `Change password:`.
fn action(segment: &str) -> String {
    let mut verb = words(segment).join(" ") + ":";
    verb[..1].make_ascii_uppercase();
    verb
}

fn singular(plural: &str) -> String {
    match plural.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => plural.strip_suffix('s').unwrap_or(plural).to_owned(),
    }
}

/// The same for every spelling of a path, such as `Users/7` and `users/07`.
fn lock_key(path: &[String]) -> String {
    let canonical = |segment: &String| {
        segment
            .parse::<i64>()
            .map_or_else(|_| fold(segment), |id| id.to_string())
    };
    path.iter().map(canonical).collect::<Vec<_>>().join("/")
}

fn among(property: &str, ids: &[i64]) -> String {
    let ids: Vec<_> = ids.iter().map(i64::to_string).collect();
    format!("{property} in [{}]", ids.join(","))
}

fn member<'a>(entity: &'a Value, name: &str) -> Option<&'a Value> {
    entity
        .as_object()?
        .iter()
        .find(|(own, _)| own.eq_ignore_ascii_case(name))
        .map(|(_, value)| value)
}

/// Puts back each text that was masked for what it holds, such as a pasted key, and not for its name.
fn restore_free_text(masked: &mut Value, original: &Value) {
    let Value::Object(members) = masked else {
        return;
    };
    for (name, value) in members {
        let is_masked_text = value.as_str().is_some_and(|text| text.contains(MASK));
        if is_masked_text && !crate::names::is_secret_name(name) {
            value.clone_from(&original[name]);
        } else {
            restore_free_text(value, &original[name]);
        }
    }
}
