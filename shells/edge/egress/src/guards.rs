//! The policy as the edge applies it, where there is no person to ask and no page to show.

use sallyport_policy::{
    Admitted, Confirm, Credentials, Decision, Guards, Policy, Refusal, Rules, SAFELINE_TOOLS, Unconfirmed,
};

use crate::{
    glue::{
        gate::{Product, Stance},
        http::Failure,
    },
    log,
};

const NO_REVEAL_PAGE: &str = "SALLYPORT_CREDENTIALS=link needs a sign-in page, which the edge lacks. \
    Use `off` or `inline`, or run the native server";

pub fn policy(product: Product) -> Result<(Policy, Stance), String> {
    match product {
        Product::Safeline(tools) => {
            let known = SAFELINE_TOOLS.map(|(name, _)| name);
            if !tools.iter().all(|tool| known.contains(&tool.as_str())) {
                return Err(format!("SAFELINE_TOOLS: use any of: {}", known.join(", ")));
            }
            Ok((Policy::SafeLine(tools), Stance { read_only: true, credentials: Credentials::Off.to_string() }))
        }
        Product::Safeguard(words) => {
            let guards = Guards {
                access: words.access.parse().map_err(|fix| format!("SALLYPORT_ACCESS: {fix}"))?,
                credentials: words.credentials.parse().map_err(|fix| format!("SALLYPORT_CREDENTIALS: {fix}"))?,
                confirm: words.confirm.parse().map_err(|fix| format!("SALLYPORT_CONFIRM: {fix}"))?,
                rules: Rules::parse(&words.rules).map_err(|fault| format!("SALLYPORT_POLICY: {fault}"))?,
            };
            if guards.credentials == Credentials::Link {
                return Err(NO_REVEAL_PAGE.into());
            }
            for rule in guards.rules.unmatched() {
                log::write("warn", &format!("SALLYPORT_POLICY, {rule}, fits no known operation"));
            }
            let stance = Stance { read_only: guards.is_read_only(), credentials: guards.credentials.to_string() };
            Ok((Policy::Safeguard(guards), stance))
        }
    }
}

/// Lets through only what may go with nobody watching.
pub fn unattended(policy: &Policy, decision: Result<Decision, Refusal>) -> Result<Admitted, Failure> {
    let why = match decision {
        Ok(Decision::Send(admitted)) => return Ok(admitted),
        Err(Refusal::SecretRoute) => return Err(Failure::SecretRoute),
        Ok(Decision::Confirm(_)) => {
            let setting = match policy {
                Policy::Safeguard(guards) => guards.confirm,
                Policy::SafeLine(_) => Confirm::default(),
            };
            Unconfirmed::refusal("the edge server cannot ask", setting)
        }
        Ok(Decision::Link(_)) => format!("Nothing was sent: {NO_REVEAL_PAGE}."),
        // The edge has no files; its rules are in a variable.
        Err(refusal) => refusal.explain().replace("SALLYPORT_POLICY_FILE", "SALLYPORT_POLICY"),
    };
    Err(Failure::Refused(why))
}

#[cfg(test)]
mod tests {
    use sallyport_policy::{Method, Request, Service};

    use super::*;
    use crate::glue::gate;

    fn safeguard(credentials: &str, confirm: &str) -> Result<Policy, String> {
        let (credentials, confirm) = (credentials.into(), confirm.into());
        let words = gate::Guards { access: String::new(), credentials, confirm, rules: String::new() };
        policy(Product::Safeguard(words)).map(|(policy, _)| policy)
    }

    #[test]
    fn what_needs_a_person_is_not_sent() {
        for (confirm, sent) in [("deletes", false), ("none", true)] {
            let policy = safeguard("", confirm).unwrap();
            let path = vec!["Users".into(), "7".into()];
            let request = Request { service: Service::Core, method: Method::Delete, path, query: vec![], body: None };
            assert_eq!(unattended(&policy, policy.admit("Safeguard_Execute", request)).is_ok(), sent, "{confirm}");
        }
    }

    #[test]
    fn link_mode_and_unknown_words_stop_the_server() {
        for (credentials, serves) in [("off", true), ("link", false), ("of", false)] {
            assert_eq!(safeguard(credentials, "").is_ok(), serves, "{credentials}");
        }
    }
}
