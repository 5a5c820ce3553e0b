//! The HTML that a person sees: one layout, one set of protective headers.
//!
//! A page loads nothing. Its style and script are inline under a nonce, so it needs no route of its
//! own and no text that slipped into it could run.

mod browser;
mod packed;
mod params;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Response, StatusCode, header};
use sallyport_host::random_text;

pub(crate) use browser::{Browser, with_cookie};
pub(crate) use packed::Packer;
pub(crate) use params::Params;

pub(crate) type Reply = Response<Bytes>;

/// Where the appliance returns the browser, for the bridge and for credential links alike.
pub(crate) const CALLBACK_PATH: &str = "/authorize/callback";

const STYLE: &str = include_str!("page/page.css");

/// What a page may do besides being read.
#[derive(Clone, Copy)]
pub(crate) enum Ability {
    Nothing,
    Form,
    Script(&'static str),
}

/// The client id that the appliance sees on the way to `CALLBACK_PATH`: the public URL, unless one is configured.
pub(crate) fn rsts_client_id<'a>(configured: &'a str, public_url: &'a str) -> &'a str {
    if configured.is_empty() { public_url } else { configured }
}

/// `title` is text. `body` is HTML, in which the caller has escaped every outside value.
pub(crate) fn render(status: StatusCode, title: &str, body: &str, ability: Ability) -> Reply {
    let nonce = random_text(16);
    let (directives, script) = match ability {
        Ability::Nothing => ("; form-action 'none'".to_owned(), String::new()),
        // Browsers apply `form-action` to each redirect after a form, and the appliance may pass the
        // person on to an identity provider that we cannot name.
        Ability::Form => Default::default(),
        Ability::Script(code) => (
            format!("; form-action 'none'; script-src 'nonce-{nonce}'"),
            format!(r#"<script type="module" nonce="{nonce}">{code}</script>"#),
        ),
    };
    let policy =
        format!("default-src 'none'; base-uri 'none'; frame-ancestors 'none'; style-src 'nonce-{nonce}'{directives}");
    let title = escape(title);
    let html = format!(
        include_str!("page/layout.html"),
        title = title,
        nonce = nonce,
        style = STYLE,
        body = body,
        script = script
    );
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, policy.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::PRAGMA, "no-cache"),
        // Under `no-referrer`, a browser sends our own forms with `Origin: null`.
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ];
    respond(status, &headers, html)
}

/// A dead end: what went wrong and what to do about it, both as text.
pub(crate) fn problem(status: StatusCode, title: &str, cause: &str, next_step: &str) -> Reply {
    let body = format!(r#"<p class="problem" role="alert">{}</p><p>{}</p>"#, escape(cause), escape(next_step));
    render(status, title, &body, Ability::Nothing)
}

pub(crate) fn redirect(status: StatusCode, location: &str) -> Reply {
    let headers =
        [(header::LOCATION, location), (header::CACHE_CONTROL, "no-store"), (header::REFERRER_POLICY, "no-referrer")];
    respond(status, &headers, "")
}

pub(crate) fn wrong_method(allowed: &str) -> Reply {
    respond(StatusCode::METHOD_NOT_ALLOWED, &[(header::ALLOW, allowed)], "")
}

/// A value that cannot be a header makes the answer an empty 500, never one that lacks the header.
pub(crate) fn respond(status: StatusCode, headers: &[(HeaderName, &str)], body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(body.into());
    *reply.status_mut() = status;
    for (name, value) in headers {
        let Ok(value) = HeaderValue::from_str(value) else {
            tracing::error!(header = %name, "a reply's header holds a character that HTTP does not allow");
            return respond(StatusCode::INTERNAL_SERVER_ERROR, &[], Bytes::new());
        };
        reply.headers_mut().append(name, value);
    }
    reply
}

/// Safe between tags and in a quoted attribute. A parser would turn a bare carriage return into a line feed.
pub(crate) fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(text).replace('\r', "&#13;")
}

/// The host and port of a URL, for a person to recognise.
pub(crate) fn authority(url: &url::Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

/// The host and port of the appliance's sign-in page.
pub(crate) fn appliance_name(server: &sallyport_host::Server) -> String {
    let login = server.login_url(&[]).and_then(|login| url::Url::parse(&login).ok());
    login.as_ref().map_or("the appliance", authority).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_stays_text() {
        let reply = problem(StatusCode::BAD_REQUEST, "<b>", "<script>x</script>", "\"a\"\r\n");
        let html = str::from_utf8(reply.body()).unwrap();
        assert!(!html.contains("<b>") && !html.contains("<script"), "{html}");
        assert!(html.contains("&quot;a&quot;&#13;\n"), "{html}");
    }

    #[test]
    fn only_a_page_with_a_script_may_run_one_and_none_may_be_framed_or_stored() {
        for (ability, runs) in [(Ability::Nothing, false), (Ability::Form, false), (Ability::Script("1"), true)] {
            let reply = render(StatusCode::OK, "Title", "", ability);
            let policy = reply.headers()[header::CONTENT_SECURITY_POLICY].to_str().unwrap();
            assert_eq!(policy.contains("script-src"), runs, "{policy}");
            assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{policy}");
            assert_eq!(reply.headers()[header::CACHE_CONTROL], "no-store");
        }
    }
}
