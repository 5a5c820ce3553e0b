//! The HTML that a person sees: one layout, one set of protective headers. Templates escape every value.
//!
//! A page loads nothing. Its style and script are inline under a nonce, so it needs no route of its
//! own and no text that slipped into it could run.

use askama::Template;
use http::{StatusCode, header};
use sallyport_gate::random_text;

use super::reply::{Reply, respond};

/// What `layout.html` needs. Each template holds one, as `page`.
pub(crate) struct Page {
    pub title: String,
    pub nonce: String,
    ability: Ability,
}

/// What a page may do besides being read.
#[derive(Clone, Copy)]
pub(crate) enum Ability {
    Nothing,
    Form,
    Script,
}

#[derive(Template)]
#[template(path = "problem.html")]
struct Problem<'a> {
    page: &'a Page,
    cause: &'a str,
    next_step: &'a str,
    again: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "done.html")]
struct Done<'a> {
    page: &'a Page,
    lines: &'a [String],
}

impl Page {
    pub fn new(title: impl Into<String>, ability: Ability) -> Self {
        Self {
            title: title.into(),
            nonce: random_text(16),
            ability,
        }
    }

    pub fn reply(&self, status: StatusCode, template: &impl Template) -> Reply {
        let Ok(html) = template.render() else {
            return respond(StatusCode::INTERNAL_SERVER_ERROR, &[], "");
        };
        let nonce = &self.nonce;
        let directives = match self.ability {
            Ability::Nothing => "; form-action 'none'".to_owned(),
            // Browsers apply `form-action` to each redirect after a form, and the appliance may pass the
            // person on to an identity provider that we cannot name.
            Ability::Form => String::new(),
            Ability::Script => format!("; form-action 'self'; script-src 'nonce-{nonce}'"),
        };
        let policy = format!(
            "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; style-src 'nonce-{nonce}'{directives}"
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
}

/// What went wrong, and what to do about it. `again` is where the person can start again.
pub(crate) fn problem(
    status: StatusCode,
    title: &str,
    cause: &str,
    next_step: &str,
    again: Option<&str>,
) -> Reply {
    let page = &Page::new(title, Ability::Nothing);
    page.reply(
        status,
        &Problem {
            page,
            cause,
            next_step,
            again,
        },
    )
}

/// A page that ends a flow well.
pub(crate) fn done(title: &str, lines: &[String]) -> Reply {
    let page = &Page::new(title, Ability::Nothing);
    page.reply(StatusCode::OK, &Done { page, lines })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_stays_text() {
        let reply = problem(
            StatusCode::BAD_REQUEST,
            "<b>",
            "<script>x</script>",
            "\"a\"",
            None,
        );
        let html = str::from_utf8(reply.body()).unwrap();
        assert!(
            !html.contains("<b>") && !html.contains("<script") && !html.contains("\"a\""),
            "{html}"
        );
    }

    #[test]
    fn only_a_page_with_a_script_may_run_one_and_none_may_be_framed_or_stored() {
        for (ability, runs) in [
            (Ability::Nothing, false),
            (Ability::Form, false),
            (Ability::Script, true),
        ] {
            let page = &Page::new("Title", ability);
            let reply = page.reply(
                StatusCode::OK,
                &Problem {
                    page,
                    cause: "",
                    next_step: "",
                    again: None,
                },
            );
            let policy = reply.headers()[header::CONTENT_SECURITY_POLICY]
                .to_str()
                .unwrap();
            assert_eq!(policy.contains("script-src"), runs, "{policy}");
            assert!(
                policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"),
                "{policy}"
            );
            assert_eq!(reply.headers()[header::CACHE_CONTROL], "no-store");
        }
    }
}
