//! What of each kind of reply a component sees. `[M]` stands for the mask.

use base64::{Engine, engine::general_purpose::STANDARD};
use sallyport_policy::{Body, Effects, Entities, MASK, Reply, Route};
use serde_json::{Value, json};

use crate::{entities::SafeguardEntities, mask_rows, probe::secret_in, screen::screen};

const CERTIFICATE: &str = include_str!("../data/test-certificate.pem");

fn route(template: &'static str, effects: Effects) -> Route {
    Route {
        template: Some(template),
        effects,
        cautions: Vec::new(),
    }
}

/// With the names of the masked fields after it.
fn seen(route: &Route, status: u16, bytes: &[u8], sent_secrets: &[String]) -> String {
    let reply = Reply {
        status,
        content_type: "",
        bytes: bytes.into(),
        token: "the-token",
        sent_secrets,
    };
    let screened = screen(route, reply);
    let body = match screened.body {
        Body::Empty => "empty".into(),
        Body::Json(json) => json,
        Body::Text(text) => format!("text: {text}"),
        Body::Withheld(_) | Body::Unexpected(_) => "withheld".into(),
        Body::Secret(secret) => format!("secret, a file: {}", secret.file().is_some()),
    };
    let fields: String = screened
        .masked
        .iter()
        .flat_map(|name| [" +", name])
        .collect();
    (body + &fields).replace(MASK, "[M]")
}

#[track_caller]
fn assert_seen(route: &Route, status: u16, cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        let expected = if *expected == "same" { body } else { expected };
        assert_eq!(
            seen(route, status, body.as_bytes(), &[]),
            *expected,
            "{body}"
        );
    }
}

fn plain() -> Route {
    route("/v4/Assets", Effects::READ)
}

