//! What users stored with the first release still opens. That release wrote `stored.json`.

use sallyport_test_support::{CANARY, Program, Value, Vault};

use crate::{
    ask_who, ready,
    sign_in::{PUBLIC, authorize},
    stop,
};

fn stored() -> Value {
    serde_json::from_str(include_str!("../data/stored.json")).unwrap()
}

#[test]
fn a_key_file_a_sealed_token_and_a_client_id_still_work() {
    let (vault, stored) = (Vault::start(), stored());
    let text = |name: &str| stored[name].as_str().unwrap();
    let key = vault.program.write("seal.key", text("key"));
    let sealed = ready(
        &vault,
        &[
            ("MCP_PUBLIC_URL", PUBLIC),
            ("SALLYPORT_SEAL_KEY_FILE", &key),
        ],
    );
    ask_who(&sealed, text("access_token"), &[]);
    let relayed = &vault.requests()[0].headers["authorization"];
    assert!(
        relayed.to_str().unwrap().contains(CANARY),
        "the token was not unsealed"
    );

    let without_key = ready(&vault, &[("MCP_PUBLIC_URL", PUBLIC)]);
    for (server, client_id) in [
        (&sealed, "client_id"),
        (&without_key, "client_id_without_key"),
    ] {
        let consent = server.fetch("GET", &authorize(text(client_id), &[]), &[], "");
        assert!(
            consent.status == 200 && consent.body.contains("Editor"),
            "{}",
            consent.body
        );
    }
}

#[test]
fn an_audit_file_still_verifies_and_grows() {
    let (vault, stored) = (Vault::start(), stored());
    let lines = stored["audit"].as_array().unwrap().iter();
    let text: String = lines
        .flat_map(|line| [line.as_str().unwrap(), "\n"])
        .collect();
    let path = vault.program.write("audit", &text);
    stop(ready(&vault, &[("SALLYPORT_AUDIT_FILE", &path)]));
    let grown = std::fs::read_to_string(&path).unwrap();
    assert!(grown.starts_with(&text) && grown.len() > text.len());
    assert_eq!(
        Program::default()
            .args(&["audit", "verify", &path])
            .run("")
            .code,
        Some(0)
    );
}
