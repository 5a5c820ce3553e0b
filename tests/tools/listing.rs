//! What a client reads before its first call, and signing in and out.

use sallyport_test_support::{Era, Value, Vault, json};

use crate::{answer_once, assert_has, list, spec::members, start};

fn tools() -> Value {
    Vault::start().client().request("tools/list", json!({}))["result"]["tools"].take()
}

#[test]
fn the_tool_list_changes_only_on_purpose() {
    insta::assert_snapshot!("tools", serde_json::to_string_pretty(&tools()).unwrap());
}

#[test]
fn the_whole_tool_list_reply_is_under_8000_bytes_in_both_eras() {
    let vault = Vault::start();
    for era in [Era::Legacy, Era::Modern] {
        let bytes = vault
            .stdio(era, &[])
            .request("tools/list", json!({}))
            .to_string()
            .len();
        println!("tools/list, {era:?}: {bytes} bytes");
        assert!(bytes < 8000, "{era:?}: {bytes}");
    }
}

#[test]
fn schemas_use_only_what_every_client_reads() {
    for tool in list(&tools()) {
        let schema = &tool["inputSchema"];
        assert!(
            schema["type"] == "object" && schema["properties"].is_object(),
            "{tool}"
        );
        assert!(
            members(schema)
                .all(|(key, _)| ["type", "properties", "required"].contains(&key.as_str())),
            "{tool}"
        );
        for (name, property) in members(&schema["properties"]) {
            // Some clients refuse an array that does not say what it holds.
            assert_eq!(
                property["type"] == "array",
                property["items"]["type"].is_string(),
                "{name}"
            );
            assert!(
                matches!(
                    property["type"].as_str(),
                    Some("string" | "integer" | "boolean" | "array")
                ),
                "{name}"
            );
            assert!(
                members(property).all(
                    |(key, _)| ["type", "description", "enum", "items"].contains(&key.as_str())
                ),
                "{name}"
            );
        }
    }
}

#[test]
fn each_tool_keeps_its_arguments_and_its_annotations_tell_the_truth() {
    let expected = [
        ("Connect", "readOnly idempotent openWorld", ""),
        ("Disconnect", "destructive idempotent openWorld", ""),
        (
            "Discover",
            "readOnly idempotent",
            "service search method query verbose",
        ),
        ("Schema", "readOnly idempotent", "path method depth"),
        (
            "Reference",
            "readOnly idempotent",
            "topic search id name pattern path limit",
        ),
        (
            "Execute",
            "destructive openWorld",
            "method path query body format",
        ),
        ("Apply", "destructive openWorld", "steps undo dryRun expect"),
        (
            "OpenAccessRequest",
            "openWorld",
            "accountId accessRequestType assetId durationDays durationHours durationMinutes \
          reasonComment reasonCodeId ticketNumber isEmergency",
        ),
        (
            "CloseAccessRequest",
            "destructive idempotent openWorld",
            "requestId comment allFields",
        ),
        (
            "RetrieveCredential",
            "destructive openWorld",
            "kind accessRequestId accountId apiKeyId",
        ),
    ];
    let tools = tools();
    assert_eq!(list(&tools).len(), expected.len());
    for (tool, (name, hints, arguments)) in list(&tools).iter().zip(expected) {
        assert_eq!(tool["name"], format!("Safeguard_{name}"));
        for hint in ["readOnly", "destructive", "idempotent", "openWorld"] {
            assert_eq!(
                tool["annotations"][format!("{hint}Hint")],
                hints.contains(hint),
                "{name} {hint}"
            );
        }
        for argument in arguments.split_whitespace() {
            assert!(
                tool["inputSchema"]["properties"][argument].is_object(),
                "{name} {argument}"
            );
        }
    }
}

#[test]
fn connect_names_the_person_and_disconnect_revokes_the_token() {
    let (vault, mut client) = start();
    let place = format!(
        "Connected and authenticated to Safeguard appliance at {}.",
        vault.host()
    );
    assert_has(
        client.call("Safeguard_Connect", json!({})).ok(),
        &[&place, "Principal: Admin (Local).", "minutes", "UTC"],
    );
    assert_has(
        client.call("Safeguard_Disconnect", json!({})).ok(),
        &["revoked"],
    );
    assert_eq!(vault.live_tokens(), 0);
    assert_has(
        client.call("Safeguard_Disconnect", json!({})).ok(),
        &["Not signed in"],
    );
}

#[test]
fn a_failed_sign_out_is_not_reported_as_done() {
    let (vault, mut client) = start();
    answer_once(&vault, "Token/Logout", 500, &[], "");
    client
        .call("Safeguard_Disconnect", json!({}))
        .fails_with("may still be valid");
}
