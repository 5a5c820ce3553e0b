//! Tasks and batches, whose failures the appliance reports under HTTP 2xx.

use sallyport_test_support::{Value, Vault, json};

use crate::{CAP, JSON, answer_once, assert_has, start};

const CHECK: &str = "/v4/AssetAccounts/1/CheckPassword";

#[test]
fn a_running_task_is_followed_to_its_end_with_progress() {
    let (vault, mut client) = start();
    vault.configure(|behaviour| behaviour.task_polls = 2);
    let reply = client
        .execute("POST", CHECK, json!({"waitSeconds": 120}))
        .json();
    assert_eq!(
        reply["meta"]["task"],
        json!({"finished": true, "state": "Success"})
    );
    assert_eq!(
        vault
            .requests()
            .iter()
            .map(|request| request.method.as_str())
            .collect::<Vec<_>>(),
        ["POST", "GET", "GET"]
    );
    assert!(
        client
            .notifications
            .iter()
            .any(|note| note["method"] == "notifications/progress")
    );
}

#[test]
fn a_failed_task_is_an_error_with_its_log_whenever_it_ends() {
    let (vault, mut client) = start();
    for polls in [0, 1] {
        vault.configure(|behaviour| behaviour.task_polls = polls);
        let reply = client.execute("POST", "/v4/AssetAccounts/7/ChangePassword", json!({}));
        assert_has(
            &reply.fails_with("The task failed").text,
            &[
                "Connecting to the asset",
                "refused the service",
                "task-triage",
            ],
        );
    }
}

#[test]
fn an_unfinished_task_gives_the_call_that_checks_on_it() {
    let (vault, mut client) = start();
    vault.configure(|behaviour| behaviour.task_polls = 99);
    for seconds in [0, 1] {
        let reply = client.execute("POST", CHECK, json!({"waitSeconds": seconds}));
        assert_eq!(reply.notices(), ["task_still_running"]);
        let checked = client.call(
            "Safeguard_Execute",
            reply.json()["meta"]["task"]["next_call"]["arguments"].take(),
        );
        assert_eq!(checked.json()["data"]["Id"], reply.json()["data"]["Id"]);
    }
}

#[test]
fn a_location_on_another_origin_is_not_followed() {
    let ((vault, mut client), other) = (start(), Vault::start());
    let location = format!(
        "https://{}/service/core/v4/AuditLog/Passwords/CheckPassword/1",
        other.host()
    );
    answer_once(
        &vault,
        CHECK,
        202,
        &[JSON, ("location", &location)],
        r#"{"RequestStatus":{"State":"Running"}}"#,
    );
    assert_eq!(
        client.execute("POST", CHECK, json!({})).notices(),
        ["task_still_running"]
    );
    assert_eq!((vault.requests().len(), other.connections()), (1, 0));
}

#[test]
fn a_batch_leads_with_its_failure_whatever_is_cut() {
    let (_vault, mut client) = start();
    let account = |index: usize| {
        let name = if index == 18 {
            "root".to_owned()
        } else {
            format!("new-{index}")
        };
        json!({"Name": name, "Asset": {"Id": 1}, "Description": "x".repeat(255)})
    };
    let reply = client.execute(
        "POST",
        "/v4/AssetAccounts/BatchCreate",
        json!({"body": (0..100).map(account).collect::<Value>(), "query": "fields=*"}),
    );
    let lead = r#"{"meta":{"batch":{"total":100,"succeeded":99,"failed":1,"failures":[{"index":18,"item":"root""#;
    assert!(
        reply.ok().starts_with(lead) && reply.text.len() <= CAP,
        "{}",
        reply.text
    );
    assert_has(
        &reply.text,
        &[
            "already exists",
            "batch_items_failed",
            "body_truncated_records",
        ],
    );
}

#[test]
fn a_batch_in_which_nothing_succeeded_is_an_error() {
    let (_vault, mut client) = crate::connected(
        sallyport_test_support::Vault::start(),
        &[crate::UNCONFIRMED],
    );
    client
        .execute(
            "POST",
            "/v4/AssetAccounts/BatchDelete",
            json!({"body": [98, 99], "jq": "length"}),
        )
        .fails_with(r#""failed":2"#);
}

#[test]
fn one_failed_poll_does_not_end_the_wait() {
    let (vault, mut client) = start();
    crate::answer_once(&vault, "/AuditLog/Passwords/", 503, &[], "");
    let more = json!({"waitSeconds": 60});
    let reply = client.execute("POST", "/v4/AssetAccounts/1/CheckPassword", more);
    assert_eq!(reply.json()["meta"]["task"]["state"], "Success");
}
