//! The routes that each tool's job needs. A tool that is not named here can reach nothing.

use crate::{CanonicalPath, Effect, Method, Route};

pub const RETRIEVE_CREDENTIAL: &str = "Safeguard_RetrieveCredential";
pub(crate) const EXECUTE: &str = "Safeguard_Execute";

/// Each SafeLine tool with its GET routes below `/api`. A final `/*` stands for one record id.
pub const SAFELINE_TOOLS: [(&str, &[&str]); 5] = [
    ("get_attack_events", &["/open/events"]),
    ("get_attack_records", &["/open/records"]),
    ("get_attack_record", &["/open/record/*"]),
    ("get_sites", &["/open/site"]),
    (
        "get_statistics",
        &[
            "/stat/advance/access",
            "/stat/advance/attack",
            "/stat/advance/trend/access",
            "/stat/advance/trend/intercept",
        ],
    ),
];

/// What a Safeguard tool may reach.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    /// Only these. The tool is of no use unless the policy permits the first.
    Routes(&'static [(Method, &'static str)]),
    SecretRoutes,
    AllButSecretRoutes,
}

impl Scope {
    pub(crate) fn of(tool: &str) -> Option<Self> {
        use Method::{Get, Post};
        Some(match tool {
            "Safeguard_Discover" | "Safeguard_Schema" | "Safeguard_Reference" => Self::Routes(&[]),
            "Safeguard_Connect" => Self::Routes(&[(Get, "/v4/Me")]),
            "Safeguard_Disconnect" => Self::Routes(&[(Post, "/v4/Token/Logout")]),
            "Safeguard_OpenAccessRequest" => Self::Routes(&[
                (Post, "/v4/AccessRequests"),
                (Get, "/v4/Me/RequestEntitlements"),
                (Get, "/v4/AccessRequests/{id}"),
            ]),
            "Safeguard_CloseAccessRequest" => Self::Routes(&[
                (Post, "/v4/AccessRequests/{id}/CheckIn"),
                (Post, "/v4/AccessRequests/{id}/Cancel"),
                (Post, "/v4/AccessRequests/{id}/Acknowledge"),
                (Post, "/v4/AccessRequests/{id}/Close"),
                (Get, "/v4/AccessRequests/{id}"),
                (Get, "/v4/Me"),
            ]),
            RETRIEVE_CREDENTIAL => Self::SecretRoutes,
            EXECUTE => Self::AllButSecretRoutes,
            _ => return None,
        })
    }

    pub(crate) fn includes(self, route: Option<&Route>) -> bool {
        let reveals = route.is_some_and(|route| route.effects.has(Effect::Reveals));
        match self {
            Self::Routes(routes) => route.is_some_and(|route| routes.contains(&(route.method, route.template))),
            Self::SecretRoutes => reveals,
            Self::AllButSecretRoutes => !reveals,
        }
    }
}

/// The SafeLine route that a tool's path fits. The token is an administrator's, so the match is exact.
pub(crate) fn safeline_route(tool: &str, path: &CanonicalPath) -> Option<&'static str> {
    let path = path.to_string();
    let is_id =
        |id: &str| id.len() <= 128 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let (_, routes) = SAFELINE_TOOLS.iter().find(|(name, _)| *name == tool)?;
    routes.iter().copied().find(|route| match route.strip_suffix('*') {
        Some(prefix) => path.strip_prefix(prefix).is_some_and(is_id),
        None => path == *route,
    })
}
