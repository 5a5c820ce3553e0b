//! In any policy file a deny rule wins, and only an allow rule widens. The input is a path, then the file.

#![no_main]

use libfuzzer_sys::fuzz_target;
use sallyport_policy::{Access, Guards, Method, Policy, Request, Rules, Service};

fuzz_target!(|text: &str| {
    let Some((path, file)) = text.split_once('\n') else { return };
    let rules = match Rules::parse(file) {
        Ok(rules) => rules,
        Err(error) => return assert!(error.to_string().starts_with("line ")),
    };
    for method in [Method::Get, Method::Post, Method::Delete] {
        let admits = |access, file: &str| {
            let rules = Rules::parse(file).expect("a valid file stays valid with one more rule");
            let path = path.split('/').map(str::to_owned).collect();
            let request = Request { service: Service::Core, method, path, query: Vec::new(), body: None };
            Policy::Safeguard(Guards { access, rules, ..Guards::default() }).admit("Safeguard_Execute", request).is_ok()
        };
        assert!(!admits(Access::Full, &format!("{file}\ndeny * /v4/**")), "a deny rule lost");
        if admits(Access::ReadOnly, file) {
            assert!(admits(Access::Full, ""), "a rule opened what no setting may");
            assert!(rules.has_allow_rule() || admits(Access::ReadOnly, ""), "a deny rule widened access");
        }
        if path.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'/') {
            let denial = format!("{file}\ndeny {} /v4/{}", method.as_str(), path.to_ascii_lowercase());
            assert!(!admits(Access::Full, &denial), "a rule does not fit its own path");
        }
    }
});
