//! A small product for the tests of the policy and the gate: a directory of users, teams and notes.

use sallyport_policy::{
    Actor, Bin, Body, Carriage, Change, Effects, Entities, Guards, Login, LoginSecret, Logins,
    MASK, Method, Part, Product, Receipt, Refusal, Reply, Request, Reversal, Review, Route, Rule,
    Screened, Secret, Target, Unmasked, Upload, Wire, Write, WriteKind, describe_body,
};
use serde_json::{Value, json};

const API: &str = "Main";
const NO_OPPOSITE: Reversal = Reversal::Impossible("it has no opposite");

#[derive(Default)]
pub struct Directory {
    pub is_only_read: bool,
}

/// From a line such as `PUT Users/1?force=true`. A null body is none.
pub fn request(line: &str, body: Value) -> Request {
    let (method, target) = line.split_once(' ').unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let options = query.split('&').filter_map(|option| option.split_once('='));
    Request {
        method: method.parse().unwrap(),
        query: options
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        body: (!body.is_null()).then(|| body.to_string()),
        ..Request::get(API, path.split('/').map(str::to_owned).collect())
    }
}

fn get(target: &str) -> Request {
    request(&format!("GET {target}"), Value::Null)
}

fn segments(target: &Target) -> Vec<&str> {
    target.path.segments().iter().map(String::as_str).collect()
}

fn joined(ids: &[i64]) -> String {
    Vec::from_iter(ids.iter().map(i64::to_string)).join(",")
}

/// Masks every text under this name, and returns them.
fn mask(value: &mut Value, name: &str) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(|item| mask(item, name)).collect(),
        Value::Object(members) => members
            .iter_mut()
            .flat_map(|(own, member)| match member {
                Value::String(text) if own == name => vec![std::mem::replace(text, MASK.into())],
                other => mask(other, name),
            })
            .collect(),
        _ => Vec::new(),
    }
}

impl Product for Directory {
    fn wire(&self) -> Wire {
        Wire {
            token_header: "authorization",
            token_prefix: "Bearer ",
            max_reply_bytes: 1 << 20,
            max_message_bytes: 1 << 20,
        }
    }

    fn roots(&self) -> &'static [(&'static str, &'static str)] {
        &[("Other", "/other"), (API, "/api")]
    }

    fn classify(&self, _: Actor<'_>, target: &Target) -> Result<Route, Refusal> {
        let effects = match (target.method, &segments(target)[..]) {
            (_, ["Status"]) => Effects::READ | Effects::ANONYMOUS,
            (Method::Get, ["Logout"]) => Effects::READ | Effects::SIGNS_OUT,
            (_, ["Logout"]) => Effects::WRITE | Effects::SIGNS_OUT,
            (Method::Get, [.., "Password"]) => Effects::READ | Effects::REVEALS,
            (Method::Get, _) => Effects::READ,
            (_, ["Requests", _, "CheckOut" | "Regenerate"]) => Effects::REQUEST | Effects::REVEALS,
            (_, ["Requests", ..]) => Effects::REQUEST,
            (_, [.., "Password"]) => Effects::WRITE | Effects::SETS_SECRET | Effects::SECRET_BODY,
            (_, ["Files"]) => Effects::WRITE | Effects::UPLOAD,
            (Method::Delete, _) | (_, [_, "BatchDelete"]) => Effects::WRITE | Effects::DELETE,
            _ => Effects::WRITE,
        };
        let template = match segments(target)[..] {
            ["Unlisted"] => None,
            [.., "Unlock"] => Some("unlock"),
            _ => Some("listed"),
        };
        let mut route = Route {
            template,
            effects,
            cautions: Vec::new(),
        };
        match (target.method, &segments(target)[..]) {
            (Method::Delete, ["Notes", _]) => route.caution("A note is gone for good."),
            (_, [.., "Regenerate"]) => route.caution("This replaces the key."),
            _ => {}
        }
        Ok(route)
    }

    fn check(
        &self,
        _: Actor<'_>,
        _: &Route,
        target: &Target,
        _: Option<&Value>,
    ) -> Result<(), Refusal> {
        match target.path.last() {
            "Backup" => Err(Refusal::new(Rule::Never, "no tool gets a backup")),
            _ => Ok(()),
        }
    }

    fn offers(&self, tool: &str, _: &Guards) -> bool {
        tool == "tool"
    }

    fn screen(&self, route: &Route, reply: Reply<'_>) -> Screened {
        let mut text = String::from_utf8_lossy(&reply.bytes).into_owned();
        for secret in reply.sent_secrets {
            text = text.replace(secret, MASK);
        }
        let body = match serde_json::from_str::<Value>(&text) {
            _ if text.is_empty() => Body::Empty,
            _ if reply.succeeded() && route.effects.contains(Effects::REVEALS) => {
                Body::Secret(Secret::new(reply.bytes, None))
            }
            Ok(mut value) => {
                mask(&mut value, "Password");
                mask(&mut value, "Remark");
                Body::Json(value.to_string())
            }
            Err(_) => describe_body(reply.content_type, &reply.bytes),
        };
        Screened {
            body,
            masked: Vec::new(),
        }
    }

    fn entities(&self) -> Option<&dyn Entities> {
        (!self.is_only_read).then_some(self)
    }

    fn rejects_token(&self, body: &[u8]) -> bool {
        body == br#""expired""#
    }

    fn logins(&self) -> Option<&dyn Logins> {
        Some(self)
    }
}

