//! The outer door: judges one request, and makes the only value that a sender accepts.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use zeroize::Zeroizing;

use crate::{
    Access, CanonicalPath, Confirm, Credentials, Effect, Effects, Guards, MASK, Method, Route, Screen, Service,
    mask::Masker,
    probe, routes,
    scope::{self, EXECUTE, Scope},
};

const MAX_QUERY_BYTES: usize = 16 << 10;
const MAX_BODY_BYTES: usize = 4 << 20;

/// A request in a component's words, not yet judged.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub service: Service,
    pub method: Method,
    pub path: Vec<String>,
    pub query: Vec<(String, String)>,
    pub body: Option<String>,
}

/// Why nothing was sent. The text names the rule and the way forward.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum Refusal {
    #[error("the path is not usable: {0}. Give a plain path such as /v4/Users/7")]
    Path(&'static str),
    #[error("this route is not among those that this tool may call")]
    Scope,
    #[error("this route returns a secret; use Safeguard_RetrieveCredential")]
    SecretRoute,
    #[error(
        "this route hands out a sign-in token, an authenticator enrolment or a copy of the appliance's data, \
         which no tool may fetch. A person can do it in the appliance's web client"
    )]
    Never,
    #[error("the operator's policy file denies it ({0})")]
    Denied(String),
    #[error(
        "SALLYPORT_ACCESS={0} does not permit it. An operator can change that setting, \
         or add an allow rule to SALLYPORT_POLICY_FILE"
    )]
    Access(Access),
    #[error("SALLYPORT_CREDENTIALS=off: no credential is released here. A person can use the appliance's web client")]
    CredentialsOff,
    #[error(
        "it sets a secret, which the agent would then know, and SALLYPORT_CREDENTIALS={0} forbids that. Let the \
         appliance rotate it (POST /v4/AssetAccounts/{{id}}/ChangePassword or ChangeSshKey), leave the secret \
         field out, or have an operator add an allow rule to SALLYPORT_POLICY_FILE"
    )]
    SetsSecret(Credentials),
    #[error("filtering or sorting on `{0}` could reveal a masked secret. Use other properties")]
    Probe(String),
    #[error("`q` also searches the secret fields that this route may hold. Use `filter` on a named property")]
    ProbeBySearch,
    #[error(
        "the body holds \"{MASK}\", which would overwrite the real secret. Give that field its new value, \
         or make the change in the appliance's web client"
    )]
    MaskInBody,
    #[error("the body is not JSON, or is nested more than 128 deep")]
    Body,
    #[error("the query is over 16 KiB or the body over 4 MiB. Split the request")]
    TooLarge,
}

impl Refusal {
    /// A fixed word for audit lines and metrics.
    pub fn rule(&self) -> &'static str {
        match self {
            Self::Path(_) => "path",
            Self::Scope => "tool-scope",
            Self::SecretRoute => "secret-route",
            Self::Never => "never",
            Self::Denied(_) => "policy-file",
            Self::Access(_) => "access",
            Self::CredentialsOff => "credentials-off",
            Self::SetsSecret(_) => "sets-secret",
            Self::Probe(_) | Self::ProbeBySearch => "secret-probe",
            Self::MaskInBody => "mask-in-body",
            Self::Body | Self::TooLarge => "malformed",
        }
    }

    /// The sentence that a tool's caller reads.
    pub fn explain(&self) -> String {
        format!("Refused by rule `{}`; nothing was sent: {self}.", self.rule())
    }
}

pub enum Decision {
    Send(Admitted),
    Confirm(Unconfirmed),
    Link(Deferred),
}

/// A request that the policy accepted. Private fields and no `Clone`: only the policy makes one.
pub struct Admitted {
    method: Method,
    path: CanonicalPath,
    query: Vec<(String, String)>,
    body: Option<Zeroizing<String>>,
    shown_body: Option<String>,
    screen: Screen,
}

/// A request that may go once a person agrees.
pub struct Unconfirmed(Admitted);

/// A request for a credential that only the reveal page may send.
pub struct Deferred(Admitted);

pub enum Policy {
    Safeguard(Guards),
    /// With the names of the enabled tools.
    SafeLine(Vec<String>),
}

impl Policy {
    pub fn admit(&self, tool: &str, request: Request) -> Result<Decision, Refusal> {
        let query_bytes: usize = request.query.iter().map(|(name, value)| name.len() + value.len() + 2).sum();
        if query_bytes > MAX_QUERY_BYTES || request.body.as_ref().is_some_and(|body| body.len() > MAX_BODY_BYTES) {
            return Err(Refusal::TooLarge);
        }
        match (self, request.service) {
            (Self::SafeLine(_), Service::SafeLine) if self.offers(tool) => admit_safeline(tool, request),
            (Self::SafeLine(_), _) | (_, Service::SafeLine) => Err(Refusal::Scope),
            (Self::Safeguard(guards), _) => guards.admit(tool, request),
        }
    }

