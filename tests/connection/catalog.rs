//! The API catalog loads by itself, needs no sign-in unless the appliance insists, and survives a bad start.

use sallyport_test_support::{Client, Era, Fault, FaultKind, Reply, Vault, eventually, json};

use crate::{answer, received};

const SPECS: &str = "/swagger/";
const APPLIANCE_SPEC: &str = "/service/appliance/swagger/";
const CORE_SPEC: &str = "/service/core/swagger/";

fn discover(client: &mut Client, search: &str) -> Reply {
    client.call("Safeguard_Discover", json!({"search": search}))
}

#[test]
fn three_gzipped_specs_load_at_start_once_and_with_no_sign_in() {
    let vault = Vault::start();
    let mut client = vault.client();
    client.process().await_log("the API catalog is loaded");
    assert!(discover(&mut client, "users").ok().contains("/v4/Users"));
    client
        .call("Safeguard_Schema", json!({"path": "/v4/Users"}))
        .ok();
    let all = vault.received();
    assert_eq!(all.len(), 3);
    for request in all {
        assert!(
            request.path.contains(SPECS) && !request.headers.contains_key("authorization"),
            "{request:?}"
        );
        assert_eq!(request.headers["accept-encoding"], "gzip");
    }
}

#[test]
fn the_specs_are_fetched_side_by_side_and_tools_are_listed_meanwhile() {
    let vault = Vault::start();
    vault.inject(Fault::on(SPECS, 3, FaultKind::Hang));
    let mut client = vault.stdio(Era::Legacy, &[("SALLYPORT_TIMEOUT_SECONDS", "3600")]);
    eventually("all three are asked for", || vault.in_flight() == 3);
    assert_eq!(
        client.request("tools/list", json!({}))["result"]["tools"]
            .as_array()
            .unwrap()
            .len(),
        10
    );
}

#[test]
fn specs_that_need_a_token_load_after_sign_in() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.specs_need_token = true);
    assert!(
        discover(&mut vault.client(), "users")
            .ok()
            .contains("/v4/Users")
    );

    let mut by_device = Client::stdio(&vault.program, Era::Modern);
    discover(&mut by_device, "users").fails_with("Sign-in is needed");
    eventually("Discover works", || {
        discover(&mut by_device, "users").text.contains("/v4/Users")
    });
}

#[test]
fn a_file_that_needs_a_token_and_failed_is_fetched_by_a_later_discover() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.specs_need_token = true);
    let mut client = vault.client();
    client.process().await_log("will load after sign-in");
    vault.inject(answer(APPLIANCE_SPEC, usize::MAX, 503, &[], "busy"));
    eventually("Core's file is served", || {
        discover(&mut client, "users").text.contains("/v4/Users")
    });
    assert!(
        !discover(&mut client, "factory reset")
            .text
            .contains("/FactoryReset")
    );
    vault.heal();
    vault.clear();
    eventually("the last file is served", || {
        discover(&mut client, "factory reset")
            .text
            .contains("/FactoryReset")
    });
    assert_eq!(
        (
            received(&vault, APPLIANCE_SPEC).len(),
            vault.received().len()
        ),
        (1, 1)
    );
}

#[test]
fn one_bad_answer_at_start_is_retried_unnoticed_and_only_for_that_file() {
    for fault in [
        answer(CORE_SPEC, 1, 503, &[], "busy"),
        answer(
            CORE_SPEC,
            1,
            200,
            &[],
            r#"{"openapi": "3.0.1", "paths": {"/v4/Us"#,
        ),
        answer(CORE_SPEC, 1, 200, &[], "<html>Starting</html>"),
        Fault::on(CORE_SPEC, 1, FaultKind::CutShort),
        Fault::on(CORE_SPEC, 1, FaultKind::Reset),
    ] {
        let vault = Vault::start();
        vault.inject(fault.clone());
        assert!(
            discover(&mut vault.client(), "users")
                .ok()
                .contains("/v4/Users"),
            "{fault:?}"
        );
        assert_eq!(
            (
                received(&vault, CORE_SPEC).len(),
                received(&vault, SPECS).len()
            ),
            (2, 4),
            "{fault:?}"
        );
    }
}

#[test]
fn in_a_long_outage_discover_says_so_execute_works_and_the_load_resumes_by_itself() {
    let vault = Vault::start();
    vault.inject(answer(SPECS, usize::MAX, 503, &[], "busy"));
    let mut client = vault.client();
    discover(&mut client, "users")
        .fails_with("still loading")
        .fails_with("HTTP 503");
    assert_eq!(
        client.get("/v4/Users/1", "").json()["data"]["Name"],
        "admin"
    );
    vault.heal();
    client.process().await_log("the API catalog is loaded");
    assert!(discover(&mut client, "users").ok().contains("/v4/Users"));
}

#[test]
fn the_files_that_did_load_are_served_until_the_last_one_comes() {
    let vault = Vault::start();
    vault.inject(answer(APPLIANCE_SPEC, usize::MAX, 503, &[], "busy"));
    let mut client = vault.client();
    assert!(discover(&mut client, "users").ok().contains("/v4/Users"));
    vault.heal();
    client.process().await_log("the API catalog is loaded");
    assert!(
        discover(&mut client, "factory reset")
            .ok()
            .contains("/FactoryReset")
    );
}

#[test]
fn an_odd_entry_costs_only_itself() {
    let vault = Vault::start();
    let spec = json!({"openapi": "3.0.1", "paths": {
        "/v4/Gadgets": {"get": {"summary": "List gadgets."}},
        "/v4/Gadgets/Odd": {"get": 7},
        "/v4/Gadgets/{id}": {"get": {"summary": "Show one gadget."}},
    }});
    vault.inject(answer(CORE_SPEC, 1, 200, &[], spec.to_string()));
    let mut client = vault.client();
    let found = discover(&mut client, "gadgets");
    assert!(
        found.ok().contains("List gadgets") && found.text.contains("Show one gadget"),
        "{}",
        found.text
    );
    assert!(
        client
            .close()
            .contains("parts of the OpenAPI files could not be read")
    );
}

#[test]
fn a_real_appliances_specs_load_whole() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let ended = vault.program.args(&["doctor"]).run("");
    assert!(ended.stdout.contains("1068 operations"), "{}", ended.stdout);
    assert!(
        !ended.stderr.contains("could not be read"),
        "{}",
        ended.stderr
    );
}
