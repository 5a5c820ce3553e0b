//! The sign-in pages that a person sees: one form, for an authorization request or a device's code.

use html_escape::{encode_double_quoted_attribute, encode_text};

use super::users::check_password;
use crate::secrets::PASSWORD;
use crate::state::State;
use crate::wire::{Call, Params, Reply};

pub fn page(status: u16, content: &str) -> Reply {
    let html = format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>Simulated Safeguard</title></head>\n\
         <body><h1>Simulated Safeguard</h1>\n{content}\n</body></html>\n"
    );
    Reply::bytes(status, "text/html; charset=utf-8", html)
}

/// The form posts back with the query it was opened with.
pub fn form(call: &Call, status: u16, problem: &str) -> Reply {
    let has_purpose = call
        .params
        .get("redirect_uri")
        .or(call.params.get("device"))
        .is_some();
    let code_field = if has_purpose {
        ""
    } else {
        r#"<p><label>Device code <input name="device" required></label></p>"#
    };
    let content = format!(
        r#"<p role="alert">{problem}</p>
<form method="post" action="/RSTS/Login?{query}">{code_field}
<p><label>User <input name="user" autofocus required></label></p>
<p><label>Password <input name="password" type="password" required></label></p>
<p><button type="submit">Sign in</button></p>
</form>
<p>Try admin, operator, approver or auditor, with the password {PASSWORD}.</p>"#,
        problem = encode_text(problem),
        query = encode_double_quoted_attribute(&call.query),
    );
    page(status, &content)
}

pub fn submit(state: &mut State, call: &Call, fields: &Params) -> Reply {
    let user = fields.get("user").unwrap_or_default();
    if let Err(problem) = check_password(state, user, fields.get("password").unwrap_or_default()) {
        return form(call, 400, problem);
    }
    if let Some(user_code) = fields.get("device") {
        return if state.sign_ins.approve_device(user_code, user) {
            page(
                200,
                "<p>The device is signed in. You can close this page.</p>",
            )
        } else {
            page(
                400,
                "<p>No device is waiting with this code. Start the sign-in again.</p>",
            )
        };
    }
    match callback(fields, &state.sign_ins.issue_code(user, fields)) {
        Some(url) => Reply::empty(302).header("location", &url),
        None => page(
            400,
            "<p>The request needs an http or https redirect_uri, or the listener URN and a port.</p>",
        ),
    }
}

fn callback(fields: &Params, code: &str) -> Option<String> {
    let target = fields.get("redirect_uri")?;
    if target == "urn:InstalledApplicationTcpListener" {
        return Some(format!(
            "http://127.0.0.1:{}/?oauth={code}",
            fields.get("port")?.parse::<u16>().ok()?
        ));
    }
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair("code", code);
    if let Some(state) = fields.get("state") {
        query.append_pair("state", state);
    }
    let joint = if target.contains('?') { '&' } else { '?' };
    let is_web = target.starts_with("https://") || target.starts_with("http://");
    is_web.then(|| format!("{target}{joint}{}", query.finish()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_goes_where_the_client_listens() {
        for (query, expected) in [
            (
                "redirect_uri=https://a.test/cb&state=x%26y",
                Some("https://a.test/cb?code=C&state=x%26y"),
            ),
            (
                "redirect_uri=urn:InstalledApplicationTcpListener&port=8400",
                Some("http://127.0.0.1:8400/?oauth=C"),
            ),
            ("redirect_uri=urn:InstalledApplicationTcpListener", None),
            ("redirect_uri=ftp://a.test", None),
        ] {
            assert_eq!(
                callback(&Params::parse(query.as_bytes()), "C").as_deref(),
                expected,
                "{query}"
            );
        }
    }
}
