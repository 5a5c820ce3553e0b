//! A rejected call comes back with its likely cause and, where there is one, a call that works.

use std::path::Path;

use sallyport_test_support::{
    Client, Era, Fault, FaultKind, Value, Vault, json, repository, shared_data,
};

use crate::{corrected, list, start_with_real_specs};

/// The share of cases whose hint has an accepted name among its three. Misses stay unseen, so none is tuned for.
fn repair_rate(vault: &Vault, client: &mut Client, cases: &Path) -> f64 {
    let text = std::fs::read_to_string(cases).unwrap();
    let repaired = text.lines().filter(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let path = case["path"].as_str().unwrap().split('/').map(|part| if part.starts_with('{') { "1" } else { part });
        let wrong = case["wrong"].as_str().unwrap();
        // The simulator would take a name that differs only in case, and then there would be no hint to judge.
        let error = json!({"Code": 70009, "Message": format!("Invalid filter property - '{wrong}' is not a valid filter property name.")});
        vault.heal();
        vault.inject(Fault::on("/service/", 1, FaultKind::Reply { status: 400, headers: Vec::new(), body: error.to_string().into() }));
        let reply = client.get(&path.collect::<Vec<_>>().join("/"), &format!("filter={wrong} eq 1"));
        let offered =
            reply.text.split_once("Did you mean ").and_then(|(_, rest)| rest.split_once('?')).unwrap_or_default().0;
        offered.split(", ").take(3).any(|name| list(&case["accept"]).contains(&name.into()))
    });
    repaired.count() as f64 / text.lines().count() as f64
}

#[test]
fn the_right_property_is_among_the_first_three_for_90_percent() {
    let (Some((vault, mut client)), Some(shared)) =
        (start_with_real_specs(), shared_data("property-cases.jsonl"))
    else {
        return;
    };
    client.call("Safeguard_Connect", json!({})).ok();
    client.call("Safeguard_Discover", json!({})).ok();
    let data = repository().join("tests/data");
    let mut lowest: f64 = 1.0;
    for cases in [
        data.join("properties-tuning.jsonl"),
        data.join("properties-held-out.jsonl"),
        shared,
    ] {
        let rate = repair_rate(&vault, &mut client, &cases);
        println!(
            "{}: {:.1}%",
            cases.file_name().unwrap().display(),
            rate * 100.0
        );
        lowest = lowest.min(rate);
    }
    assert!(lowest >= 0.9);
}

#[test]
fn the_corrected_call_works_at_the_first_try() {
    let Some((_vault, mut client)) = start_with_real_specs() else {
        return;
    };
    for (method, target, expected) in [
        ("GET", "/v4/Usres/2", "GET /v4/Users/2"),
        (
            "GET",
            "/v4/Entitlements/1/Members?limit=5",
            "GET /v4/Roles/1/Members?limit=5",
        ),
        (
            "GET",
            "/v4/Logins?limit=5",
            "GET /v4/AuditLog/Logins?limit=5",
        ),
        ("POST", "/v4/Users/Unlock/6", "POST /v4/Users/6/Unlock"),
        ("PUT", "/v4/Users/6/Unlock", "POST /v4/Users/6/Unlock"),
        (
            "GET",
            "/v4/Users?filter=Name like 'ad%'&limit=5",
            "GET /v4/Users?filter=Name sw 'ad'&limit=5",
        ),
        (
            "GET",
            "/v4/Users?filter=Name eq dba&limit=5",
            "GET /v4/Users?filter=Name eq 'dba'&limit=5",
        ),
        (
            "GET",
            "/v4/Users?filter=Id not in (1,2)&limit=5",
            "GET /v4/Users?filter=not (Id in [1,2])&limit=5",
        ),
        (
            "GET",
            "/v4/AssetAccounts?filter=AssetId eq 1&limit=5",
            "GET /v4/AssetAccounts?filter=Asset.Id eq 1&limit=5",
        ),
        (
            "GET",
            "/v4/Users?filter=UserName = 'dba'&fields=Id,Email&orderby=LastLogin desc&limit=5",
            "GET /v4/Users?filter=Name eq 'dba'&fields=Id,EmailAddress&orderby=-LastLoginDate&limit=5",
        ),
    ] {
        let call = corrected(
            &client
                .execute(method, target, json!({}))
                .fails_with("Hint: ")
                .text,
        );
        let [method, path, query] =
            ["method", "path", "query"].map(|key| call[key].as_str().unwrap_or_default());
        assert_eq!(
            format!("{method} {path}?{query}").trim_end_matches('?'),
            expected
        );
        client.call("Safeguard_Execute", call).ok();
    }
}

#[test]
fn a_hint_names_the_cause() {
    let Some((vault, mut client)) = sallyport_test_support::Vault::with_real_specs()
        .map(|vault| crate::connected(vault, &[crate::UNCONFIRMED]))
    else {
        return;
    };
    vault.seed(
        "AccessRequests",
        vec![json!({"Id": "4-2", "AccountId": 1, "State": "RequestAvailable"})],
    );
    let elsewhere = json!({"AccountId": 1, "AssetId": 2, "AccessRequestType": "Password"});
    for (method, path, body, expected) in [
        ("DELETE", "/v4/Users", Value::Null, "supports GET, POST"),
        ("GET", "/v4/Users/dba", Value::Null, "filter=Name eq 'dba'"),
        ("GET", "/v4/Users/999", Value::Null, "check the id"),
        (
            "GET",
            "/v4/Users?filter=Zebra eq 1",
            Value::Null,
            "Safeguard_Schema",
        ),
        (
            "GET",
            "/v4/Roles?filter=Members.Name eq 'dba'",
            Value::Null,
            "reaches into the array Members",
        ),
        (
            "DELETE",
            "/v4/AssetAccounts/1",
            Value::Null,
            r#"Safeguard_CloseAccessRequest with requestId "4-2""#,
        ),
        (
            "POST",
            "/v4/AccessRequests",
            elsewhere.clone(),
            "/v4/Me/RequestEntitlements",
        ),
        (
            "POST",
            "/v4/AccessRequests",
            elsewhere,
            r#""id":"password-access-request""#,
        ),
    ] {
        client
            .execute(method, path, json!({"body": body}))
            .fails_with(expected);
    }
    let mut helpdesk = Client::stdio(&vault.as_user("helpdesk"), Era::Modern);
    helpdesk
        .execute("POST", "/v4/Roles", json!({"body": {"Name": "New"}}))
        .fails_with("PolicyAdmin");
}
