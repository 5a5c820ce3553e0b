//! Every reply fits the cap, says what was cut, and leads on to the rest.

use sallyport_test_support::{Client, Fault, FaultKind, Value, json};

use crate::{CAP, JSON, answer_once, assert_has, list, start};

const CSV_META: &str = "# Safeguard meta: ";

fn assets(count: u64, bytes: usize) -> Vec<Value> {
    (0..count)
        .map(|id| json!({"Id": id, "Description": "x".repeat(bytes)}))
        .collect()
}

/// The first column and the `meta` of one reply.
fn page(client: &mut Client, path: &str, query: &str, format: &str) -> (Vec<String>, Value) {
    let reply = client.execute("GET", path, json!({"query": query, "format": format}));
    assert!(reply.ok().len() <= CAP);
    if let Some((table, meta)) = reply.text.split_once(CSV_META) {
        let ids = table
            .lines()
            .skip(1)
            .map(|line| line.split(',').next().unwrap().to_owned());
        return (ids.collect(), serde_json::from_str(meta).unwrap());
    }
    let mut reply = reply.json();
    let first = |row: &Value| {
        row.as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()
            .to_string()
    };
    (
        list(&reply["data"]).iter().map(first).collect(),
        reply["meta"].take(),
    )
}

#[test]
fn following_next_yields_every_row_exactly_once() {
    let (vault, mut client) = start();
    for (bytes, first, format) in [
        (4000, "", "json"),
        (4000, "", "csv"),
        (1, "limit=500", "json"),
        (1, "limit=500", "csv"),
    ] {
        vault.seed("Assets", assets(500, bytes));
        let (mut seen, mut next) = (Vec::new(), Some(first.to_owned()));
        while let Some(query) = next {
            let (ids, meta) = page(&mut client, "/v4/Assets", &query, format);
            assert_eq!(meta["paging"]["returned"], ids.len());
            seen.extend(ids);
            next = meta["paging"]["next"].as_str().map(str::to_owned);
            assert_eq!(meta["paging"]["more"], next.is_some());
        }
        assert_eq!(
            seen,
            (0..500).map(|id| id.to_string()).collect::<Vec<_>>(),
            "{bytes} {format}"
        );
    }
}

#[test]
fn a_list_that_ignores_paging_still_gives_every_row_once() {
    for (count, bytes, format) in [(250, 1, "json"), (20, 4000, "csv"), (120, 700, "json")] {
        let (vault, mut client) = start();
        let body = Value::from(assets(count, bytes)).to_string().into();
        vault.inject(Fault::on(
            "/Assets",
            100,
            FaultKind::Reply {
                status: 200,
                headers: Vec::new(),
                body,
            },
        ));
        let (mut seen, mut next) = (Vec::new(), Some(String::new()));
        while let Some(query) = next {
            let (ids, meta) = page(&mut client, "/v4/Assets", &query, format);
            assert_eq!(meta["paging"]["returned"], ids.len());
            seen.extend(ids);
            next = meta["paging"]["next"].as_str().map(str::to_owned);
        }
        assert_eq!(
            seen,
            (0..count).map(|id| id.to_string()).collect::<Vec<_>>()
        );
        let all = client.execute(
            "GET",
            "/v4/Assets",
            json!({"allPages": true, "jq": "length"}),
        );
        assert_eq!(all.json()["data"], count);
    }
}

#[test]
fn pages_that_look_alike_are_all_counted() {
    let (vault, mut client) = start();
    vault.seed("Assets", assets(25, 1));
    let more = json!({"query": "fields=Description&limit=10", "allPages": true, "jq": "length"});
    assert_eq!(client.execute("GET", "/v4/Assets", more).json()["data"], 25);
}

#[test]
fn a_page_says_whether_it_is_full_or_cut() {
    let (vault, mut client) = start();
    let full = client.get("/v4/Users", "fields=Id&limit=2&page=1");
    let next = "fields=Id&limit=2&page=2";
    let paging = json!({"page": 1, "limit": 2, "returned": 2, "limitSource": "explicit", "more": true, "next": next});
    assert_eq!(
        (&full.json()["meta"]["paging"], full.notices()),
        (&paging, vec!["paging_more_available".to_owned()])
    );

    vault.seed("Assets", assets(500, 1));
    let cut = client.get("/v4/Assets", "limit=500");
    let truncation = json!({"applied": true, "kind": "records_dropped", "returnedRecords": 100, "totalRecords": 500});
    assert_eq!(
        (&cut.json()["meta"]["truncation"], cut.notices()),
        (&truncation, vec!["body_truncated_records".to_owned()])
    );
}

#[test]
fn new_log_entries_do_not_shift_the_next_page() {
    let (vault, mut client) = start();
    let (_, meta) = page(
        &mut client,
        "/v4/AuditLog/Logins",
        "fields=LogId&limit=2",
        "json",
    );
    let next = meta["paging"]["next"].as_str().unwrap();
    let (before, _) = page(&mut client, "/v4/AuditLog/Logins", next, "json");
    let (_, end) = next.split_once("endDate=").unwrap();
    let later = chrono::DateTime::parse_from_rfc3339(end.split('&').next().unwrap()).unwrap()
        + chrono::TimeDelta::seconds(1);
    let mut rows = vault.rows("AuditLog/Logins");
    rows.push(json!({"LogId": "new", "LogTime": later.to_rfc3339()}));
    vault.seed("AuditLog/Logins", rows);
    assert_eq!(
        page(&mut client, "/v4/AuditLog/Logins", next, "json").0,
        before
    );
}

#[test]
fn a_5_mb_record_is_shortened_and_stays_well_formed() {
    let (vault, mut client) = start();
    vault.seed("Assets", assets(1, 5 << 20));
    for (path, kind) in [
        ("/v4/Assets/0", "body_truncated_chars"),
        ("/v4/Assets", "record_too_large_for_cap"),
    ] {
        for format in ["json", "csv"] {
            let reply = client.execute("GET", path, json!({"format": format}));
            assert!(reply.ok().len() <= CAP);
            assert_has(
                &reply.text,
                &[kind, ".Description (5242880 bytes)", "`fields`"],
            );
            assert!(
                format == "csv" || reply.json()["meta"]["truncation"]["kind"] == "record_too_large"
            );
        }
    }
}

#[test]
fn a_200_kb_error_is_cut_short() {
    let (vault, mut client) = start();
    let filler = "Bad gateway. ".repeat(16_000);
    for (header, body) in [
        (
            ("content-type", "text/html"),
            format!("<html><body>{filler}</body></html>"),
        ),
        (JSON, json!({"Message": filler}).to_string()),
    ] {
        answer_once(&vault, "/Users", 500, &[header], body);
        assert!(
            client
                .get("/v4/Users", "")
                .fails_with("HTTP 500")
                .fails_with("Bad gateway")
                .text
                .len()
                < 2000
        );
    }
}

#[test]
fn csv_cells_that_a_spreadsheet_would_run_stay_text() {
    let (vault, mut client) = start();
    let names = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a,\"b\""];
    vault.seed(
        "Assets",
        names
            .map(|name| json!({"Id": -1, "Name": name, "Platform": {"Id": 2}}))
            .into(),
    );
    let reply = client.execute("GET", "/v4/Assets", json!({"format": "CSV"}));
    let expected = "Id,Name,Platform.Id\n-1,'=1+1,2\n-1,'+1,2\n-1,'-1,2\n-1,'@SUM(A1),2\n-1,'\t'=1,2\n-1,\"a,\"\"b\"\"\",2\n";
    assert_eq!(reply.ok().split_once(CSV_META).unwrap().0, expected);
}
