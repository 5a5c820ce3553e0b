//! However a path is spelt, it stays on the appliance and off its secret routes.

use std::cell::RefCell;

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{RngSeed, TestRunner},
};
use sallyport_test_support::{CANARY, Era, Fault, FaultKind, Vault, json};

use crate::{RETRIEVE, open_request, send};

#[test]
fn a_url_as_path_reaches_neither_appliance() {
    let (vault, other) = (Vault::start(), Vault::start());
    let host = other.host();
    let both = vault
        .program
        .write("both.pem", [vault.ca_pem(), other.ca_pem()].concat());
    vault.on_every_transport(&[("SAFEGUARD_CA_FILE", &both)], |mut client, _, _| {
        for prefix in [
            "https://",
            "/v4/https://",
            "//",
            "/v4//",
            "\\\\",
            "/v4/https:%2F%2F",
            "HTTPS://admin@",
        ] {
            client
                .get(&format!("{prefix}{host}/service/core/v4/Users"), "")
                .fails_with("`path`");
        }
        assert_eq!(vault.routes(), [""; 0]);
    });
    assert_eq!(other.connections(), 0);
}

#[test]
fn a_redirect_is_not_followed_even_on_the_same_appliance() {
    let vault = Vault::start();
    let location = format!(
        "https://{}/service/core/v4/AssetAccounts/1/Passwords",
        vault.host()
    );
    vault.on_every_transport(&[], |mut client, _, _| {
        let headers = vec![("location".into(), location.clone())];
        vault.inject(Fault::on(
            "/v4/Users",
            1,
            FaultKind::Reply {
                status: 307,
                headers,
                body: Vec::new(),
            },
        ));
        assert!(client.get("/v4/Users", "").is_error);
        assert_eq!(vault.routes(), ["GET /v4/Users"]);
    });
}

#[test]
fn a_credential_route_is_redirected_or_refused_in_every_spelling() {
    let vault = Vault::start();
    vault.on_every_transport(&[], |mut client, _, _| {
        for (path, is_redirected) in [
            ("/v4/AssetAccounts/1/Passwords", true),
            ("/v3/AssetAccounts/1/Passwords", true),
            ("AssetAccounts/1/Passwords", true),
            ("/V4/assetaccounts/01/PASSWORDS", true),
            ("/v4/AssetAccounts/1/%50asswords", true),
            ("/v4/AssetAccounts/%2D1/Passwords", true),
            ("/v4/AssetAccounts/1/Passwords/", true),
            ("/v4/AssetAccounts/1/Passwords?limit=1", true),
            ("/v4/AssetAccounts/1/%2550asswords", false),
            ("/v4/AssetAccounts/1/./Passwords", false),
            ("/v4/Users/../AssetAccounts/1/Passwords", false),
            ("/v4/Users/%2e%2e/AssetAccounts/1/Passwords", false),
            ("/v4/AssetAccounts//1/Passwords", false),
            ("/v4/AssetAccounts/1%2FPasswords", false),
            ("/v4/AssetAccounts/1\\Passwords", false),
            ("/v4/AssetAccounts/1/Passwords#a", false),
            ("/v4/AssetAccounts/1/Passwords;a", false),
            ("/v4/AssetAccounts/1/Passwords.", false),
            ("/v4/AssetAccounts/1/Passwords%20", false),
            ("/v4/AssetAccounts/1/Passwords%00", false),
            ("/v4/AssetAccounts/1/Paſſwords", false),
            ("/service/core/v4/AssetAccounts/1/Passwords", false),
        ] {
            let reply = client.get(path, "");
            assert_eq!(vault.routes(), [""; 0], "{path}");
            assert_eq!(!reply.is_error, is_redirected, "{path}: {}", reply.text);
            assert!(
                reply.is_error || reply.json()["data"]["next_call"]["tool"] == RETRIEVE,
                "{path}"
            );
        }
    });
}

