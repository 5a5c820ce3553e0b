//! Where each rule of masking starts and ends. `[M]` stands for the mask.

use std::collections::BTreeSet;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::{
    mask,
    tests::{assert_only_the_secret_goes, masked, shown},
};

/// Only a parser can tell this secret, since its label comes after it.
const LABELLED: &str = r#"{"value":"S3CRET","name":"pin"}"#;

fn is_masked(body: &str) -> bool {
    !shown("req_body", body).contains("S3CRET")
}

#[test]
fn the_consoles_own_secrets_go_and_are_named() {
    let mut reply = json!({"rows": [{"key": "a", "api_token": "b", "password": "", "pass_count": "3", "url": "/?pin=1"}]});
    let expected = json!({"rows": [{"key": "[M]", "api_token": "[M]", "password": "", "pass_count": "3", "url": "/?pin=[M]"}]});
    assert_eq!(masked(reply.clone()), expected);
    let mut fields = BTreeSet::new();
    mask(&mut reply, "", &mut fields);
    assert_eq!(Vec::from_iter(fields), ["api_token", "key", "url"]);
}

#[test]
fn each_parser_finds_what_no_other_would() {
    assert_only_the_secret_goes(
        "req_body",
        &[
            r#"{"note":"pwd\u003dS3CRET"}"#,
            "--b\r\nContent-Disposition: form-data; filename=\"k\"; name=\"pwd\"\r\n\r\nS3CRET\r\n--b--",
            &format!("--b\r\nA: b\r\n\r\nkept\r\n--b--\r\n{LABELLED}"),
            "<?app pwd=S3CRET ?><a/>",
            "<a><value>kept</value><name>q</name><value>kept</value><name>pin</name><b>kept</b><value>S3CRET</value></a>",
            r#"<a><p name="q">kept</p><p value="S3CRET" size="3" name="pin"/></a>"#,
        ],
    );
}

#[test]
fn a_broken_text_is_searched_for_names() {
    assert_only_the_secret_goes(
        "req_body",
        &[
            "x <pwd>S3CRET</pwd>kept <pwd/>kept <pwd /> a>kept",
            "x pwd>=S3CRET pin=S3CRET y",
            r#"{"pwd": [S3CRET], "pin": S3CRET, "otp": S3CRET} cut"#,
        ],
    );
    assert_eq!(shown("req_body", "x pwd=[a] y"), "x pwd=[M] y");
    let with_gap = |bytes| format!("x name='pin'{}value='S3CRET'", " ".repeat(bytes));
    assert!(is_masked(&with_gap(188)) && !is_masked(&with_gap(189)));
}

#[test]
fn a_code_is_secret_only_if_it_looks_random() {
    assert_eq!(shown("url_path", "/a?code=0123456789abcde-"), "/a?code=[M]");
    assert_only_the_secret_goes(
        "url_path",
        &[
            "/a?code=0123456789abcde",
            "/a?code=abcdefghijklmnopq",
            "/a?code=0123456789abcde!",
        ],
    );
}

#[test]
fn only_a_cards_own_length_and_start_count() {
    assert_eq!(shown("url_path", "/2221000000000009"), "/[M]");
    assert_only_the_secret_goes(
        "url_path",
        &[
            "/2000000000000006",
            "/1111111111111117",
            "/x4111111111111111",
            "/40000000000000000002",
        ],
    );
}

#[test]
fn layers_are_followed_to_a_stated_depth() {
    let encoded = |times: usize| {
        (0..times).fold("pwd=S3CRET".to_owned(), |text, _| {
            utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string()
        })
    };
    let in_strings =
        |times| (0..times).fold(LABELLED.to_owned(), |text, _| json!([text]).to_string());
    let in_lists = |times: usize| "[".repeat(times) + LABELLED + &"]".repeat(times);
    let in_objects = |times: usize| r#"{"a":"#.repeat(times) + LABELLED + &"}".repeat(times);
    let deepest = |wrap: &dyn Fn(usize) -> String| {
        (0..30).take_while(|times| is_masked(&wrap(*times))).last()
    };
    assert_eq!(
        [
            &encoded as &dyn Fn(usize) -> String,
            &in_strings,
            &in_lists,
            &in_objects
        ]
        .map(deepest),
        [5, 4, 23, 23].map(Some)
    );
}

#[test]
fn an_attack_in_a_secret_shows_only_its_shape() {
    for (record, field, expected) in [
        (
            json!({"location": "cookie", "payload": "a-b_c' OR 1"}),
            "payload",
            "[M]' OR 1",
        ),
        (
            json!({"req_body": "pwd=aa!bb!cc", "payload": "!bb!"}),
            "payload",
            "![M]!",
        ),
        (
            json!({"req_header": "X-Auth: ab%27+OR+(cd)"}),
            "req_header",
            "X-Auth: [M]%[M]+OR+([M])",
        ),
        (
            json!({"req_body": r#"{"token":"rO0ABx=="}"#}),
            "req_body",
            r#"{"token":"[M]=="}"#,
        ),
    ] {
        assert_eq!(masked(record)[field], expected);
    }
}

#[test]
fn the_first_64_secrets_of_four_bytes_are_looked_for_again() {
    let secrets = Vec::from_iter((0..65).map(|at| format!("pin=x{at:03}")));
    let record = masked(
        json!({"req_body": format!("pin=abc&{}", secrets.join("&")), "rsp_body": "abc x063 x064"}),
    );
    assert_eq!(record["rsp_body"], "abc [M] x064");
}

#[test]
fn a_long_text_is_cut_by_characters() {
    assert_eq!(shown("url_path", &"é".repeat(4096)), "é".repeat(4096));
    let (head, tail) = (
        "a".repeat(3067) + " pwd=",
        " ".to_owned() + &"z".repeat(1023),
    );
    let text = format!("{head}{}{tail}", "x".repeat(900));
    assert_eq!(
        shown("req_body", &text),
        format!("{head}[cut: 900 more characters]{tail}")
    );
}
