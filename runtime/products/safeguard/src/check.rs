//! Requests that the guards would permit, but that are still not sent.

use sallyport_policy::{ASK, Actor, Effects, Method, Refusal, Route, Rule, Target};
use serde_json::{Value, json};

use crate::{
    names::also_masked,
    probe,
    routes::option_name,
    scope::{RETRIEVE_CREDENTIAL, RUN},
};

const MAX_NAME_BYTES: usize = 256;
const KEY_FORMATS: [&str; 3] = ["OpenSsh", "Ssh2", "Putty"];

/// A link can be forged, so a request for a credential holds only what the tool itself would send.
pub(crate) fn credential_request(
    actor: Actor<'_>,
    route: &Route,
    target: &Target,
    body: Option<&Value>,
) -> Result<(), Refusal> {
    if !matches!(actor, Actor::Tool(RETRIEVE_CREDENTIAL | RUN)) {
        let reason = format!("this route returns a secret; use {RETRIEVE_CREDENTIAL}");
        return Err(Refusal::new(Rule::SecretRoute, reason));
    }
    let template = route.template.unwrap_or_default();
    let is_get = target.method == Method::Get;
    let is_history = is_get
        && ["Passwords", "PasswordHistory", "SshKeys", "ClientSecrets"]
            .iter()
            .any(|end| template.ends_with(end));
    let is_time = |text: &str| {
        text.len() <= 24
            && text
                .bytes()
                .all(|byte| byte.is_ascii_digit() || b"-:TZ".contains(&byte))
    };
    let is_expected_option = |(name, value): &(String, String)| match name.as_str() {
        "startDate" | "endDate" => is_history && is_time(value),
        "keyFormat" => template.contains("SshKey") && KEY_FORMATS.contains(&value.as_str()),
        _ => false,
    };
    let is_expected_body = |body: &Value| {
        let is_default_rule =
            template.ends_with("/GeneratePassword") && *body == json!({"Name": "Default"});
        let is_session = template.ends_with("/InitializeSession")
            && body
                .as_object()
                .is_some_and(|members| members.iter().all(is_session_option));
        !is_get && (*body == json!({}) || is_default_rule || is_session)
    };
    if target.query.iter().all(is_expected_option) && body.is_none_or(is_expected_body) {
        return Ok(());
    }
    let reason = format!("it holds an option or a body that {RETRIEVE_CREDENTIAL} never sends");
    Err(Refusal::new(Rule::Malformed, reason))
}

fn is_session_option((name, value): (&String, &Value)) -> bool {
    match name.as_str() {
        "UseSra" => *value == true,
        "SessionAccessAccountName" | "SessionAccessAccountDomainName" => value
            .as_str()
            .is_some_and(|text| text.len() <= MAX_NAME_BYTES),
        "SessionAccessAccountPassword" => *value == ASK,
        _ => false,
    }
}

/// Query options could be used to guess a masked value piece by piece.
pub(crate) fn no_probe(route: &Route, target: &Target) -> Result<(), Refusal> {
    for (name, value) in &target.query {
        let reason = match option_name(name).as_str() {
            "q" if route.effects.contains(Effects::HOLDS_SECRET) => Some(
                "`q` also searches the secret fields that this route may hold. Use `filter` on a named property".to_owned(),
            ),
            "filter" | "orderby" => probe::secret_in(value, also_masked(route.template)).map(|property| {
                format!("filtering or sorting on `{property}` could reveal a masked secret. Use other properties")
            }),
            _ => None,
        };
        if let Some(reason) = reason {
            return Err(Refusal::new(Rule::SecretProbe, reason));
        }
    }
    Ok(())
}
