//! Each call reaches the operation that it names, in that operation's service.

use sallyport_test_support::{Era, Vault, json};

use crate::{queries, spec::Specs, start};

#[test]
fn every_real_operation_is_sent_or_redirected_or_refused_with_its_reason() {
    let (Some(specs), Some(vault)) = (Specs::load(), Vault::with_real_specs()) else {
        return;
    };
    let mut client = vault.stdio(Era::Modern, &[crate::INLINE, crate::UNCONFIRMED]);
    client.call("Safeguard_Connect", json!({})).ok();
    vault.configure(|behaviour| behaviour.schema_only = true);
    let (mut sent, mut redirected, mut refused, mut faults) = (0, 0, Vec::new(), Vec::new());
    let mut operations = specs.operations();
    operations.sort_by_key(|operation| operation.template == "/v4/Token/Logout");
    for operation in operations {
        let (method, path) = (operation.method(), operation.concrete_path());
        let is_shared = path.starts_with("/v4/Settings");
        // A PUT of `{}` would erase, and is refused.
        let body = (method != "GET" && method != "PUT")
            .then(|| json!({}))
            .filter(|_| operation.body().is_some());
        vault.clear();
        let reply = client.execute(
            &method,
            &path,
            json!({"body": body, "service": is_shared.then_some(operation.service)}),
        );
        let expected = format!(
            "{method} /service/{}{path}",
            operation.service.to_lowercase()
        );
        let received: Vec<_> = vault
            .received()
            .iter()
            .filter(|request| method == "GET" || request.method != "GET")
            .map(|request| format!("{} {}", request.method, request.path))
            .collect();
        match (reply.is_error, received.as_slice()) {
            (false, [only]) if *only == expected && reply.json()["meta"]["notices"].is_array() => {
                sent += 1
            }
            (false, [])
                if reply.json()["data"]["next_call"]["tool"] == "Safeguard_RetrieveCredential" =>
            {
                redirected += 1
            }
            (true, []) if reply.text.starts_with("Refused") => refused.push(operation.label()),
            _ => faults.push(format!("{expected}: {received:?}: {}", reply.text)),
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert_eq!(
        (sent, redirected, refused.len()),
        (1022, 30, 16),
        "{refused:#?}"
    );
}

#[test]
fn each_service_is_reached_as_the_very_first_call() {
    let vault = Vault::start();
    for (path, service, expected) in [
        ("/v4/Status", None, "/service/notification/v4/Status"),
        ("/v4/Version", None, "/service/appliance/v4/Version"),
        ("/v4/Settings", None, "/service/core/v4/Settings"),
        (
            "/v4/Settings",
            Some("appliance"),
            "/service/appliance/v4/Settings",
        ),
    ] {
        let reply = vault
            .client()
            .execute("GET", path, json!({"service": service}));
        assert_eq!(
            reply.notices().contains(&"service_ambiguous".into()),
            expected.contains("core"),
            "{path}"
        );
        assert_eq!(vault.requests().last().unwrap().path, expected);
    }
}

#[test]
fn status_needs_no_sign_in() {
    let vault = Vault::start();
    assert_eq!(
        vault.client().get("/v4/Status", "").json()["data"]["ApplianceCurrentState"],
        "Online"
    );
    assert!(
        vault
            .received()
            .iter()
            .all(|request| !request.path.contains("RSTS"))
    );
}

#[test]
fn every_spelling_of_a_path_is_sent_as_v4_with_its_query() {
    let (vault, mut client) = start();
    for path in [
        "/v4/Users?limit=2",
        " v4/Users/?limit=2 ",
        "/v3/Users?limit=2",
        "Users?limit=2",
    ] {
        vault.clear();
        assert_eq!(
            client.execute(" get ", path, json!({})).json()["meta"]["paging"]["returned"],
            2,
            "{path}"
        );
        assert_eq!(
            (vault.routes(), queries(&vault)),
            (vec!["GET /v4/Users".into()], vec!["limit=2".into()]),
            "{path}"
        );
    }
}

#[test]
fn a_path_that_no_catalog_knows_is_still_sent() {
    let (vault, mut client) = start();
    client.get("/v4/Novelties", "").fails_with("HTTP 404");
    client.get("/v4/Novelties/7", "").fails_with("HTTP 404");
    assert_eq!(queries(&vault), ["limit=50", ""]);
}