#[test]
fn a_success_is_masked_by_name_and_by_context() {
    assert_seen(
        &plain(),
        200,
        &[
            (" ", "empty"),
            ("\u{feff}[]", "[]"),
            (
                r#"{ "A": "\\", "B": "\"", "Password": "", "Secrets": [], "Token": null }"#,
                "same",
            ),
            (
                r#"{ "A": 1, "Pass\u0077ord" : "a\"b", "B": [{"ApiKey": "c"}] }"#,
                r#"{ "A": 1, "Pass\u0077ord" : "[M]", "B": [{"ApiKey": "[M]"}] } +ApiKey +Password"#,
            ),
            (
                r#"{"Password":["a",""],"Secret":7,"MaxSecrets":2}"#,
                r#"{"Password":["[M]",""],"Secret":"[M]","MaxSecrets":2} +Password +Secret"#,
            ),
            (
                r#"{"Password":{"Value":7,"Size":1},"Tag":{"Value":7}}"#,
                r#"{"Password":{"Value":"[M]","Size":1},"Tag":{"Value":7}} +Value"#,
            ),
            (
                r#"{"Password":{"Value":"a","Kind":"b"},"Tag":{"Value":"c"}}"#,
                r#"{"Password":{"Value":"[M]","Kind":"b"},"Tag":{"Value":"c"}} +Value"#,
            ),
            (
                r#"[{"Pwd":"a"}, {"B":"pin=1"}, 2]"#,
                r#"[{"Pwd":"[M]"},{"B":"pin=[M]"},2] +B +Pwd"#,
            ),
            (r#"{"A":"is the-token"}"#, r#"{"A":"is [M]"} +A"#),
            (r#"{"A":"{ \"B\": 1 }"}"#, "same"),
            (
                r#"{"A":"PuTTY-User-Key-File-3","B":"a PRIVATE KEY-pair","C":"----"}"#,
                r#"{"A":"[M]","B":"a PRIVATE KEY-pair","C":"----"} +A"#,
            ),
            (r#"{"Name":"Has Password","NewValue":"True"}"#, "same"),
            (
                r#"{"Name":"One-time code","NewValue":"a"}"#,
                r#"{"Name":"One-time code","NewValue":"[M]"} +NewValue"#,
            ),
            (
                r#"{"Name":"SetupCode","NewValue":"a"}"#,
                r#"{"Name":"SetupCode","NewValue":"[M]"} +NewValue"#,
            ),
            (r#"{"Name":"ZIPCODE","NewValue":"a"}"#, "same"),
            (r#"{"NewValue":"{\"A\":1}"}"#, "same"),
            (r#"{"Changes":[{"Name":"Tags","NewValue":"[1]"}]}"#, "same"),
            (r#"{"Code":"a","Event":"b"}"#, "same"),
            (r#"[["a"]]"#, "withheld"),
            (r#" [ "a"]"#, "withheld"),
            ("plain", "withheld"),
        ],
    );
    assert_eq!(seen(&plain(), 200, b"\"\xff\"", &[]), "withheld");
    for (template, expected) in [
        ("/v4/TaskLogs/{id}", r#"{"Code":"a","Event":"[M]"} +Event"#),
        ("/v4/Me/Totp", r#"{"Code":"[M]","Event":"b"} +Code"#),
    ] {
        assert_seen(
            &route(template, Effects::READ),
            200,
            &[(r#"{"Code":"a","Event":"b"}"#, expected)],
        );
    }
}

#[test]
fn text_passes_only_on_a_route_that_answers_with_text() {
    assert_seen(
        &route("/v4/Log", Effects::READ | Effects::TEXT),
        200,
        &[
            (r#""up""#, "same"),
            ("up, pw=a", "text: up, pw=[M]"),
            ("up for the-token", "text: up for [M] +"),
            ("{broken", "withheld"),
            ("-- PRIVATE KEY ----", "withheld"),
        ],
    );
}

#[test]
fn an_error_keeps_its_message_and_no_secret() {
    assert_seen(
        &route("/v4/Me/Password", Effects::READ | Effects::REVEALS),
        400,
        &[
            (r#""no""#, "same"),
            (r#"{"Message":"Invalid password: too short"}"#, "same"),
            (
                r#"{"ModelState":{"Password":"is too short"},"Password":"a"}"#,
                r#"{"ModelState":{"Password":"is too short"},"Password":"[M]"} +Password"#,
            ),
            ("Bad request: try again", "text: Bad request: try again"),
            ("Shared Secret, a", "withheld"),
            ("see https://a:b@c", "withheld"),
            ("-- PRIVATE KEY ----", "withheld"),
            ("{broken", "withheld"),
        ],
    );
    assert_seen(
        &plain(),
        200,
        &[(
            r#"{"ModelState":{"Password":["a"]}}"#,
            r#"{"ModelState":{"Password":["[M]"]}} +Password"#,
        )],
    );
}

#[test]
fn a_secret_that_was_sent_does_not_come_back() {
    let sent = ["abc".to_owned(), "wxyz".to_owned()];
    let shown = seen(
        &plain(),
        400,
        br#"{"A":"abc","B":"abcd","C":"vwxyz"}"#,
        &sent,
    );
    assert_eq!(shown, r#"{"A":"[M]","B":"abcd","C":"v[M]"} +A +C"#);
    assert_eq!(
        seen(&plain(), 200, br#"{"A":"abc"}"#, &sent),
        r#"{"A":"[M]"} +A"#
    );
}

#[test]
fn a_credential_is_a_secret_unless_it_is_a_page() {
    let reveals = Effects::READ | Effects::REVEALS;
    assert_seen(
        &route("/v4/Me/Password", reveals),
        200,
        &[
            (r#""a""#, "secret, a file: false"),
            ("", "empty"),
            ("<html>", "withheld"),
        ],
    );
    assert_seen(
        &route("/v4/Me/File", reveals),
        200,
        &[("<html>", "secret, a file: true")],
    );
}

#[test]
fn json_in_a_string_is_followed_four_deep() {
    let wrapped =
        |depth| (0..depth).fold(json!({"A": 1}), |inner, _| json!({"A": inner.to_string()}));
    let is_masked =
        |value: Value| seen(&plain(), 200, value.to_string().as_bytes(), &[]).contains("[M]");
    assert!(!is_masked(wrapped(4)) && is_masked(wrapped(5)));
    assert!(!is_masked(json!({"Side by side": vec![wrapped(1); 5]})));
}

#[test]
fn a_dense_value_that_may_hold_a_secret_is_kept_back_whole() {
    let dense = |first: &str| format!("[{first},{}0]", "0,".repeat(56_000));
    let shown = |body: String| seen(&plain(), 200, body.as_bytes(), &[]);
    assert_eq!(
        shown(json!({"A": dense(r#"{"Pwd":"a"}"#)}).to_string()),
        r#"{"A":"[M]"} +A"#
    );
    assert!(!shown(json!({"A": dense("1")}).to_string()).contains("[M]"));
    assert_eq!(shown(format!(r#"{{"Value":{}}}"#, dense("1"))), "withheld");
}

#[test]
fn only_a_public_certificate_is_shown() {
    let der: String = CERTIFICATE
        .lines()
        .filter(|line| !line.starts_with('-'))
        .collect();
    let with_more =
        format!("{CERTIFICATE}-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----");
    for (data, is_shown) in [
        (der, true),
        (CERTIFICATE.repeat(2), true),
        (STANDARD.encode(CERTIFICATE), true),
        (with_more, false),
        ("AAAA".into(), false),
        (" ".into(), false),
    ] {
        let body = json!({"Base64CertificateData": data}).to_string();
        assert_eq!(
            seen(&plain(), 200, body.as_bytes(), &[]) == body,
            is_shown,
            "{data}"
        );
    }
    let elsewhere = json!({"Password": CERTIFICATE, "Value": 1}).to_string();
    assert!(seen(&plain(), 200, elsewhere.as_bytes(), &[]).contains("[M]"));
}

#[test]
fn in_a_request_only_secret_fields_count() {
    let secrets =
        |effects, mut body: Value| SafeguardEntities::default().mask_body(effects, &mut body);
    let body = json!({"Notes": "a", "Comment": "pw=b", "Pwd": 12, "MaxSecrets": 2, "Size": 3, "ApiKey": "c"});
    assert_eq!(secrets(Effects::WRITE, body), ["12", "c"]);
    assert!(secrets(Effects::WRITE, json!("a")).is_empty());
    assert_eq!(secrets(Effects::SECRET_BODY, json!("a")), ["a"]);
    assert_eq!(secrets(Effects::SETS_SECRET, json!(12)), ["12"]);
    assert_eq!(
        secrets(Effects::SETS_SECRET, json!({"Name": "a", "Pwd": "b"})),
        ["b"]
    );
}

#[test]
fn an_edit_carries_free_text_back_and_no_secret_field() {
    let key = "-- PRIVATE KEY ----";
    let entity = json!({"A": {"Note": key}, "Pwd": "a", "CustomScriptParameters": [{"Value": "b"}, {"Value": ""}]});
    let unmasked = SafeguardEntities::default().carry_over(entity);
    let expected = json!({"A": {"Note": key}, "Pwd": MASK, "CustomScriptParameters": [{"Value": null}, {"Value": ""}]});
    assert_eq!(
        (unmasked.entity, unmasked.secrets),
        (expected, vec![key.into(), "a".into()])
    );
}

#[test]
fn a_files_rows_are_masked_as_a_reply_is() {
    let mut rows = json!([{"Password": "a"}]);
    mask_rows(&mut rows);
    assert_eq!(rows, json!([{"Password": MASK}]));
}

#[test]
fn a_probe_is_found_wherever_it_stands() {
    for (expression, expected) in [
        ("Name eq 'a' and Password eq true", None),
        ("Name eq 'a' and Password gt true", Some("Password")),
        ("Name eq 'a\\' or Password'", None),
        ("Name eq 'a or Password", Some("Password")),
        ("Code sw '1'", Some("Code")),
        ("Paſſword sw 'a'", Some("Paſſword")),
        (
            "Parameters.Name sw 'a' or Tags.Value sw 'b' or RequirePassword",
            None,
        ),
        ("UserPassword", Some("UserPassword")),
    ] {
        assert_eq!(
            secret_in(expression, &["Code"]).as_deref(),
            expected,
            "{expression}"
        );
    }
}
