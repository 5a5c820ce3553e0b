//! The policy file, as operators write it.

use crate::{Access, Effects, Guards, Method, Operation, RuleError, Rules, Segment};

fn members() -> Operation {
    let segments = vec![
        Segment::Literal("Teams"),
        Segment::Number,
        Segment::Text,
        Segment::OneOf(&["Add", "Remove"]),
    ];
    Operation {
        method: Method::Post,
        segments,
    }
}

fn unlisted(word: &str, path: &str) -> Rules {
    Rules::parse(&format!("{word} unlisted * {path}"), &[]).unwrap()
}

#[test]
fn a_pattern_denies_its_own_paths_and_no_others() {
    for (pattern, path, expected) in [
        ("/v4/Users/*", "users/1", true),
        ("/v4/Users/{id}", "Users/1", true),
        ("/v4/Users/{id", "Users/1", false),
        ("/v4/Users/id}", "Users/1", false),
        ("/v4/Users/*", "Users", false),
        ("/v4/Users/*", "Users/1/Roles", false),
        ("/v4/Users/**", "Users", true),
        ("/v4/Users/*/**", "Users", false),
        ("/v4/Users/**", "Users/1/Roles", true),
        ("/v4/Users/**/", "Users/1", true),
        ("/v4/Users/", "Users/1", true),
        ("/v4/Users", "Users/1", false),
        ("/service/core/v3/Users", "Users", true),
        ("/service/core", "service/core", true),
        ("/service/core/Users", "service/core/Users", true),
        ("/other/core/v4/Users", "Users", false),
        (
            "/Settings/Trusted%20Servers",
            "Settings/Trusted Servers",
            true,
        ),
        ("/Settings/Size (MB)", "Settings/Size (MB)", true),
        ("/Users/Me", "Users/0x1", false),
        ("/Users/7", "Users/é", false),
        ("/Users/7", "Users/inf", false),
    ] {
        let segments = Vec::from_iter(path.split('/').map(str::to_owned));
        let is_denied = unlisted("deny", pattern)
            .denying(&[Method::Get], &segments)
            .is_some();
        assert_eq!(is_denied, expected, "{pattern} {path}");
    }
}

#[test]
fn a_final_slash_widens_only_a_denial_and_is_pointed_out() {
    let below = ["Users".to_owned(), "1".to_owned()];
    assert!(!unlisted("allow", "/Users/").allows(&[Method::Get], &below, false));
    let rules = Rules::parse(
        "deny unlisted * /A/\nallow unlisted * /B/\ndeny unlisted * /C",
        &[],
    )
    .unwrap()
    .set_by("RULES");
    let notes = Vec::from_iter(rules.notes());
    assert!(
        notes.len() == 1 && notes[0].starts_with("RULES, line 1: `deny unlisted * /A/`"),
        "{notes:?}"
    );
    let guards = Guards {
        access: Access::ReadOnly,
        rules,
        ..Guards::default()
    };
    assert!(
        guards
            .permit(&[Method::Put], &below, Effects::WRITE)
            .unwrap_err()
            .reason
            .ends_with("rule to RULES")
    );
}

#[test]
fn a_rule_must_fit_an_operation() {
    for (line, fits) in [
        ("allow POST /Teams/7/any/add", true),
        ("allow * /Teams/**", true),
        ("allow PUT /Teams/7/any/Add", false),
        ("allow POST /Teams/x/any/Add", false),
        ("allow POST /Teams/7/any/Drop", false),
    ] {
        let rules = Rules::parse(line, &[members()]);
        assert_eq!(
            matches!(rules, Err(RuleError::Unmatched(_))),
            !fits,
            "{line}"
        );
    }
    assert!(unlisted("allow", "/Teams/**").may_allow(&members(), false));
    assert!(!unlisted("allow", "/Teams/**").may_allow(&members(), true));
    assert!(!unlisted("deny", "/Teams/**").may_allow(&members(), false));
}

#[test]
fn what_only_looks_like_a_pattern_is_an_error() {
    for path in [
        "/Users/7 (the boss)",
        "/Users /Teams",
        "/Users/:id",
        "/**/Users",
    ] {
        let parsed = Rules::parse(&format!("deny unlisted * {path}"), &[]);
        assert!(
            matches!(parsed, Err(RuleError::Syntax { line: 1, .. })),
            "{path}"
        );
    }
}
