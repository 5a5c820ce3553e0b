//! Safeguard as the gate sees it.

use sallyport_policy::{
    Actor, Effects, Entities, Guards, Logins, Method, Product, Refusal, Reply, Route, Rule,
    RuleError, Rules, Screened, Target, Wire,
};
use serde_json::{Map, Value};

use crate::{
    check,
    entities::SafeguardEntities,
    login::SafeguardLogins,
    redirection,
    routes::{self, Row, SERVICES, table},
    scope::{APPLY, EXECUTE, RUN, Scope},
    screen,
};

const NEVER: &str = "this route hands out a sign-in token, an authenticator enrolment or a copy of the \
    appliance's data, which no tool may fetch. A person can do it in the appliance's web client";

pub const WIRE: Wire = Wire {
    token_header: "authorization",
    token_prefix: "Bearer ",
    max_reply_bytes: 16 << 20,
    max_message_bytes: 4 << 20,
};

#[derive(Default)]
pub struct Safeguard {
    entities: SafeguardEntities,
}

impl Safeguard {
    /// `runs_commands` says that the host has commands for `Safeguard_Run`.
    pub fn new(runs_commands: bool) -> Self {
        Self {
            entities: SafeguardEntities { runs_commands },
        }
    }

    fn scope(&self, tool: &str) -> Option<Scope> {
        Scope::of(tool).filter(|_| tool != RUN || self.entities.runs_commands)
    }
}

/// Reads a policy file, and checks each rule against the known operations.
pub fn parse_rules(text: &str) -> Result<Rules, RuleError> {
    let known: Vec<_> = table().iter().map(Row::operation).collect();
    Rules::parse(text, &known)
}

/// What the tool component is told, so that its descriptions are true. It enforces none of it.
pub fn tool_settings(guards: &Guards, mut thresholds: Map<String, Value>) -> Value {
    thresholds.insert("readOnly".into(), guards.is_read_only().into());
    thresholds.insert("credentials".into(), guards.credentials.to_string().into());
    thresholds.into()
}

impl Product for Safeguard {
    fn wire(&self) -> Wire {
        WIRE
    }

    fn roots(&self) -> &'static [(&'static str, &'static str)] {
        &SERVICES
    }

    fn classify(&self, actor: Actor<'_>, target: &Target) -> Result<Route, Refusal> {
        let row = routes::find(&target.api, target.method, target.path.segments());
        if row.is_some_and(|row| row.has("never")) {
            return Err(Refusal::new(Rule::Never, NEVER));
        }
        let is_in_scope = match actor {
            // `check` turns Execute away from a secret route, once the guards have had their say.
            Actor::Tool(EXECUTE | APPLY) => true,
            Actor::Tool(tool) => self.scope(tool).is_some_and(|scope| scope.includes(row)),
            Actor::Gate => target.method == Method::Get && Scope::AllButSecretRoutes.includes(row),
        };
        if !is_in_scope || !SERVICES.iter().any(|(name, _)| *name == target.api) {
            return Err(Refusal::new(
                Rule::ToolScope,
                "this route is not among those that this tool may call",
            ));
        }
        let mut route = row.map_or_else(|| routes::cautious_route(target), |row| row.route(target));
        // Disconnect may always sign out. Through Execute, that is a change like any other.
        if matches!(actor, Actor::Tool(EXECUTE | APPLY))
            && route.effects.contains(Effects::SIGNS_OUT)
        {
            route.effects = Effects::WRITE | Effects::SIGNS_OUT;
        }
        if self.entities.runs_commands
            && let Some(review) = redirection::of_route(row, target)
        {
            route.add_review(review);
        }
        Ok(route)
    }

    fn check(
        &self,
        actor: Actor<'_>,
        route: &Route,
        target: &Target,
        body: Option<&Value>,
    ) -> Result<(), Refusal> {
        if route.effects.contains(Effects::REVEALS) {
            check::credential_request(actor, route, target, body)?;
        }

        check::no_probe(route, target)
    }

    fn offers(&self, tool: &str, guards: &Guards) -> bool {
        let mut open = table().iter().filter(|row| !row.has("never"));
        match self.scope(tool) {
            None => false,
            Some(_) if tool == APPLY => open.any(|row| {
                row.effects.contains(Effects::WRITE)
                    && !row.effects.contains(Effects::REVEALS)
                    && may_permit(guards, row)
            }),
            Some(Scope::Routes([]) | Scope::AllButSecretRoutes) => true,
            Some(Scope::Routes([main, ..])) => {
                open.any(|row| (row.method, row.template) == *main && may_permit(guards, row))
            }
            Some(Scope::SecretRoutes) => {
                open.any(|row| row.effects.contains(Effects::REVEALS) && may_permit(guards, row))
            }
        }
    }

    fn screen(&self, route: &Route, reply: Reply<'_>) -> Screened {
        screen::screen(route, reply)
    }

    fn entities(&self) -> Option<&dyn Entities> {
        Some(&self.entities)
    }

    fn logins(&self) -> Option<&dyn Logins> {
        Some(&SafeguardLogins)
    }
}

/// Whether the operation is open for at least some ids.
fn may_permit(guards: &Guards, row: &Row) -> bool {
    let path: Vec<_> = row.segments().map(str::to_owned).collect();
    match guards.permit(&[row.method], &path, row.effects) {
        Ok(()) => true,
        Err(refusal) if refusal.rule == Rule::Access => guards
            .rules
            .may_allow(&row.operation(), row.effects.contains(Effects::REVEALS)),
        Err(_) => false,
    }
}