    /// What `Safeguard_Execute` would be told, with the body as it may be shown.
    pub fn rehearse(&self, request: Request) -> (Result<Decision, Refusal>, Option<String>) {
        let shown = CanonicalPath::new(request.path.clone()).ok().and_then(|path| {
            let (_, effects) = classify(request.service, request.method, &path);
            Some(inspect(request.body.as_deref()?, effects).ok()?.shown)
        });
        (self.admit(EXECUTE, request), shown)
    }

    /// Whether a tool exists and can do its job under this policy.
    pub fn offers(&self, tool: &str) -> bool {
        match self {
            Self::SafeLine(enabled) => enabled.iter().any(|name| name == tool),
            Self::Safeguard(guards) => match Scope::of(tool) {
                None => false,
                Some(Scope::Routes([]) | Scope::AllButSecretRoutes) => true,
                Some(Scope::Routes([main, ..])) => {
                    routes().iter().any(|route| (route.method, route.template) == *main && guards.may_permit(route))
                }
                Some(Scope::SecretRoutes) => {
                    routes().iter().any(|route| route.effects.has(Effect::Reveals) && guards.may_permit(route))
                }
            },
        }
    }
}

impl Guards {
    /// Whether no request can change anything.
    pub fn is_read_only(&self) -> bool {
        self.access == Access::ReadOnly && !self.rules.has_allow_rule()
    }

    fn admit(&self, tool: &str, request: Request) -> Result<Decision, Refusal> {
        let Request { service, method, path, query, body } = request;
        let path = CanonicalPath::new(path)?;
        let (route, mut effects) = classify(service, method, &path);
        let template = route.map(|route| route.template);
        if effects.has(Effect::Never) {
            return Err(Refusal::Never);
        }
        let in_scope = Scope::of(tool).is_some_and(|scope| scope.includes(route));
        let is_redirected = tool == EXECUTE && effects.has(Effect::Reveals);
        if !in_scope && !is_redirected {
            return Err(Refusal::Scope);
        }
        let body = body.map(|body| inspect(&body, effects)).transpose()?;
        if effects.has(Effect::Write) && body.as_ref().is_some_and(|body| !body.secrets.is_empty()) {
            effects = effects.with(Effect::SetsSecret);
        }
        self.permit(method, path.segments(), effects)?;
        if !in_scope {
            return Err(Refusal::SecretRoute);
        }
        refuse_probes(&query, effects, template)?;

        let (body, shown_body, sent) = match body {
            Some(Inspected { canonical, shown, secrets }) => (Some(canonical), Some(shown), secrets),
            None => (None, None, Zeroizing::default()),
        };
        let screen = Screen { service, effects, template, sent };
        let admitted = Admitted { method, path, query, body, shown_body, screen };
        Ok(if effects.has(Effect::Reveals) && self.credentials == Credentials::Link {
            Decision::Link(Deferred(admitted))
        } else if self.confirm.covers(effects) {
            Decision::Confirm(Unconfirmed(admitted))
        } else {
            Decision::Send(admitted)
        })
    }

    fn permit(&self, method: Method, path: &[String], effects: Effects) -> Result<(), Refusal> {
        let reveals = effects.has(Effect::Reveals);
        if let Some(rule) = self.rules.denying(method, path) {
            Err(Refusal::Denied(rule.to_string()))
        } else if reveals && self.credentials == Credentials::Off {
            Err(Refusal::CredentialsOff)
        } else if self.rules.allow(method, path, reveals) {
            Ok(())
        } else if !self.access.permits(effects) {
            Err(Refusal::Access(self.access))
        } else if effects.has(Effect::SetsSecret) && self.credentials != Credentials::Inline {
            Err(Refusal::SetsSecret(self.credentials))
        } else {
            Ok(())
        }
    }

    /// Whether the route is open for at least some ids.
    fn may_permit(&self, route: &Route) -> bool {
        let path: Vec<_> = route.segments().map(str::to_owned).collect();
        !route.effects.has(Effect::Never)
            && match self.permit(route.method, &path, route.effects) {
                Err(Refusal::Access(_)) => self.rules.may_allow(route, route.effects.has(Effect::Reveals)),
                verdict => verdict.is_ok(),
            }
    }
}

fn classify(service: Service, method: Method, path: &CanonicalPath) -> (Option<&'static Route>, Effects) {
    let route = routes::find(service, method, path);
    (route, route.map_or_else(|| Effects::cautious(method, path), |route| route.effects_at(path)))
}

