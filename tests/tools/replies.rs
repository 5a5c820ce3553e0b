//! Odd and empty answers are named for what they are.

use sallyport_test_support::{Fault, FaultKind, json};

use crate::{JSON, answer_once, assert_has, start};

#[test]
fn an_answer_that_is_no_data_is_an_error_that_names_it() {
    let (vault, mut client) = start();
    let invalid = r#"{"Code":70000,"Message":"Invalid.","InnerError":{"Message":"Deeper."},"ModelState":{"Name":["Needed."]}}"#;
    let lines = "Safeguard API error (HTTP 400).\nMessage: Invalid.\nCode: 70000\nInnerError: Deeper.\n\
                 Validation errors:\n- Name: Needed.\nHint: Correct the fields listed above.";
    for (status, header, body, expected) in [
        (
            200,
            ("content-type", "text/html"),
            "<html>Maintenance</html>",
            "an HTML page",
        ),
        (200, JSON, r#"[{"Id":1},{"Id"#, "broken JSON"),
        (429, ("retry-after", "120"), "", "Retry-After: 120 seconds"),
        (400, JSON, invalid, lines),
        (400, JSON, "{}", "Safeguard_Schema"),
        (409, JSON, "{}", "Read the entity again"),
        (422, JSON, "{}", "types"),
    ] {
        answer_once(&vault, "/Users", status, &[header], body);
        client.get("/v4/Users", "").fails_with(expected);
    }
}

#[test]
fn a_binary_reply_is_described_and_an_empty_one_is_null() {
    let (vault, mut client) = start();
    answer_once(
        &vault,
        "/Users/1",
        200,
        &[("content-type", "image/png")],
        *b"\x89PNG\xff",
    );
    let reply = client.get("/v4/Users/1", "");
    assert!(reply.json()["data"].is_null());
    assert_has(&reply.text, &["body_withheld", "5 bytes of image/png"]);
    let deleted = client.execute("DELETE", "/v4/Users/6", json!({}));
    assert!(deleted.json()["data"].is_null() && deleted.notices().is_empty());
}

#[test]
fn a_short_or_empty_audit_list_says_why() {
    let (_vault, mut client) = start();
    let total = client.execute("GET", "/v4/AuditLog/Logins", json!({"jq": "length"}));
    assert_has(total.ok(), &["auto_window_applied", "one-day window"]);
    for (query, expected) in [
        (
            "filter=UserId eq 99",
            &[
                "empty_audit_result",
                "one-day window",
                "filter=UserId eq 99",
            ][..],
        ),
        (
            "userId=99&startDate=2020-01-01",
            &["empty_audit_result", "from 2020-01-01", "userId=99"],
        ),
        ("count=true", &["count_only_response", "one-day window"]),
        (
            "filter=EventName eq 'AuthenticationFailure'",
            &["unknown_event_name", "UserAuthenticationFailed"],
        ),
    ] {
        assert_has(client.get("/v4/AuditLog/Logins", query).ok(), expected);
    }
}

#[test]
fn all_that_the_model_needs_is_in_one_text_block() {
    let (_vault, mut client) = start();
    let reply = client.get("/v4/ArchiveServers", "");
    assert!(reply.result["structuredContent"].is_null() && reply.result["content"][1].is_null());
    assert_eq!(
        reply.notices(),
        ["auto_limit_applied", "secret_fields_masked"]
    );
}

#[test]
fn a_write_with_no_answer_is_unknown_and_is_not_sent_again() {
    let (vault, mut client) = start();
    vault.inject(Fault::on("/Users", 1, FaultKind::Reset));
    let reply = client.execute("POST", "/v4/Users", json!({"body": {"Name": "New"}}));
    reply
        .fails_with("Outcome unknown")
        .fails_with("Read the object");
    assert_eq!(vault.writes(), ["POST /v4/Users"]);
}

#[test]
fn raw_access_request_calls_point_to_the_better_tool() {
    let (_vault, mut client) = start();
    let body = json!({"AccountId": 1, "AssetId": 1, "AccessRequestType": "Password"});
    let opened = client.execute("POST", "/v4/AccessRequests", json!({"body": body}));
    assert_has(
        opened.ok(),
        &["workflow_recipe_suggested", "Safeguard_OpenAccessRequest"],
    );
    let path = format!(
        "/v4/AccessRequests/{}",
        opened.json()["data"]["Id"].as_str().unwrap()
    );

    assert_has(
        client
            .execute("POST", &format!("{path}/Cancel"), json!({}))
            .ok(),
        &["Safeguard_CloseAccessRequest"],
    );
}
