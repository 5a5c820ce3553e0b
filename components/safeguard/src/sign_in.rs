//! Connect and Disconnect. The host signs in and keeps the token; these tools only prompt it and report.

use chrono::DateTime;
use serde_json::Value;

use sallyport_guest::{Arguments, Method, http};

use crate::{
    context::{Answer, Context},
    failure, listing,
    target::core_request,
};

pub fn connect(arguments: &Arguments, context: &Context) -> Answer {
    let fields = [(
        "fields",
        "Id,Name,DisplayName,PrimaryAuthenticationProvider",
    )];
    let me = failure::fetch(&core_request(Method::Get, &["Me"], &fields, None))?;
    Ok(listing::CONNECT.reply(
        arguments,
        greeting(&me, http::signed_in().as_ref(), context.now_ms / 1000),
    ))
}

pub fn disconnect(arguments: &Arguments, _: &Context) -> Answer {
    let request = core_request(Method::Post, &["Token", "Logout"], &[], None);
    let unconfirmed = |why: String| {
        format!("The token may still be valid: its revocation was not confirmed.\n{why}")
    };
    let text = match http::send(&request) {
        Ok(response) if response.succeeded() => "Disconnected. The appliance revoked the token.",
        Ok(response) if response.status == 401 => {
            "Disconnected. The token had already expired or been revoked."
        }
        Ok(response) => return Err(unconfirmed(failure::rejected(&request, &response))),
        Err(http::Failure::SignedOut) => "Not signed in, so there was nothing to end.",
        Err(other) => return Err(unconfirmed(failure::not_sent(other))),
    };
    Ok(listing::DISCONNECT.reply(arguments, text.into()))
}

fn greeting(me: &Value, sign_in: Option<&http::SignIn>, now: u64) -> String {
    let place = sign_in
        .map(|sign_in| format!(" at {}", sign_in.host))
        .unwrap_or_default();
    let name = ["DisplayName", "Name"]
        .into_iter()
        .find_map(|key| me[key].as_str().filter(|name| !name.is_empty()));
    let provider = me["PrimaryAuthenticationProvider"]["Name"]
        .as_str()
        .map(|name| format!(" ({name})"));
    let lifetime = sign_in.and_then(|sign_in| {
        let expires = sign_in.expires?;
        let moment = DateTime::from_timestamp(i64::try_from(expires).ok()?, 0)?;
        Some(format!(
            "\nThe token expires in {} minutes, at {moment}.",
            expires.saturating_sub(now) / 60
        ))
    });
    format!(
        "Connected and authenticated to Safeguard appliance{place}.\nPrincipal: {}{}.{}",
        name.unwrap_or("unknown"),
        provider.unwrap_or_default(),
        lifetime.unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_greeting_names_appliance_person_and_expiry() {
        let me = serde_json::json!({"Name": "ana", "DisplayName": "", "PrimaryAuthenticationProvider": {"Name": "Local"}});
        let sign_in = http::SignIn {
            host: "vault.test".into(),
            expires: Some(3600),
        };
        assert_eq!(
            greeting(&me, Some(&sign_in), 600),
            "Connected and authenticated to Safeguard appliance at vault.test.\nPrincipal: ana (Local).\n\
             The token expires in 50 minutes, at 1970-01-01 01:00:00 UTC."
        );
    }
}