impl Entities for Directory {
    fn mask_body(&self, effects: Effects, body: &mut Value) -> Vec<String> {
        match body {
            Value::String(text) if effects.contains(Effects::SECRET_BODY) => {
                vec![std::mem::replace(text, MASK.into())]
            }
            other => mask(other, "Password"),
        }
    }

    fn secret_advice(&self) -> &'static str {
        "Let the person type it"
    }

    fn describe(&self, target: &Target) -> Write {
        let path = segments(target);
        let list = ["Users", "Teams", "Notes"]
            .into_iter()
            .find(|list| *list == path[0]);
        let delete_from = |list: &str| Reversal::Delete {
            list: vec![list.into()],
        };
        let items = |adds, opposite| Reversal::Items { adds, opposite };
        let switch = |value, opposite| Reversal::Switch {
            field: "Disabled",
            value,
            opposite,
        };
        let (kind, verb, reversal) = match (target.method, &path[..]) {
            (Method::Delete, ["Notes", _]) => (WriteKind::Delete, "Delete", NO_OPPOSITE),
            (Method::Delete, _) => (WriteKind::Delete, "Delete", Reversal::Restore),
            (_, [_, "BatchDelete"]) => (WriteKind::DeleteRows, "Delete", Reversal::Restore),
            (_, [_, "BatchUpdate"]) => (WriteKind::ReplaceRows, "Change", Reversal::OldValues),
            (_, [list, "BatchCreate"]) => (WriteKind::Batch, "Create", delete_from(list)),
            (_, [_, list, _, "Restore"]) => (WriteKind::Restore, "Restore", delete_from(list)),
            (_, [.., "Members"]) => (
                WriteKind::ReplaceList("Members"),
                "Replace members of",
                Reversal::OldValues,
            ),
            (_, [.., "Add"]) => (
                WriteKind::EditList("Members"),
                "Add to",
                items(true, "Remove"),
            ),
            (_, [.., "Remove"]) => (
                WriteKind::EditList("Members"),
                "Remove from",
                items(false, "Add"),
            ),
            (_, [.., "Disable"]) => (WriteKind::Other, "Disable", switch(true, "Enable")),
            (_, [.., "Enable"]) => (WriteKind::Other, "Enable", switch(false, "Disable")),
            (_, [.., "Password"]) => (WriteKind::Other, "Set the password of", NO_OPPOSITE),
            (Method::Put, _) => (WriteKind::Replace, "Change", Reversal::OldValues),
            (_, [own]) if list.is_some() => (WriteKind::Other, "Create in", delete_from(own)),
            _ => (WriteKind::Other, "Act on", NO_OPPOSITE),
        };
        let entity = path
            .get(1)
            .filter(|id| id.parse::<i64>().is_ok())
            .map(|_| target.path.segments()[..2].to_vec());
        Write {
            kind,
            verb: verb.into(),
            lock: entity.as_ref().map(|path| path.join("/").to_lowercase()),
            parts: vec![Part {
                noun: path[0].to_lowercase(),
                path: entity,
            }],
            list: list.filter(|_| kind.is_batch() || kind == WriteKind::Delete),
            reversal,
        }
    }

    fn review(&self, _: &Target, _: WriteKind, change: &Change) -> Option<Review> {
        match change.field.as_str() {
            "Role" => Some(Review::ByDefault("This changes a role.")),
            "Address" => Some(Review::Always("This changes an address.")),
            _ => None,
        }
    }

    fn carry_over(&self, mut entity: Value) -> Unmasked {
        mask(&mut entity, "Password");
        Unmasked {
            secrets: mask(&mut entity.clone(), "Remark"),
            entity,
        }
    }

    fn owner(&self, credential: &Target) -> Option<Request> {
        let ["Requests", id, _] = segments(credential)[..] else {
            return None;
        };
        Some(get(&format!("Requests/{id}")))
    }

    fn withholds(&self, _: &Target, owner: &Value) -> Option<String> {
        (owner["State"] != "Open").then(|| "The request is not open.".into())
    }

    fn how_to_check(&self, target: &Target, _: &Write) -> String {
        format!("GET {}", target.path)
    }

    fn current_user(&self) -> Request {
        get("Me")
    }

    fn carriage(&self, target: &Target, _: Effects, file: &Upload) -> Result<Carriage, Refusal> {
        let text = String::from_utf8_lossy(&file.bytes).into_owned().into();
        Ok(match target.path.last() {
            "Files" => Carriage::Stream,
            "Certificates" => Carriage::Text {
                property: Some("Data"),
                text,
            },
            _ => Carriage::Text {
                property: None,
                text,
            },
        })
    }

    fn bin(&self, list: &str, id: i64) -> Option<Bin> {
        let row = format!("Deleted/{list}/{id}");
        (list != "Notes").then(|| Bin {
            row: get(&row).path,
            restore: get(&format!("{row}/Restore")).path,
            lacks: &["Tags"],
        })
    }

    fn receipt<'a>(&self, reply: &'a Value) -> Receipt<'a> {
        let items = reply
            .as_array()
            .map_or(std::slice::from_ref(reply), Vec::as_slice);
        Receipt {
            entities: items
                .iter()
                .filter(|item| item["Name"].is_string())
                .collect(),
            failures: items
                .iter()
                .filter_map(|item| Some(item["Failure"].as_str()?.to_owned()))
                .collect(),
            is_running: reply["IsRunning"] == true,
        }
    }

    fn reference_to(&self, item: &Value) -> Value {
        item.get("Id")
            .map_or_else(|| item.clone(), |id| json!({"Id": id}))
    }

    fn only(&self, list: Request, ids: &[i64]) -> Request {
        list.with_option("Id", joined(ids))
    }

    fn rows(&self, list: &str, ids: &[i64]) -> Request {
        self.only(get(list), ids)
    }

    fn dependents(&self, list: &str, ids: &[i64]) -> Option<(&'static str, Request)> {
        (list == "Teams").then(|| {
            (
                "users",
                get(&format!("Users?TeamId={}&fields=Name", joined(ids))),
            )
        })
    }

    fn referent(&self, property: &str, value: &Value) -> Option<&'static str> {
        match (value["Kind"].as_str(), property) {
            (Some("Team"), _) | (None, "TeamId" | "Team") => Some("Teams"),
            (Some("User"), _) | (None, "Members" | "Leads") => Some("Users"),
            _ => None,
        }
    }

    fn id<'a>(&self, entity: &'a Value) -> Option<&'a Value> {
        entity
            .get("Id")
            .or((entity.is_number() || entity.is_string()).then_some(entity))
    }

    fn name(&self, entity: &Value) -> Option<String> {
        entity["Name"].as_str().map(str::to_owned)
    }
}

impl Logins for Directory {
    fn login(&self, _: &Target, owner: &Value, user: i64) -> Result<Login, String> {
        if owner["UserId"] != user {
            return Err("the request is not yours".into());
        }
        let address = owner["Address"].as_str().map(str::to_owned);
        Ok(Login {
            account: "root".into(),
            asset: "db".into(),
            address,
            port: 22,
            host_key: None,
            is_by_key: false,
        })
    }

    fn port_request(&self, _: &Value) -> Option<Request> {
        Some(get("Settings"))
    }

    fn port(&self, reply: &Value) -> Option<u16> {
        reply["Port"].as_u64()?.try_into().ok()
    }

    fn login_secret(&self, secret: &Secret) -> Option<LoginSecret> {
        let (_, password) = secret.entries().pop()?.pop()?;
        Some(LoginSecret::Password(password.into()))
    }
}
