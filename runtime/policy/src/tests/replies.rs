//! Credentials as the person is shown them, and replies that cannot be masked.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::json;

use crate::{Body, Reply, Secret, claimed_subject, describe_body, is_too_dense};

#[test]
fn a_credential_is_marked_for_the_user_alone() {
    for (bytes, file, expected) in [
        (&br#""pw""#[..], None, "Head\npw"),
        (b"no JSON", None, "Head\nno JSON"),
        (b"[]", None, "Head\n(no entries)"),
        (
            br#"[{"A":{"B":1,"C":null}},{"Key":"a\nb"}]"#,
            None,
            "Head\nA.B: 1\n\nKey:\na\nb",
        ),
        (br#""a file""#, Some("file"), "Head\n\"a file\""),
    ] {
        let block = Secret::new(bytes.into(), file).block("Head");
        assert_eq!(
            block,
            json!({"type": "text", "text": expected, "annotations": {"audience": ["user"]}})
        );
    }
    let block = Secret::new(b"a\0".into(), Some("file")).block("Head");
    assert!(block["resource"]["blob"] == "YQA=" && block["annotations"]["audience"][0] == "user");
}

#[test]
fn a_content_type_is_quoted_only_if_it_is_plain() {
    for (content_type, body, expected) in [
        ("text/plain; charset=x", "{", "1 bytes of text/plain"),
        ("text/plain", "<", "1 bytes of text/plain"),
        ("a secret", "x", "1 bytes that are not JSON"),
        (&"x".repeat(80), "x", "1 bytes that are not JSON"),
        ("", "x", "1 bytes that are not JSON"),
    ] {
        let described = describe_body(content_type, body.as_bytes());
        assert!(
            matches!(described, Body::Unexpected(words) if words == expected),
            "{content_type}"
        );
    }
}

#[test]
fn only_2xx_is_a_success() {
    let succeeded = |status| {
        Reply {
            status,
            content_type: "",
            bytes: Vec::new(),
            token: "",
            sent_secrets: &[],
        }
        .succeeded()
    };
    assert_eq!(
        [199, 200, 299, 300].map(succeeded),
        [false, true, true, false]
    );
}

#[test]
fn the_limit_on_values_is_exact() {
    let commas = |count| is_too_dense((",".repeat(count) + &" ".repeat(72_000 - count)).as_bytes());
    assert!(!commas(53_000) && commas(53_001));
}

#[test]
fn a_token_claims_its_subject() {
    let token = format!("a.{}.c", URL_SAFE_NO_PAD.encode(r#"{"sub":"ana"}"#));
    assert_eq!(claimed_subject(&token).as_deref(), Some("ana"));
}
