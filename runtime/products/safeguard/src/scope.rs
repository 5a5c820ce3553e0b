//! The routes that each tool's job needs. A tool that is not named here can reach nothing.

use sallyport_policy::{
    Effects,
    Method::{self, Get, Post},
};

use crate::routes::Row;

pub const RETRIEVE_CREDENTIAL: &str = "Safeguard_RetrieveCredential";
pub const RUN: &str = "Safeguard_Run";
pub const APPLY: &str = "Safeguard_Apply";
pub const EXECUTE: &str = "Safeguard_Execute";

/// Read while waiting for an approval.
const REQUEST_STATE: (Method, &str) = (Get, "/v4/AccessRequests/{id}");

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    /// Only these. The tool is of no use unless the guards permit the first.
    Routes(&'static [(Method, &'static str)]),
    SecretRoutes,
    AllButSecretRoutes,
}

impl Scope {
    pub(crate) fn of(tool: &str) -> Option<Self> {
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
                (Post, "/v4/AccessRequests/{id}/Deny"),
                (Get, "/v4/AccessRequests/{id}"),
                (Get, "/v4/Me"),
            ]),
            RUN => Self::Routes(&[
                (Post, "/v4/AccessRequests/{id}/CheckOutPassword"),
                (Post, "/v4/AccessRequests/{id}/CheckOutSshKey"),
                REQUEST_STATE,
            ]),
            RETRIEVE_CREDENTIAL => Self::SecretRoutes,
            EXECUTE | APPLY => Self::AllButSecretRoutes,
            _ => return None,
        })
    }

    /// `row` is none for a route that the table lacks.
    pub(crate) fn includes(self, row: Option<&Row>) -> bool {
        let reveals = row.is_some_and(|row| row.effects.contains(Effects::REVEALS));
        match self {
            Self::Routes(routes) => {
                row.is_some_and(|row| routes.contains(&(row.method, row.template)))
            }
            Self::SecretRoutes => {
                reveals || row.is_some_and(|row| (row.method, row.template) == REQUEST_STATE)
            }
            Self::AllButSecretRoutes => !reveals,
        }
    }
}
