//! `jq` and `allPages`: one call for a report.

use sallyport_test_support::{CANARY, Era, Fault, FaultKind, Value, json};

use crate::{CAP, list, queries, start};

fn assets(count: usize) -> Vec<Value> {
    (0..count)
        .rev()
        .map(|id| json!({"Id": id, "Name": "same"}))
        .collect()
}

#[test]
fn the_top_ten_of_100_000_logins_is_one_call_and_under_1_kb() {
    let (vault, _) = start();
    let time = (chrono::Utc::now() - chrono::TimeDelta::days(3)).to_rfc3339();
    // Each user in turn gets the rows up to the next square, so user n has 2n + 1.
    let login = |id: usize| json!({"LogId": id, "LogTime": time, "UserProperties": {"UserName": format!("user{}", id.isqrt())}});
    vault.seed("AuditLog/Logins", (0..100_000).map(login).collect());
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_COMPUTE_SECONDS", "100")]);
    let jq = "group_by(.UserProperties.UserName)|map({user:.[0].UserProperties.UserName,n:length})|sort_by(-.n)|.[:10]";
    let query = "startDate=-7d&fields=UserProperties.UserName";
    let reply = client.execute(
        "GET",
        "/v4/AuditLog/Logins",
        json!({"query": query, "allPages": true, "jq": jq}),
    );

    let expected: Value = (306..316)
        .rev()
        .map(|user| json!({"user": format!("user{user}"), "n": 2 * user + 1}))
        .collect();
    assert_eq!(
        (&reply.json()["data"], &reply.json()["meta"]["rowsRead"]),
        (&expected, &json!(100_000))
    );
    assert!(reply.text.len() < 1000 && reply.json()["meta"]["partial"].is_null());
    assert!(
        client
            .notifications
            .iter()
            .any(|note| note["method"] == "notifications/progress")
    );
    let mut asked: Vec<_> = queries(&vault)
        .iter()
        .map(|query| query.replace(char::is_numeric, ""))
        .collect();
    asked.dedup();
    assert!(
        matches!(&asked[..], [only] if only.contains("orderby=-LogTime,LogId")),
        "{asked:?}"
    );
    let end = |query: &String| {
        query
            .split(" & ")
            .find(|option| option.starts_with("endDate="))
            .unwrap()
            .to_owned()
    };
    let ends: Vec<_> = queries(&vault).iter().map(end).collect();
    assert!(ends.len() > 1 && ends.iter().all(|end| *end == ends[0]));
}

#[test]
fn a_walk_breaks_ties_by_a_unique_key_and_reads_each_row_once() {
    let (vault, mut client) = start();
    vault.seed("Assets", assets(2500));
    let more =
        json!({"query": "orderby=Name", "allPages": true, "jq": "map(.Id) == [range(2500)]"});
    assert_eq!(
        client.execute("GET", "/v4/Assets", more).json()["data"],
        true
    );
    assert!(queries(&vault).contains(&"orderby=Id & limit=1000 & filter=Id gt 1999".to_owned()));
}

#[test]
fn a_walk_that_meets_its_limit_says_that_the_answer_is_partial() {
    let (vault, mut client) = start();
    vault.seed("Assets", (0..200_001).map(|id| json!({"Id": id})).collect());
    let reply = client.execute(
        "GET",
        "/v4/Assets",
        json!({"query": "limit=20000", "allPages": true, "jq": "length"}),
    );
    let result: Value = serde_json::from_str(&reply.fails_with("all_pages_partial").text).unwrap();
    let (data, meta) = (&result["data"], &result["meta"]);
    assert!(
        *data == 200_000 && meta["partial"] == true,
        "{}",
        reply.text
    );

    assert_eq!(
        client
            .get("/v4/Assets", meta["paging"]["next"].as_str().unwrap())
            .json()["data"],
        json!([{"Id": 200_000}])
    );
}

