//! No code goes to a client unless a person allowed it, on our page and in this browser.

use crate::sign_in::{CALLBACK, FORM, Fleet, PUBLIC, STATE, authorize, cookie, csrf, parameter};

#[test]
fn the_page_names_client_and_host_as_text_and_cannot_be_framed() {
    let fleet = Fleet::plain(&[]);
    let client_id = fleet.client_id("<script>x</script> \"Editor\" {host}\u{202e}");
    let page = fleet.next().fetch(
        "GET",
        &authorize(&client_id, &[("state", "\"><img src=x>")]),
        &[],
        "",
    );
    for shown in [
        "&#60;script&#62;x&#60;/script&#62; &#34;Editor&#34; {host}",
        "localhost:50123",
        &fleet.vault.host(),
    ] {
        assert!(page.body.contains(shown), "{shown}\n{}", page.body);
    }
    assert!(
        ["<script", "<img", "\u{202e}"]
            .iter()
            .all(|markup| !page.body.contains(markup))
    );
    assert!(
        page.header("content-security-policy")
            .contains("frame-ancestors 'none'")
    );
    assert_eq!(
        [page.header("x-frame-options"), page.header("cache-control")],
        ["DENY", "no-store"]
    );
    assert!(fleet.vault.received().is_empty());

    let changes = [("redirect_uri", "https://app.test/?a=1&lt;")];
    let refused = fleet
        .next()
        .fetch("GET", &authorize(&client_id, &changes), &[], "");
    assert!(
        refused.status == 400 && refused.body.contains("a=1&#38;lt;"),
        "{}",
        refused.body
    );
}

#[test]
fn both_cookies_are_for_this_host_over_tls_and_hidden_from_scripts() {
    let fleet = Fleet::plain(&[]);
    let path = authorize(&fleet.client_id("Editor"), &[]);
    for response in [
        fleet.next().fetch("GET", &path, &[], ""),
        fleet.decide(&path, "allow"),
    ] {
        let set = response.header("set-cookie");
        assert!(
            set.starts_with("__Host-") && !set.contains("Domain"),
            "{set}"
        );
        assert!(
            ["; HttpOnly", "; SameSite=Lax", "; Secure", "; Path=/"]
                .iter()
                .all(|part| set.contains(part)),
            "{set}"
        );
    }
}

#[test]
fn a_form_from_another_page_or_browser_approves_nothing() {
    let fleet = Fleet::plain(&[]);
    let path = authorize(&fleet.client_id("Editor"), &[]);
    let [ours, theirs] = [(); 2].map(|()| fleet.next().fetch("GET", &path, &[], ""));
    for (case, cookie, token, origin, status) in [
        ("our own", cookie(&ours), csrf(&ours), PUBLIC, 303),
        ("no cookie", "other=1", csrf(&ours), PUBLIC, 403),
        ("no token", cookie(&ours), "", PUBLIC, 403),
        (
            "another browser's token",
            cookie(&ours),
            csrf(&theirs),
            PUBLIC,
            403,
        ),
        (
            "another origin",
            cookie(&ours),
            csrf(&ours),
            "https://other.test",
            403,
        ),
    ] {
        let headers = [FORM, ("cookie", cookie), ("origin", origin)];
        let response = fleet.next().fetch(
            "POST",
            &path,
            &headers,
            &format!("csrf={token}&decision=allow"),
        );
        assert_eq!(
            (response.status, response.header("set-cookie").is_empty()),
            (status, status == 403),
            "{case}"
        );
    }
    let by_link = format!("{path}&decision=allow&csrf={}", csrf(&ours));
    assert_eq!(
        fleet
            .next()
            .fetch("GET", &by_link, &[("cookie", cookie(&ours))], "")
            .status,
        200
    );
}

#[test]
fn a_denial_or_a_state_too_long_for_a_cookie_goes_back_to_the_client() {
    let fleet = Fleet::sealed();
    let client_id = fleet.client_id("Editor");
    let too_long = "s".repeat(4000);
    for (state, decision, error) in [
        (STATE, "deny", "access_denied"),
        (&too_long, "allow", "invalid_request"),
    ] {
        let back = fleet.decide(&authorize(&client_id, &[("state", state)]), decision);
        assert_eq!(
            ["error", "state"].map(|name| parameter(back.header("location"), name)),
            [error, state]
        );
        assert_eq!(back.header("set-cookie"), "");
    }
    assert_eq!(
        fleet
            .decide(
                &authorize(&client_id, &[("state", &too_long[..2000])]),
                "allow"
            )
            .status,
        303
    );
}

#[test]
fn the_callback_demands_the_cookie_of_its_own_sign_in_and_clears_it() {
    for fleet in [Fleet::plain(&[]), Fleet::sealed()] {
        let path = authorize(&fleet.client_id("Editor"), &[]);
        let (ours, other) = (fleet.allow(&path), fleet.allow(&path));
        let callback = fleet.log_in(&ours, "operator");
        let spoilt = format!("{}x", ours.cookie.replacen('=', "=x", 1));
        for (url, cookie) in [
            (callback.clone(), "unrelated=1"),
            (callback.clone(), &other.cookie),
            (callback.clone(), &spoilt),
            (format!("{CALLBACK}?code=any"), &ours.cookie),
            (
                format!("{CALLBACK}?code=any&state=form"),
                "__Host-sallyport-form=token",
            ),
        ] {
            let page = fleet.come_back(&url, cookie);
            assert_eq!(
                (page.status, page.header("location")),
                (400, ""),
                "{url} {cookie}"
            );
            assert!(page.body.contains("invalid_request"));
        }
        let back = fleet.come_back(&callback, &format!("{}; {}", other.cookie, ours.cookie));
        assert!(back.status == 302 && back.header("set-cookie").contains("Max-Age=0"));
        assert!(ours.cookie.starts_with(cookie(&back)));
    }
}
