//! The shape of `Safeguard_Discover`'s reply: its size, its rows, and the recipe that leads it.

use sallyport_test_support::{Client, Value, json, repository};

use crate::{assert_has, start, start_with_real_specs};

#[track_caller]
fn discover(client: &mut Client, arguments: Value) -> String {
    client.call("Safeguard_Discover", arguments).ok().to_owned()
}

fn rows(text: &str) -> Vec<&str> {
    text.lines()
        .filter(|line| line.contains(" /v4/") && line.contains("  -- "))
        .collect()
}

#[test]
fn a_default_reply_is_about_ten_rows_and_under_3_kb() {
    let Some((_vault, mut client)) = start_with_real_specs() else {
        return;
    };
    for line in std::fs::read_to_string(repository().join("tests/data/searches-tuning.jsonl"))
        .unwrap()
        .lines()
    {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = discover(&mut client, json!({"search": case["search"]}));
        assert!(
            text.len() < 3000 && rows(&text).len() <= 10,
            "{line}: {} bytes",
            text.len()
        );
        assert!(
            !text.contains("More: repeat with offset=") || rows(&text).len() >= 8,
            "{text}"
        );
    }
}

#[test]
fn a_row_is_method_service_path_body_mark_and_summary() {
    let (vault, mut client) = start();
    let text = discover(
        &mut client,
        json!({"search": "users", "method": "post", "service": "CORE"}),
    );
    assert_has(&text, &["\nPOST   Core         /v4/Users  [body]  -- "]);
    assert!(
        rows(&text)
            .iter()
            .all(|row| row.starts_with("POST   Core ")),
        "{text}"
    );
    assert!(vault.requests().is_empty());
}

#[test]
fn the_offset_that_a_reply_names_leads_through_every_row_once() {
    let (_vault, mut client) = start();
    let all = discover(&mut client, json!({"method": "GET", "limit": 200}));
    let (mut seen, mut offset) = (Vec::new(), Some("0".to_owned()));
    while let Some(start) = offset {
        let text = discover(&mut client, json!({"method": "GET", "offset": start}));
        seen.extend(rows(&text).into_iter().map(str::to_owned));
        offset = text
            .split_once("offset=")
            .map(|(_, rest)| rest.split(',').next().unwrap().to_owned());
    }
    assert!(seen.len() > 20);
    assert_eq!(seen, rows(&all));
}

#[test]
fn each_special_case_says_what_to_do_next() {
    let Some((_vault, mut client)) = start_with_real_specs() else {
        return;
    };
    for (arguments, expected) in [
        (json!({}), &["1068 endpoints", "Examples"][..]),
        (json!({"query": "unlock user"}), &["/v4/Users/{id}/Unlock"]),
        (
            json!({"search": "unlock user", "query": "backup"}),
            &["`search` was used", "/Unlock"],
        ),
        (json!({"search": "zzqqxx"}), &["No endpoints matched"]),
        (
            json!({"search": "batch", "service": "Appliance"}),
            &["Safeguard_Apply repeats"],
        ),
        (
            json!({"search": "login audit log", "verbose": true}),
            &["startDate (date-time) [preferred]", "Defaults: "],
        ),
        (
            json!({"search": "unlock user", "verbose": "true"}),
            &["Path params: id (integer)"],
        ),
        (
            json!({"search": "CheckOutPassword"}),
            &["[use Safeguard_RetrieveCredential kind=access-request-password]"],
        ),
        (
            json!({"search": "users", "colour": "red"}),
            &["no argument named colour"],
        ),
    ] {
        assert_has(&discover(&mut client, arguments), expected);
    }
    assert!(
        discover(
            &mut client,
            json!({"service": "Core", "verbose": true, "limit": 9999})
        )
        .len()
            <= 18 << 10
    );
    client
        .call("Safeguard_Discover", json!({"service": "A2A"}))
        .fails_with("Core, Appliance or Notification");
}

#[test]
fn a_recipe_leads_when_the_search_names_its_job() {
    let (_vault, mut client) = start();
    for (search, recipe) in [
        ("health-check", Some("health-check")),
        ("break glass", Some("emergency-access")),
        ("is the appliance healthy", Some("health-check")),
        (
            "which users failed to log in most this week",
            Some("summarize-audit-log"),
        ),
        (
            "onboard a new linux server and its root account",
            Some("bulk-asset-operations"),
        ),
        ("give the dba access to web-02", Some("create-entitlement")),
        ("why is password rotation failing", Some("task-triage")),
        (
            "I need the password for root on web-01",
            Some("password-access-request"),
        ),
        (
            "move web-02 to the Network partition",
            Some("partition-reassignment"),
        ),
        (
            "which passwords have not been changed in 90 days",
            Some("password-rotation-status"),
        ),
        ("disable a user who left", Some("user-audit")),
        ("take a backup now", Some("backup-restore")),
        ("upload", None),
        ("syslog server", None),
    ] {
        let text = discover(&mut client, json!({"search": search}));
        let led = text.lines().take(2).find_map(|line| {
            line.strip_prefix("Strong recipe match: ")?
                .split(' ')
                .next()
        });
        assert_eq!(led, recipe, "{search}");
    }
    let text = discover(&mut client, json!({"search": "rdp"}));
    assert_has(
        &text,
        &[
            r#""id":"session-access-request""#,
            "Tools: Safeguard_OpenAccessRequest",
            "Tags: ",
        ],
    );
}

#[test]
fn a_job_leads_to_its_recipe_before_any_operation() {
    let (_vault, mut client) = crate::start();
    for (search, recipe) in [
        ("offboard a user", "offboard-user"),
        ("check disk space on web-01", "run-command"),
        ("run a command on a server", "run-command"),
        ("appliance disk space", "health-check"),
    ] {
        let reply = client.call("Safeguard_Discover", json!({"search": search}));
        assert!(
            reply.ok().lines().next().unwrap().contains(recipe),
            "{search}: {}",
            reply.text
        );
    }
}
