//! Advice that fits the call, and fillers that count as absent.

use sallyport_test_support::json;

use crate::{
    JSON, access_requests::open, answer_once, assert_has, last_body, queries, start,
    start_with_real_specs,
};

#[test]
fn fillers_that_clients_add_count_as_absent() {
    let (vault, mut client) = start();
    let listed = client.execute(
        "GET",
        "/v4/Users",
        json!({"jq": "null", "toolCallId": "call_1"}),
    );
    assert!(listed.json()["data"].is_array() && !listed.text.contains("toolCallId"));
    let opened = open(
        &mut client,
        json!({"ticketNumber": "null", "assetId": 0, "toolCallId": "call_2"}),
    );
    assert!(last_body(&vault)["TicketNumber"].is_null());
    let arguments = json!({"kind": "access-request-password", "accessRequestId": opened.json()["data"]["Id"], "accountId": 0, "id": 0});
    assert_has(
        client.call("Safeguard_RetrieveCredential", arguments).ok(),
        &["/reveal?"],
    );
    let [zero, absent] = [
        json!({"search": "users", "limit": 0}),
        json!({"search": "users"}),
    ]
    .map(|arguments| client.call("Safeguard_Discover", arguments).text);
    assert_eq!(zero, absent);
}

#[test]
fn an_age_in_minutes_says_so_and_months_work() {
    let (vault, mut client) = start();
    let minutes = client.get("/v4/Users", "filter=LastLoginDate lt '-3m'");
    assert!(minutes.notices().contains(&"age_resolved".to_owned()));
    assert_has(&minutes.text, &["-3mo"]);
    client
        .get("/v4/Users", "filter=LastLoginDate lt '-3mo'")
        .ok();
    let sent = queries(&vault).pop().unwrap();
    let time = chrono::DateTime::parse_from_rfc3339(sent.split('\'').nth(1).unwrap()).unwrap();
    assert!(
        (89..=92).contains(&(chrono::Utc::now() - time.to_utc()).num_days()),
        "{sent}"
    );
}

#[test]
fn an_empty_list_of_a_dated_route_names_its_window() {
    let Some((vault, mut client)) = start_with_real_specs() else {
        return;
    };
    for path in [
        "/v4/AssetAccounts/1/SecureFiles",
        "/v4/AssetAccounts/1/Tasks",
        "/v4/RunningTasks",
    ] {
        answer_once(&vault, path, 200, &[JSON], "[]");
        assert_has(client.get(path, "").ok(), &["startDate", "-30d"]);
    }
}

#[test]
fn advice_that_would_not_fit_is_left_out() {
    let (vault, mut client) = start();
    answer_once(&vault, "/AuditLog/Logins", 200, &[JSON], "[]");
    assert!(
        !client
            .get("/v4/AuditLog/Logins", "startDate=-400d")
            .ok()
            .contains("-30d")
    );
    let id = open(&mut client, json!({})).json()["data"]["Id"].take();
    let polled = client.get(&format!("/v4/AccessRequests/{}", id.as_str().unwrap()), "");
    assert!(!polled.ok().contains("session-access-request"));
    let Some((vault, mut client)) = start_with_real_specs() else {
        return;
    };
    answer_once(&vault, "/Deleted/Assets", 404, &[JSON], "{}");
    let missing = client.get("/v4/Deleted/Assets", "");
    assert!(
        missing.is_error && !missing.text.contains(r#"{id}""#),
        "{}",
        missing.text
    );
}

#[test]
fn a_wrong_enum_value_or_a_named_service_account_gets_the_way_out() {
    let (vault, mut client) = start();
    let rejection =
        |code: u32| json!({"Code": code, "Message": "The request is invalid."}).to_string();
    answer_once(&vault, "/v4/AccessRequests", 400, &[JSON], rejection(70010));
    client
        .get("/v4/AccessRequests", "filter=State eq 'Pending'")
        .fails_with("PendingApproval");
    answer_once(&vault, "/v4/Assets", 400, &[JSON], rejection(60202));
    let body = json!({"Name": "new", "PlatformId": 1, "ConnectionProperties": {"ServiceAccountName": "svc"}});
    client
        .execute("POST", "/v4/Assets", json!({"body": body}))
        .fails_with("ServiceAccountId")
        .fails_with("GET /v4/AssetAccounts?filter=");
}
