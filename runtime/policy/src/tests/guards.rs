//! What each of the operator's choices permits.

use crate::{Access, Confirm, Credentials, Effects, Guards, Method, Rule, Rules, parse_choice};

fn guards(access: Access, credentials: Credentials, rules: &str) -> Guards {
    let rules = Rules::parse(rules, &[]).unwrap_or_default();
    Guards {
        access,
        credentials,
        rules,
        ..Guards::default()
    }
}

#[test]
fn every_effect_has_a_bit_of_its_own() {
    assert_eq!(
        Effects::all().bits().count_ones() as usize,
        Effects::all().iter_names().count()
    );
    assert_eq!(Effects::all().bits(), (1 << 14) - 1);
}

#[test]
fn settings_and_rules_decide_in_order() {
    use {Access::*, Credentials::*};
    let (read, write, request) = (Effects::READ, Effects::WRITE, Effects::REQUEST);
    let (reveal, set) = (read | Effects::REVEALS, write | Effects::SETS_SECRET);
    let (allow, allow_all) = ("allow unlisted * /Users", "allow unlisted * /**");
    for (access, credentials, rules, effects, expected) in [
        (Full, Link, "", write, None),
        (Full, Link, "", reveal, None),
        (Full, Off, "", read, None),
        (Full, Off, allow, reveal, Some(Rule::CredentialsOff)),
        (Full, Link, "", set, Some(Rule::SetsSecret)),
        (Full, Link, allow, set, None),
        (Full, Inline, "", set, None),
        (
            Full,
            Link,
            "allow unlisted * /Users\ndeny unlisted * /**",
            read,
            Some(Rule::PolicyFile),
        ),
        (Requests, Link, "", read, None),
        (Requests, Link, "", request | Effects::REVEALS, None),
        (Requests, Link, "", reveal, Some(Rule::Access)),
        (Requests, Link, "", write, Some(Rule::Access)),
        (ReadOnly, Link, "", read, None),
        (ReadOnly, Link, "", request, Some(Rule::Access)),
        (ReadOnly, Link, allow, reveal, None),
        (ReadOnly, Link, allow_all, write, None),
        (ReadOnly, Link, allow_all, reveal, Some(Rule::Access)),
        (
            ReadOnly,
            Link,
            "allow unlisted GET /Users",
            write,
            Some(Rule::Access),
        ),
        (
            ReadOnly,
            Link,
            "allow unlisted * /Teams",
            write,
            Some(Rule::Access),
        ),
    ] {
        let permitted =
            guards(access, credentials, rules).permit(&[Method::Post], &["Users".into()], effects);
        assert_eq!(
            permitted.err().map(|refusal| refusal.rule),
            expected,
            "{access} {credentials} {rules} {effects:?}"
        );
    }
}

#[test]
fn only_read_only_access_with_no_allow_rule_changes_nothing() {
    let is_read_only = |access, rules| guards(access, Credentials::Link, rules).is_read_only();
    assert!(is_read_only(Access::ReadOnly, "deny unlisted * /A"));
    assert!(
        !is_read_only(Access::ReadOnly, "allow unlisted * /A")
            && !is_read_only(Access::Requests, "")
    );
}

#[test]
fn each_setting_confirms_its_own_effects() {
    let effects = [
        Effects::REQUEST,
        Effects::WRITE,
        Effects::DELETE,
        Effects::DANGEROUS,
        Effects::ALWAYS_ASKS,
    ];
    for (word, expected) in [
        (" None", [false, false, false, false, true]),
        ("dangerous", [false, false, false, true, true]),
        ("deletes", [false, false, true, true, true]),
        ("WRITES", [false, true, false, true, true]),
    ] {
        let setting: Confirm = parse_choice(word).unwrap();
        assert_eq!(
            effects.map(|effect| setting.covers(effect)),
            expected,
            "{word}"
        );
    }
    assert!(
        parse_choice::<Confirm>("some")
            .unwrap_err()
            .contains("deletes, writes")
    );
}