#[test]
fn a_walk_that_breaks_off_gives_no_total() {
    let (vault, mut client) = start();
    let reply = |status, body: &str| FaultKind::Reply {
        status,
        headers: Vec::new(),
        body: body.into(),
    };
    vault.inject(Fault::on("/Assets", 1, reply(200, r#"[{"Id":1}]"#)));
    vault.inject(Fault::on("/Assets", usize::MAX, reply(500, "")));
    client
        .execute(
            "GET",
            "/v4/Assets",
            json!({"query": "limit=1", "allPages": true, "jq": "length"}),
        )
        .fails_with("partial");
}

#[test]
fn one_output_is_the_data_and_several_are_an_array() {
    let (_vault, mut client) = start();
    for (path, jq, expected) in [
        ("/v4/Users", "length", json!(7)),
        ("/v4/Users", ".[:2][].Name", json!(["admin", "operator"])),
        ("/v4/Users", "empty", json!([])),
        (
            "/v4/Users",
            r#"map(select(.Name|test("^d")).Id)"#,
            json!([5]),
        ),
        (
            "/v4/Users/2",
            "{Id, old: ((.CreatedDate|fromdate) < now)}",
            json!({"Id": 2, "old": true}),
        ),
        ("/v4/Users/2", "[.Id, .Name]|@csv", json!("2,\"operator\"")),
        ("/v4/Users", "INDEX(.Name)|.dba.Id", json!(5)),
        (
            "/v4/Users",
            r#"map(select(.Name|IN("dba","x")).Id)"#,
            json!([5]),
        ),
        ("/v4/Users?count=true", ". + 1", json!(8)),
    ] {
        assert_eq!(
            client.execute("GET", path, json!({"jq": jq})).json()["data"],
            expected,
            "{jq}"
        );
    }
}

#[test]
fn a_program_runs_after_masking_and_before_the_cap() {
    let (vault, mut client) = start();
    let jq = ".[0].ConnectionProperties.ServiceAccountPassword|explode|implode";
    assert!(
        !client
            .execute("GET", "/v4/ArchiveServers", json!({"jq": jq}))
            .ok()
            .contains(CANARY)
    );
    vault.seed("Assets", assets(5000));
    let whole = client
        .execute(
            "GET",
            "/v4/Assets",
            json!({"query": "limit=9000", "jq": "length"}),
        )
        .json();
    assert_eq!(whole["data"], 5000);
    let cut = client.execute("GET", "/v4/Assets", json!({"allPages": true, "jq": "."}));
    assert!(
        cut.text.len() <= CAP
            && list(&cut.json()["data"]).len() > 100
            && cut.notices() == ["body_truncated_records"]
    );
}

#[test]
fn a_bad_program_is_refused_with_its_position_before_any_request() {
    let (vault, mut client) = start();
    for (jq, expected) in [
        (". | lenght", "`lenght` at character 5"),
        ("map(.a", "at character 7"),
        ("env", "unknown"),
    ] {
        client
            .execute("DELETE", "/v4/Users/6", json!({"jq": jq}))
            .fails_with(expected);
    }
    assert!(vault.requests().is_empty());
}

#[test]
fn a_program_that_fails_or_never_ends_costs_one_call() {
    let (vault, _) = start();
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_COMPUTE_SECONDS", "1")]);
    for (jq, expected) in [
        (".data", r#"with "data""#),
        ("last(repeat(1))", "was stopped"),
        ("def f: [f]; f", "was stopped"),
    ] {
        client
            .execute("GET", "/v4/Users", json!({"jq": jq}))
            .fails_with(expected);
    }
    let written = client.execute(
        "POST",
        "/v4/Assets",
        json!({"body": {"Name": "New", "PlatformId": 1}, "jq": ".Name.First"}),
    );
    assert_eq!(
        (written.notices(), &written.json()["data"]["Name"]),
        (vec!["jq_failed".to_owned()], &json!("New"))
    );
}