fn admit_safeline(tool: &str, request: Request) -> Result<Decision, Refusal> {
    let path = CanonicalPath::new(request.path)?;
    let template = scope::safeline_route(tool, &path);
    if template.is_none() || request.method != Method::Get || request.body.is_some() {
        return Err(Refusal::Scope);
    }
    let effects = Effects::of([Effect::Read]);
    let screen = Screen { service: Service::SafeLine, effects, template, sent: Zeroizing::default() };
    Ok(Decision::Send(Admitted {
        method: Method::Get,
        path,
        query: request.query,
        body: None,
        shown_body: None,
        screen,
    }))
}

fn refuse_probes(query: &[(String, String)], effects: Effects, template: Option<&str>) -> Result<(), Refusal> {
    for (name, value) in query {
        // The appliance's binder ignores case, and may ignore decoration such as `filter[0]`.
        let name: String = routes::fold(name).filter(char::is_ascii_alphabetic).collect();
        if name == "q" && (effects.has(Effect::HoldsSecret) || effects.has(Effect::Reveals)) {
            return Err(Refusal::ProbeBySearch);
        }
        if matches!(name.as_str(), "filter" | "orderby")
            && let Some(property) = probe::secret_in(value, Screen::also_masked(template))
        {
            return Err(Refusal::Probe(property));
        }
    }
    Ok(())
}

struct Inspected {
    /// Written anew from what was judged, so a repeated key cannot smuggle a second value.
    canonical: Zeroizing<String>,
    shown: String,
    secrets: Zeroizing<Vec<String>>,
}

fn inspect(body: &str, effects: Effects) -> Result<Inspected, Refusal> {
    let mut value: Value = serde_json::from_str(body).map_err(|_| Refusal::Body)?;
    let canonical = Zeroizing::new(value.to_string());
    if canonical.contains(MASK) {
        return Err(Refusal::MaskInBody);
    }
    let mut masker = Masker::default();
    if value.is_string() && (effects.has(Effect::SecretBody) || effects.has(Effect::SetsSecret)) {
        masker.hide("", &mut value);
    } else {
        masker.mask(&mut value);
    }
    Ok(Inspected { canonical, shown: value.to_string(), secrets: Zeroizing::new(masker.values) })
}

impl Admitted {
    pub fn method(&self) -> Method {
        self.method
    }

    pub fn path(&self) -> &CanonicalPath {
        &self.path
    }

    /// The path and query to put on the wire.
    pub fn target(&self) -> String {
        self.path.target(self.screen.service, &self.query)
    }

    pub fn body(&self) -> Option<&str> {
        self.body.as_deref().map(String::as_str)
    }

    pub fn effects(&self) -> Effects {
        self.screen.effects
    }

    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    /// Whether it can change anything, an access request included.
    pub fn changes(&self) -> bool {
        !self.effects().has(Effect::Read)
    }

    /// Whether the table of routes has it.
    pub fn is_known_route(&self) -> bool {
        self.screen.template.is_some()
    }

    /// Whether this request revokes the token that it carries.
    pub fn signs_out(&self) -> bool {
        self.screen.template == Some("/v4/Token/Logout")
    }

    /// For a person to read: method, path, query and body, secrets masked.
    pub fn summary(&self) -> String {
        let mut summary = format!("{} /v4{}", self.method.as_str(), self.path);
        for (position, (name, value)) in self.query.iter().enumerate() {
            let separator = if position == 0 { '?' } else { '&' };
            summary.push_str(&format!("{separator}{}={}", name.escape_debug(), value.escape_debug()));
        }
        summary.extend(self.shown_body.iter().flat_map(|body| ["\n", body]));
        summary
    }
}

impl Unconfirmed {
    pub fn request(&self) -> &Admitted {
        &self.0
    }

    /// Call only with a person's yes to this very request.
    pub fn confirmed(self) -> Admitted {
        self.0
    }

    /// What the caller reads when no person agreed; `why` completes "this request needs a person's yes, but".
    pub fn refusal(why: &str, setting: Confirm) -> String {
        format!(
            "Refused by rule `confirmation`; nothing was sent: with SALLYPORT_CONFIRM={setting} this request needs \
             a person's yes, but {why}. A person can do it in the appliance's web client, or an operator can lower \
             SALLYPORT_CONFIRM (`none` never asks)."
        )
    }
}

impl Deferred {
    pub fn request(&self) -> &Admitted {
        &self.0
    }

    /// Call only on the reveal page, once the person has signed in there.
    pub fn for_the_person(self) -> Admitted {
        self.0
    }
}
