//! What a request is taken to be, and when it is refused for its form.

use std::sync::Arc;

use serde_json::{Value, json};

use super::directory::{Directory, request};
use crate::{
    Actor, Admitted, CanonicalPath, Credentials, Effects, Guards, MASK, Method, Policy, Refusal,
    Request, Review, Route, Rule, Rules, Upload, WriteKind,
};

fn policy(guards: Guards) -> Policy {
    Policy {
        product: Box::new(Directory::default()),
        guards,
    }
}

fn admit(request: Request) -> Result<Admitted, Refusal> {
    policy(Guards::default()).admit(Actor::Tool("tool"), request)
}

fn rule(request: Request) -> Option<Rule> {
    admit(request).err().map(|refusal| refusal.rule)
}

fn with_file(line: &str, body: Value) -> Request {
    let file = Upload {
        name: "a".into(),
        bytes: b"text".to_vec().into(),
    };
    Request {
        file: Some(Arc::new(file)),
        ..request(line, body)
    }
}

#[test]
fn each_fault_has_its_rule() {
    for (line, body, expected) in [
        (
            "POST Users",
            json!({"Name": "ana", "Tags": [{"A": 1}]}),
            None,
        ),
        (
            "POST Users",
            json!({"Password": "x"}),
            Some(Rule::SetsSecret),
        ),
        ("PUT Users/1/Password", json!("x"), Some(Rule::SetsSecret)),
        ("POST Requests", json!({"Password": "x"}), None),
        (
            "POST Users",
            json!({"Tags": [format!("a {MASK}")]}),
            Some(Rule::MaskInBody),
        ),
        (
            "POST Users",
            json!({"Mail": {"Host": 1, "hoſt": 2}}),
            Some(Rule::Malformed),
        ),
        ("POST Users", json!({"Name": "$ask"}), Some(Rule::Malformed)),
        (
            "GET Users",
            json!({"Password": "$ask"}),
            Some(Rule::Malformed),
        ),
        (
            "POST Users",
            json!([{"Password": "$ask"}, {"Password": "x"}]),
            Some(Rule::SetsSecret),
        ),
        ("POST Files", Value::Null, Some(Rule::NeedsFile)),
        ("GET Backup", Value::Null, Some(Rule::Never)),
        ("GET Users/..", Value::Null, Some(Rule::Path)),
    ] {
        assert_eq!(rule(request(line, body.clone())), expected, "{line} {body}");
    }
    let broken = Request {
        body: Some("{".into()),
        ..request("POST Users", Value::Null)
    };
    assert_eq!(rule(broken), Some(Rule::Malformed));
    let refusal = admit(request("POST Users", json!({"Password": "x"})))
        .err()
        .unwrap()
        .to_string();
    assert!(
        refusal.starts_with("Refused by rule `sets-secret`")
            && refusal.ends_with("Let the person type it."),
        "{refusal}"
    );
}

#[test]
fn sizes_have_limits() {
    let with_query =
        |bytes: usize| request("GET Users", Value::Null).with_option("abc", "x".repeat(bytes - 5));
    assert_eq!(
        [16 << 10, (16 << 10) + 1].map(|bytes| rule(with_query(bytes))),
        [None, Some(Rule::Malformed)]
    );
    let with_body = |bytes: usize| Request {
        body: Some("1".to_owned() + &" ".repeat(bytes - 1)),
        ..request("POST Users", Value::Null)
    };
    assert_eq!(
        [4 << 20, (4 << 20) + 1].map(|bytes| rule(with_body(bytes))),
        [None, Some(Rule::Malformed)]
    );
    let is_path = |count, bytes| CanonicalPath::new(vec!["x".repeat(bytes); count]).is_ok();
    assert!(is_path(16, 256) && !is_path(17, 1) && !is_path(0, 1) && !is_path(1, 257));
}

#[test]
fn a_file_goes_in_one_place() {
    for (line, body, expected) in [
        ("POST Files", Value::Null, None),
        ("PUT Users/1/Password", Value::Null, None),
        ("POST Certificates", json!({"Name": "a"}), None),
        (
            "POST Certificates",
            json!({"data": "a"}),
            Some(Rule::Malformed),
        ),
        ("POST Files", json!({}), Some(Rule::Malformed)),
        ("PATCH Users/1", Value::Null, Some(Rule::Malformed)),
    ] {
        assert_eq!(rule(with_file(line, body)), expected, "{line}");
    }
}

#[test]
fn blanks_are_filled_in_order_and_then_count_as_secrets() {
    let body = json!([{"Name": "a"}, {"Password": " $ASK "}, {"Password": "$ask"}]);
    let mut admitted = admit(request("POST Users/BatchCreate", body)).unwrap();
    assert!(admitted.secrets.is_empty());
    admitted.fill_blanks(&mut ["one"].into_iter());
    assert_eq!(
        admitted.body,
        Some(json!([{"Name": "a"}, {"Password": "one"}, {"Password": "$ask"}]))
    );
    assert_eq!(*admitted.secrets, ["one"]);
    assert!(admitted.blanks.len() == 1 && admitted.blanks[0].path == ["2", "Password"]);
    assert!(admit(request("PUT Users/1/Password", json!("$ask"))).is_ok());
}

#[test]
fn an_edit_is_sent_as_a_put_and_answers_to_both_methods() {
    let edit = || request("PATCH Users/1", json!({}));
    let admitted = admit(edit()).unwrap();
    assert!(admitted.is_edit && admitted.target.method.as_str() == "PUT");
    assert_eq!(
        (
            admitted.target.path.to_string().as_str(),
            admitted.target.path.last()
        ),
        ("/Users/1", "1")
    );
    for method in [Method::Put, Method::Patch] {
        let rules = Rules::parse(&format!("deny unlisted {method} /**"), &[]).unwrap();
        let policy = policy(Guards {
            rules,
            ..Guards::default()
        });
        assert!(
            policy.admit(Actor::Gate, edit()).is_err() && policy.admit_current_user().is_some()
        );
    }
}

#[test]
fn a_secret_in_a_body_is_shown_masked() {
    let inline = policy(Guards {
        credentials: Credentials::Inline,
        ..Guards::default()
    });
    let admitted = inline
        .admit(Actor::Gate, request("POST Users", json!({"Password": "x"})))
        .unwrap();
    assert_eq!(admitted.shown_body, Some(json!({"Password": MASK})));
    assert_eq!(
        admitted.route.effects,
        Effects::WRITE | Effects::SETS_SECRET
    );
}

#[test]
fn the_product_says_which_tools_and_roots_there_are() {
    let policy = policy(Guards::default());
    assert!(policy.offers("tool") && !policy.offers("other"));
    assert_eq!([policy.root("Main"), policy.root("None")], ["/api", ""]);
    assert_eq!(policy.product.wire().credential("abc"), "Bearer abc");

    assert!(WriteKind::Batch.is_batch() && !WriteKind::Other.is_batch());
}

#[test]
fn a_refusal_names_its_properties() {
    assert_eq!(
        Refusal::new(Rule::Erases, "")
            .about(vec!["Name".into()])
            .properties,
        ["Name"]
    );
}

#[test]
fn a_review_adds_its_sentence_once() {
    let mut route = Route::default();
    route.add_review(Review::ByDefault("One."));
    route.add_review(Review::ByDefault("One."));
    assert_eq!(
        (route.effects, &route.cautions[..]),
        (Effects::DANGEROUS, &["One."][..])
    );
    route.add_review(Review::Always("Two."));
    route.add_review(Review::Always("Two."));
    assert_eq!(route.effects, Effects::DANGEROUS | Effects::ALWAYS_ASKS);
}
