//! How Safeguard stores, links and names its entities.

use sallyport_policy::{
    Bin, Carriage, Change, Effects, Entities, MASK, Method, Receipt, Refusal, Request, Review,
    Segment, Target, Unmasked, Upload, Write, WriteKind,
};
use serde_json::Value;

use crate::{
    checkout, files,
    mask::Masker,
    redirection, reversal, review,
    routes::{self, Row},
    write,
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

#[derive(Default)]
pub(crate) struct SafeguardEntities {
    pub runs_commands: bool,
}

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
        write::describe(target)
    }

    fn review(&self, target: &Target, kind: WriteKind, change: &Change) -> Option<Review> {
        let redirects = redirection::of_change(target, kind, change).filter(|_| self.runs_commands);
        redirects.or_else(|| review::review(target, kind, change).map(Review::ByDefault))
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

    fn carriage(
        &self,
        target: &Target,
        effects: Effects,
        file: &Upload,
    ) -> Result<Carriage, Refusal> {
        files::carriage(target, effects, file)
    }

    fn bin(&self, list: &str, id: i64) -> Option<Bin> {
        reversal::bin(list, id)
    }

    fn receipt<'a>(&self, reply: &'a Value) -> Receipt<'a> {
        reversal::receipt(reply)
    }

    fn reference_to(&self, item: &Value) -> Value {
        if member(item, "Id").is_none() {
            return item.clone();
        }
        let keys = ["Id", "ScopeItemType"].into_iter();
        keys.filter_map(|key| Some((key, member(item, key)?.clone())))
            .collect()
    }

    fn only(&self, list: Request, ids: &[i64]) -> Request {
        list.with_option("filter", among("Id", ids))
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

/// False where an action's name only happens to stand in the place of an id.
fn has_ids(row: &Row, path: &[String]) -> bool {
    let mut segments = row.operation().segments.into_iter().zip(path);
    segments
        .all(|(segment, given)| !matches!(segment, Segment::Number) || given.parse::<i64>().is_ok())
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
