//! A count or a report is over everything that was asked for, or it is an error.

use std::{collections::BTreeSet, thread};

use sallyport_test_support::{Fault, FaultKind, Value, eventually, json};

use crate::{JSON, answer_once, assert_has, list, queries, start};

fn assets(count: i64) -> Vec<Value> {
    (1..=count)
        .map(|id| json!({"Id": id, "Name": format!("asset-{id}")}))
        .collect()
}

#[test]
fn a_jq_program_sees_every_page_unless_a_limit_is_given() {
    let (vault, mut client) = start();
    vault.seed("Assets", assets(1200));
    for (query, expected) in [("", 1200), ("filter=Id gt 1000", 200), ("limit=7", 7)] {
        let counted = client.execute("GET", "/v4/Assets", json!({"jq": "length", "query": query}));
        assert_eq!(counted.json()["data"], expected, "{query}");
    }
}

#[test]
fn every_filter_applies() {
    let (vault, mut client) = start();
    vault.seed("Assets", assets(10));
    let rows = client
        .get("/v4/Assets", "filter=Id gt 7 or Id eq 1&filter=Id lt 9")
        .json();
    let ids: Vec<_> = list(&rows["data"])
        .iter()
        .map(|row| row["Id"].clone())
        .collect();
    assert_eq!(ids, [1, 8]);
}

#[test]
fn a_time_in_an_audit_filter_sets_the_window() {
    let (vault, mut client) = start();
    let days_ago = |days| {
        (chrono::Utc::now() - chrono::Duration::days(days))
            .format("%FT%TZ")
            .to_string()
    };
    let logins =
        [0, 10, 40].map(|days| json!({"LogId": days.to_string(), "LogTime": days_ago(days)}));
    vault.seed("AuditLog/Logins", logins.into());
    let rows = client
        .get("/v4/AuditLog/Logins", "filter=LogTime ge '-30d'")
        .json();
    assert_eq!(list(&rows["data"]).len(), 2, "{:?}", queries(&vault));
    vault.clear();
    client
        .get("/v4/AuditLog/Logins", "since=-30d")
        .fails_with("startDate=-30d");
    assert_eq!(vault.routes(), [""; 0]);
}

#[test]
fn each_lasting_row_comes_once_although_the_list_changes_between_pages() {
    type Change = fn(&mut Vec<Value>);
    let changes: [(&str, Change); 3] = [
        ("", |rows| drop(rows.remove(0))),
        ("filter=Name sw 'asset'", |rows| {
            rows[0]["Name"] = "other".into()
        }),
        ("orderby=-Id", |rows| {
            rows.push(json!({"Id": 9999, "Name": "new"}))
        }),
    ];
    for (query, change) in changes {
        let (vault, mut client) = start();
        let mut rows = assets(2500);
        vault.seed("Assets", rows.clone());
        vault.configure(|behaviour| behaviour.latency_ms = 100);
        change(&mut rows);
        let ids = thread::scope(|scope| {
            scope.spawn(|| {
                eventually("a second page is asked for", || vault.routes().len() >= 2);
                vault.seed("Assets", rows);
            });
            let more = json!({"query": query, "allPages": true, "jq": "map(.Id) | @json"});
            client.execute("GET", "/v4/Assets", more).json()["data"].take()
        });
        let ids: Vec<i64> = serde_json::from_str(ids.as_str().unwrap()).unwrap();
        let distinct = BTreeSet::from_iter(&ids);
        assert_eq!(distinct.len(), ids.len(), "{query}: a row came twice");
        assert!(
            (2..=2500).all(|id| distinct.contains(&id)),
            "{query}: a row was missed"
        );
    }
}

#[test]
fn a_read_that_fails_once_is_tried_again() {
    let (vault, mut client) = start();
    vault.seed("Assets", assets(2500));
    let busy = |status| FaultKind::Reply {
        status,
        headers: Vec::new(),
        body: Vec::new(),
    };
    for kind in [busy(503), busy(429), FaultKind::CutShort] {
        vault.inject(Fault::on("/v4/Assets", 1, kind));
        let counted = client.execute("GET", "/v4/Assets", json!({"jq": "length"}));
        assert_eq!(counted.json()["data"], 2500);
    }
}

#[test]
fn a_walk_that_keeps_failing_gives_the_rows_so_far_and_where_to_go_on() {
    let (vault, mut client) = start();
    answer_once(
        &vault,
        "/v4/Assets",
        200,
        &[JSON],
        json!(assets(1000)).to_string(),
    );
    let busy = FaultKind::Reply {
        status: 503,
        headers: Vec::new(),
        body: Vec::new(),
    };
    vault.inject(Fault::on("/v4/Assets", usize::MAX, busy));
    let reply = client.execute(
        "GET",
        "/v4/Assets",
        json!({"allPages": true, "query": "fields=Id"}),
    );
    assert_has(&reply.text, &["partial", "next", "asset-1\""]);
}

#[test]
fn a_cell_stays_text_where_a_spreadsheet_splits_on_semicolons_or_tabs() {
    let (vault, mut client) = start();
    let row = |(id, name)| json!({"Id": id, "Name": name});
    vault.seed(
        "Assets",
        [(1, "a;=1+1"), (2, "a\t=1+1"), (3, "a; @x")]
            .map(row)
            .into(),
    );
    let table = client.execute("GET", "/v4/Assets", json!({"format": "csv"}));
    for piece in table.ok().split([';', '\t', ',', '\n']) {
        assert!(
            !piece.trim_start_matches([' ', '"']).starts_with(['=', '@']),
            "{}",
            table.text
        );
    }
}

#[test]
fn call_prints_a_whole_table_and_nothing_else() {
    let (vault, _) = start();
    vault.seed("Assets", assets(5000));
    let arguments =
        json!({"method": "GET", "path": "/v4/Assets", "format": "csv", "allPages": true});
    let ended = vault
        .as_user("admin")
        .args(&["call", "Execute", &arguments.to_string()])
        .run("");
    assert_eq!(
        (ended.code, ended.stdout.trim_end().lines().count()),
        (Some(0), 5001),
        "{}",
        ended.stderr
    );
}

#[test]
fn a_request_can_be_opened_for_later() {
    let (vault, mut client) = start();
    let later = (chrono::Utc::now() + chrono::Duration::days(11))
        .format("%FT%TZ")
        .to_string();
    let arguments = json!({"accountId": 1, "accessRequestType": "Password", "durationHours": 1, "reasonComment": "Patch night", "requestedFor": later});
    client.call("Safeguard_OpenAccessRequest", arguments).ok();
    assert_eq!(crate::last_body(&vault)["RequestedFor"], later);
}
