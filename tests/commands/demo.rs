//! The tour, `--demo` and `demo serve`: everything that works with no appliance and no settings.

use sallyport_test_support::{
    CANARY, Client, Era, HttpServer, Program, Value, Vault, free_port, json, shared_data,
};

use crate::Outcome;

#[test]
fn the_tour_plays_every_step_and_ignores_the_users_own_settings() {
    let own = Vault::start();
    let tour = Program::default().args(&["demo"]);
    let ended = tour
        .env(&[
            ("SAFEGUARD_HOST", &own.host()),
            ("SALLYPORT_ACCESS", "read-only"),
        ])
        .run("");
    let story = ended.ok();
    assert!(
        (1..=13).all(|step| story.contains(&format!("\n{step}. "))),
        "{story}"
    );
    assert!(
        story.contains("its token is revoked") && !story.contains(CANARY),
        "{story}"
    );
    assert_eq!((ended.stderr.as_str(), own.connections()), ("", 0));
}

#[test]
fn the_tour_also_plays_on_a_real_appliances_specs() {
    let Some(specs) = shared_data("safeguard-openapi") else {
        return;
    };
    Program::default()
        .args(&["demo", "--specs", specs.to_str().unwrap()])
        .run("")
        .ok();
}

#[test]
fn a_folder_with_no_specs_is_named() {
    Program::default()
        .args(&["demo", "--specs", "nowhere"])
        .run("")
        .fails(1, "nowhere");
}

#[test]
fn safeguard_demo_signs_in_by_itself_and_never_touches_a_configured_appliance() {
    let own = Vault::start();
    for era in [Era::Legacy, Era::Modern] {
        let mut client = Client::stdio(&own.as_user("auditor").args(&["--demo"]), era);
        assert_eq!(client.get("/v4/Me", "").json()["data"]["Name"], "admin");
        client.close();
    }
    assert_eq!(own.connections(), 0);
}

#[test]
fn safeguard_demo_over_http_offers_its_sign_in() {
    let program = Program::default().args(&[
        "safeguard",
        "--demo",
        "--http",
        "--urls",
        "http://127.0.0.1:0",
    ]);
    let server = HttpServer::start(&program);
    assert!(
        server
            .process
            .log()
            .contains("takes admin and demo-password")
    );
    let refused = server
        .client(Era::Modern, "")
        .post("tools/list", json!({}), &[]);
    assert!(
        refused.status == 401
            && refused
                .header("www-authenticate")
                .contains("resource_metadata")
    );
}

#[test]
fn safeline_demo_needs_no_config_on_either_transport() {
    let program = Program::default().args(&["safeline", "--demo"]);
    let server = HttpServer::start(&program.env(&[("LISTEN_PORT", &free_port().to_string())]));
    assert!(server.url.starts_with("http://127.0.0.1:"));
    for mut client in [
        Client::stdio(&program.args(&["--stdio"]), Era::Legacy),
        server.client(Era::Modern, ""),
    ] {
        let events = client
            .call(
                "get_attack_events",
                json!({"instance_id": "demo", "page_size": 2}),
            )
            .json();
        assert_eq!(events["nodes"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn demo_serve_prints_what_a_server_needs_to_connect() {
    let mut simulators = Program::default().args(&["demo", "serve"]).start();
    let addresses: Value =
        serde_json::from_str(&format!("{{{}", simulators.await_log("{"))).unwrap();
    let [host, pin] =
        ["host", "cert_sha256"].map(|key| addresses["safeguard"][key].as_str().unwrap());
    Program::default()
        .args(&["safeguard", "doctor", "--host", host, "--cert-sha256", pin])
        .run("")
        .ok();
    assert_ne!(addresses["safeline"]["host"].as_str().unwrap(), host);
    simulators.terminate();
    assert_eq!(simulators.wait(), Some(0));
}
