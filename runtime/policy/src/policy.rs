//! Judges one request: first what it is, then whether it may go.

use std::{collections::HashSet, ops::Deref, sync::Arc};

use serde_json::Value;
use zeroize::Zeroizing;

use crate::{
    ask::{self, ASK, Blank},
    effects::Effects,
    guards::Guards,
    path::CanonicalPath,
    product::{Actor, Product, Route},
    refusal::{Refusal, Rule},
    request::{Method, Request, Target},
    text::{MASK, fold},
    upload::{Attached, Carriage, Upload},
};

const MAX_QUERY_BYTES: usize = 16 << 10;
const MAX_BODY_BYTES: usize = 4 << 20;

pub struct Policy {
    pub product: Box<dyn Product>,
    pub guards: Guards,
}

/// A request that is understood, but not yet permitted. It has no `Debug`: it may hold a secret.
pub struct Inspected {
    /// An edit, which is asked for as a PATCH, has the target of the PUT that carries it out.
    pub target: Target,
    pub is_edit: bool,
    pub route: Route,
    pub body: Option<Value>,
    /// The body with its secrets masked.
    pub shown_body: Option<Value>,
    pub secrets: Zeroizing<Vec<String>>,
    /// What the person has yet to type. A request with any is never sent.
    pub blanks: Vec<Blank>,
    pub file: Option<Attached>,
}

/// A request that the guards and the product both accept. Only [`Policy`] makes one.
pub struct Admitted(Inspected);

impl Deref for Admitted {
    type Target = Inspected;

    fn deref(&self) -> &Inspected {
        &self.0
    }
}

impl Admitted {
    /// Puts what the person typed in the blanks, in their order. Nothing else of the request changes.
    pub fn fill_blanks<'a>(&mut self, typed: &mut impl Iterator<Item = &'a str>) {
        let Inspected {
            body: Some(body),
            blanks,
            secrets,
            ..
        } = &mut self.0
        else {
            return;
        };
        blanks.retain(|blank| {
            let Some(text) = typed.next() else {
                return true;
            };
            blank.fill(body, text);
            secrets.push(text.to_owned());
            false
        });
    }
}

impl Policy {
    pub fn admit(&self, actor: Actor<'_>, request: Request) -> Result<Admitted, Refusal> {
        let inspected = self.inspect(actor, request)?;
        self.permit(actor, &inspected)?;
        Ok(Admitted(inspected))
    }

    /// The request that tells who is signed in. Like sign-in itself, no rule applies to it.
    pub fn admit_current_user(&self) -> Option<Admitted> {
        let request = self.product.entities()?.current_user();
        self.inspect(Actor::Gate, request).ok().map(Admitted)
    }

    pub fn inspect(&self, actor: Actor<'_>, request: Request) -> Result<Inspected, Refusal> {
        check_size(&request)?;
        let Request {
            api,
            method,
            path,
            query,
            body,
            file,
        } = request;
        let body_text = body.map(Zeroizing::new);
        let is_edit = method == Method::Patch;
        let method = if is_edit { Method::Put } else { method };
        let target = Target {
            api,
            method,
            path: CanonicalPath::new(path)?,
            query,
        };
        let mut route = self.product.classify(actor, &target)?;

        let body = body_text
            .as_deref()
            .map(|text| parse_body(text))
            .transpose()?;
        let file = file
            .map(|upload| self.attach(upload, &target, route.effects, body.as_ref(), is_edit))
            .transpose()?;
        if file.is_some() {
            // The agent does not know what the file holds.
            route.effects.remove(Effects::SETS_SECRET);
        }
        let mut shown_body = body.clone();
        let mut secrets = match (self.product.entities(), &mut shown_body) {
            (Some(entities), Some(shown)) => entities.mask_body(route.effects, shown),
            _ => Vec::new(),
        };
        let blanks = match (&body, &shown_body) {
            (Some(body), Some(shown)) => ask::blanks(body, shown)?,
            _ => Vec::new(),
        };
        if !blanks.is_empty() {
            if !route.effects.changes() {
                let reason =
                    format!("\"{ASK}\" works only in a write, since the page gives you no reply");
                return Err(Refusal::new(Rule::Malformed, reason));
            }
            secrets.retain(|secret| !secret.trim().eq_ignore_ascii_case(ASK));
            route.effects.remove(Effects::SETS_SECRET);
        }
        if route.effects.contains(Effects::WRITE) && !secrets.is_empty() {
            route.effects |= Effects::SETS_SECRET;
        }
        Ok(Inspected {
            target,
            is_edit,
            route,
            body,
            shown_body,
            secrets: Zeroizing::new(secrets),
            blanks,
            file,
        })
    }

