//! Seeded property tests of what is admitted and what is masked.

use percent_encoding::percent_decode_str;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use sallyport_policy::{
    Actor, Admitted, Body, CanonicalPath, Effects, Guards, Method, Policy, Product, Reply, Request,
    Target,
};
use serde_json::{Value, json};

use crate::{
    product::Safeguard,
    routes::{Row, SERVICES, table},
    scope::EXECUTE,
};

const CANARY: &str = "canary-7f3a";

fn execute(api: &str, method: Method, path: Vec<String>) -> Option<Admitted> {
    let policy = Policy {
        product: Box::new(Safeguard::default()),
        guards: Guards::default(),
    };
    policy
        .admit(
            Actor::Tool(EXECUTE),
            Request {
                method,
                ..Request::get(api, path)
            },
        )
        .ok()
}

/// What a component gets when a route that no table has answers with this.
fn screened(status: u16, reply: &Value) -> String {
    let admitted =
        execute("Core", Method::Get, vec!["Unheard".into()]).expect("a read is admitted");
    let bytes = reply.to_string().into_bytes();
    let reply = Reply {
        status,
        content_type: "application/json",
        bytes,
        token: "",
        sent_secrets: &[],
    };
    match Safeguard::default().screen(&admitted.route, reply).body {
        Body::Json(text) | Body::Text(text) | Body::Withheld(text) | Body::Unexpected(text) => text,
        Body::Empty | Body::Secret(_) => panic!("the reply is neither empty nor a credential"),
    }
}

/// Each letter as it is, in the other case, or as a non-ASCII letter that folds to it.
fn respell(text: &str, choices: &mut impl Iterator<Item = u8>) -> String {
    let respelt = text
        .chars()
        .zip(choices)
        .map(|(letter, choice)| match (letter, choice) {
            ('s' | 'S', 0) => 'ſ',
            ('i' | 'I', 0) => 'ı',
            ('k' | 'K', 0) => '\u{212a}',
            (_, 1) => letter.to_ascii_uppercase(),
            (_, 2) => letter.to_ascii_lowercase(),
            _ => letter,
        });
    respelt.collect()
}

fn secret_route() -> impl Strategy<Value = &'static Row> {
    select(
        table()
            .iter()
            .filter(|route| route.effects.contains(Effects::REVEALS))
            .collect::<Vec<_>>(),
    )
}

/// A secret field under any layers of lists, objects and JSON in a string.
fn buried_secret() -> impl Strategy<Value = Value> {
    let ending = select(vec![
        "Password",
        "PASSPHRASE",
        "secret",
        "PrivateKey",
        "ApiKey",
        "AuthenticationString",
    ]);
    let field = ("[A-Za-z]{0,8}", ending, ".{0,4}").prop_map(
        |(prefix, ending, noise)| json!({prefix + ending: noise + CANARY, "HasPassword": true}),
    );
    (field, prop::collection::vec(0..4_u8, 0..8)).prop_map(|(field, layers)| {
        layers.into_iter().fold(field, |inner, layer| match layer {
            0 => json!([1, inner]),
            1 => json!({"Name": "db", "Nested": inner}),
            2 => json!({"Note": format!(" {inner:#}")}),
            _ => json!({"NewValue": inner.to_string()}),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_spelling_of_a_secret_route_is_admitted_for_execute(
        route in secret_route(),
        service in select(SERVICES.map(|(name, _)| name).to_vec()),
        id in "[+0]?[0-9]{1,4}|[a-f0-9-]{8}",
        choices in prop::collection::vec(0..5_u8, 1..40),
        ending in select(vec!["", "", "", ".", " ", ";a", "%20", "/", "#", "?a", "\t", "\u{a0}"]),
    ) {
        let mut choices = choices.into_iter().cycle();
        let spell = |part: &str| if part.starts_with('{') { id.clone() } else { respell(part, &mut choices) };
        let mut path: Vec<_> = route.segments().map(spell).collect();
        path.last_mut().unwrap().push_str(ending);
        prop_assert!(execute(service, route.method, path).is_none());
    }

    #[test]
    fn the_path_that_is_sent_reads_back_as_the_one_judged(
        segments in prop::collection::vec("[a-c./%?#;:@ +\\\\é]{0,3}|\\PC{1,5}", 1..4),
    ) {
        if let Ok(path) = CanonicalPath::new(segments.clone()) {
            let target = Target { api: String::new(), method: Method::Get, path, query: Vec::new() };
            let target = target.encode("/service/core/v4");
            let sent = target.strip_prefix("/service/core/v4/").unwrap();
            prop_assert!(sent.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~%/".contains(&byte)));
            // Decoded twice and split afterwards, as the most careless server would.
            let once = percent_decode_str(sent).decode_utf8().unwrap();
            let twice = percent_decode_str(&once).decode_utf8().unwrap();
            prop_assert_eq!(twice.split(['/', '\\']).collect::<Vec<_>>(), segments);
            prop_assert!(!twice.split('/').any(|part| matches!(part, "" | "." | "..")));
        }
    }

    #[test]
    fn a_secret_field_is_masked_however_it_is_buried(reply in buried_secret(), status in select(vec![200, 400, 500])) {
        let text = screened(status, &reply);
        prop_assert!(!text.contains(CANARY), "{}", text);
        prop_assert!(serde_json::from_str::<Value>(&text).is_ok(), "{}", text);
    }

    #[test]
    fn a_reply_without_a_secret_field_is_unchanged(name in "[^:=\\pC]{0,12}", flag in any::<bool>(), code in any::<u32>()) {
        let reply = json!([{"Name": name, "HasPassword": flag, "Error": {"Code": code}, "Password": null}]);
        prop_assert_eq!(screened(200, &reply), reply.to_string());
    }

    #[test]
    fn a_deny_rule_wins_and_a_rule_opens_no_secret_route(
        denied in select(table().iter().collect::<Vec<_>>()),
        id in 0..10_000_u32,
    ) {
        let fill = |part: &str| match part {
            "{operation}" => "Add".to_owned(),
            _ if part.starts_with('{') => id.to_string(),
            _ => part.to_owned(),
        };
        let path: Vec<_> = denied.segments().map(fill).collect();
        let admits = |rules: &str| {
            let guards = Guards { rules: crate::product::parse_rules(rules).unwrap(), ..Guards::default() };
            let request = Request { method: denied.method, ..Request::get(denied.service, path.clone()) };
            Policy { product: Box::new(Safeguard::default()), guards }.admit(Actor::Tool(EXECUTE), request).is_ok()
        };
        let rule = format!("deny {} /v4/{}", denied.method.as_str(), path.join("/").to_lowercase());
        let both = format!("allow * /v4/**\n{rule}");
        prop_assert!(!admits(&both));
        prop_assert!(!(denied.effects.contains(Effects::REVEALS) && admits("allow * /v4/**")));
    }
}
