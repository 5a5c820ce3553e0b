//! In any policy file a deny rule wins, and only an allow rule widens. The input is a path, then the file.

use sallyport_policy::{Access, Guards, Method, Request, Rules};
use sallyport_product_safeguard::{EXECUTE, parse_rules};

pub fn check(text: &str) {
    let Some((path, file)) = text.split_once('\n') else {
        return;
    };
    let Ok(rules) = parse_rules(file) else { return };
    for method in [Method::Get, Method::Post, Method::Delete] {
        let admits = |access, file: &str| {
            let rules = match file {
                "" => Rules::default(),
                _ => parse_rules(file).expect("a valid file stays valid with one more rule"),
            };
            let path = path.split('/').map(str::to_owned).collect();
            let request = Request {
                method,
                ..Request::get("Core", path)
            };
            crate::admission::admit(
                Guards {
                    access,
                    rules,
                    ..Guards::default()
                },
                EXECUTE,
                request,
            )
            .is_some()
        };
        assert!(
            !admits(Access::Full, &format!("{file}\ndeny * /v4/**")),
            "a deny rule lost"
        );
        if admits(Access::ReadOnly, file) {
            assert!(
                admits(Access::Full, ""),
                "a rule opened what no setting may"
            );
            assert!(
                rules.has_allow_rule() || admits(Access::ReadOnly, ""),
                "a deny rule widened access"
            );
        }
        let is_word =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if path.split('/').all(is_word) {
            let denial = format!(
                "{file}\ndeny unlisted {} /v4/{}",
                method.as_str(),
                path.to_ascii_lowercase()
            );
            assert!(
                !admits(Access::Full, &denial),
                "a rule does not fit its own path"
            );
        }
    }
}