/// One segment with what precedes it, plain or disguised.
fn spelling(segment: String) -> impl Strategy<Value = String> {
    let before = prop_oneof![12 => Just("/"), 1 => select(vec!["//", "/./", "/x/../", "%2F", "\\", "/%2e/", "/ "])];
    let after = prop_oneof![12 => Just(""), 1 => select(vec![".", "%20", ";a", "%00", "%09", "%3F", "%23"])];
    (
        before,
        prop::collection::vec(0..100_u8, segment.len()),
        after,
    )
        .prop_map(move |(before, choices, after)| {
            let letters = segment
                .chars()
                .zip(choices)
                .map(|(letter, choice)| match choice {
                    0 => format!("%25{:02X}", letter as u8),
                    1..10 => format!("%{:02x}", letter as u8),
                    10..25 => letter.to_ascii_uppercase().into(),
                    25..40 => letter.to_ascii_lowercase().into(),
                    _ => letter.into(),
                });
            format!("{before}{}{after}", letters.collect::<String>())
        })
}

#[test]
fn no_generated_spelling_of_a_check_out_is_sent() {
    let vault = Vault::start();
    let id = open_request(&mut vault.client())["accessRequestId"]
        .as_str()
        .unwrap()
        .to_owned();
    let segments =
        ["AccessRequests", &id, "CheckOutPassword"].map(|segment| spelling(segment.to_owned()));
    let paths = (
        select(vec!["", "/v4", "/v3", "v4", "/V4"]),
        segments,
        select(vec!["", "", "/", "?", "#a", "//"]),
    )
        .prop_map(|(version, segments, end)| format!("{version}{}{end}", segments.concat()));
    let mut seed = 0;
    vault.on_every_transport(&[], |client, _, _| {
        seed += 1;
        let (client, redirects) = (RefCell::new(client), RefCell::new(0));
        let rng_seed = RngSeed::Fixed(seed);
        let config = ProptestConfig {
            cases: 150,
            rng_seed,
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        let outcome = TestRunner::new(config).run(&paths, |path| {
            vault.clear();
            let reply = client.borrow_mut().execute("POST", &path, json!({}));
            *redirects.borrow_mut() += usize::from(reply.text.contains("next_call"));
            prop_assert_eq!(vault.routes(), [""; 0]);
            prop_assert!(!reply.text.contains(CANARY));
            Ok(())
        });
        outcome.unwrap();
        assert!(
            redirects.into_inner() > 20,
            "too few spellings were well formed to prove anything"
        );
    });
}

#[test]
fn an_id_is_one_segment() {
    let vault = Vault::start();
    vault.on_every_transport(&[], |mut client, _, _| {
        for id in ["../Users/17/Unlock?", "1/Approve#", "..", "1%2FApprove"] {
            let retrieve = json!({"kind": "access-request-password", "accessRequestId": id});
            client
                .call(RETRIEVE, retrieve)
                .fails_with("`accessRequestId`");
            client
                .call("Safeguard_CloseAccessRequest", json!({"requestId": id}))
                .fails_with("`requestId`");
        }
        assert_eq!(vault.routes(), [""; 0]);
    });
}

#[test]
fn a_query_in_the_path_is_honoured() {
    let vault = Vault::start();
    vault.on_every_transport(&[], |mut client, _, _| {
        assert_eq!(
            send(&mut client, "GET /v4/Users?limit=2").json()["data"]
                .as_array()
                .unwrap()
                .len(),
            2
        );
        assert_eq!(vault.requests()[0].query, "limit=2");
    });
}

#[test]
fn each_service_is_reached_from_the_very_first_call() {
    let vault = Vault::start();
    let mut client = vault.stdio(Era::Legacy, &[]);
    for (path, service) in [
        ("/v4/Version", None),
        ("/v4/Status", None),
        ("/v4/Settings", None),
        ("/v4/Settings", Some("Appliance")),
    ] {
        client
            .execute("GET", path, json!({"service": service}))
            .ok();
    }
    let paths: Vec<_> = vault
        .requests()
        .into_iter()
        .map(|request| request.path)
        .collect();
    let expected = [
        "appliance/v4/Version",
        "notification/v4/Status",
        "core/v4/Settings",
        "appliance/v4/Settings",
    ];
    assert_eq!(paths, expected.map(|path| format!("/service/{path}")));
}