    pub fn permit(&self, actor: Actor<'_>, request: &Inspected) -> Result<(), Refusal> {
        let Inspected {
            target,
            route,
            body,
            ..
        } = request;
        let methods = if request.is_edit {
            &[Method::Patch, Method::Put]
        } else {
            std::slice::from_ref(&target.method)
        };
        let permitted = self
            .guards
            .permit(methods, target.path.segments(), route.effects);
        permitted.map_err(|refusal| self.with_advice(refusal))?;
        if route.effects.contains(Effects::UPLOAD) && request.file.is_none() {
            let reason =
                "this operation takes a file, and none was given. Name one with `bodyFile`";
            return Err(Refusal::new(Rule::NeedsFile, reason));
        }
        self.product.check(actor, route, target, body.as_ref())
    }

    /// Whether a tool exists and can do its job.
    pub fn offers(&self, tool: &str) -> bool {
        self.product.offers(tool, &self.guards)
    }

    /// Empty for an API that the product does not have, to which no request is admitted.
    pub fn root(&self, api: &str) -> &'static str {
        let known = self.product.roots().iter().find(|(name, _)| *name == api);
        known.map_or("", |(_, root)| root)
    }

    fn attach(
        &self,
        upload: Arc<Upload>,
        target: &Target,
        effects: Effects,
        body: Option<&Value>,
        is_edit: bool,
    ) -> Result<Attached, Refusal> {
        let malformed = |reason: &str| Refusal::new(Rule::Malformed, reason);
        let entities = self.product.entities().filter(|_| !is_edit);
        let entities =
            entities.ok_or_else(|| malformed("a file goes only with a POST or a PUT"))?;
        let carriage = entities.carriage(target, effects, &upload)?;
        match (&carriage, body) {
            (_, None) => {}
            (
                Carriage::Text {
                    property: Some(property),
                    ..
                },
                Some(Value::Object(members)),
            ) => {
                if members.keys().any(|name| fold(name) == fold(property)) {
                    return Err(malformed(&format!(
                        "the file goes in {property}. Leave that out of the body"
                    )));
                }
            }
            _ => return Err(malformed("the file is the whole body. Leave `body` out")),
        }
        Ok(Attached { upload, carriage })
    }

    fn with_advice(&self, mut refusal: Refusal) -> Refusal {
        if let (Rule::SetsSecret, Some(entities)) = (refusal.rule, self.product.entities()) {
            refusal.reason = format!("{}. {}", refusal.reason, entities.secret_advice());
        }
        refusal
    }
}

fn check_size(request: &Request) -> Result<(), Refusal> {
    let query_bytes: usize = request
        .query
        .iter()
        .map(|(name, value)| name.len() + value.len() + 2)
        .sum();
    let body_bytes = request.body.as_ref().map_or(0, String::len);
    if query_bytes > MAX_QUERY_BYTES || body_bytes > MAX_BODY_BYTES {
        let reason = "the query is over 16 KiB or the body over 4 MiB. Split the request";
        return Err(Refusal::new(Rule::Malformed, reason));
    }
    Ok(())
}

/// What is sent is written anew from this value, so a repeated key cannot carry a second one.
fn parse_body(text: &str) -> Result<Value, Refusal> {
    let not_json = |_| {
        Refusal::new(
            Rule::Malformed,
            "the body is not JSON, or is nested more than 128 deep",
        )
    };
    let body = serde_json::from_str(text).map_err(not_json)?;
    check_value(&body)?;
    Ok(body)
}

fn check_value(value: &Value) -> Result<(), Refusal> {
    match value {
        Value::String(text) if text.contains(MASK) => {
            let reason = format!(
                "the body holds \"{MASK}\", which would overwrite the real value. \
                 Use PATCH, and name only what should change"
            );
            Err(Refusal::new(Rule::MaskInBody, reason))
        }
        Value::Array(items) => items.iter().try_for_each(check_value),
        Value::Object(members) => {
            // The appliance ignores case, and might take the value that we did not judge.
            let names: HashSet<_> = members.keys().map(|name| fold(name)).collect();
            if names.len() < members.len() {
                let reason = "the body names one property twice, in different case. Keep one";
                return Err(Refusal::new(Rule::Malformed, reason));
            }
            members.values().try_for_each(check_value)
        }
        _ => Ok(()),
    }
}
