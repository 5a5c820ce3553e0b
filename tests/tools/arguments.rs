//! Execute's arguments and query options, as models really send them. Nothing is dropped in silence.

use sallyport_test_support::{Era, json};

use crate::{JSON, answer_once, corrected, last_body, list, queries, start, start_with_real_specs};

#[test]
fn a_misplaced_or_misspelt_option_sends_nothing_and_gives_a_call_that_works() {
    let (vault, mut client) = start();
    for arguments in [
        json!({"filter": "Id eq 2"}),
        json!({"FILTER": "Id eq 2", "fields": ["Id", "Name"], "orderby": "Name"}),
        json!({"parameters": {"filter": "Id eq 2"}}),
        json!({"odata": {"$filter": "Id eq 2", "$top": 5}}),
        json!({"query": "$filter=Id eq 2"}),
        json!({"query": "fliter=Id eq 2"}),
        json!({"query": "where=Id eq 2&select=Id"}),
    ] {
        vault.clear();
        let reply = client.execute("GET", "/v4/Users", arguments.clone());
        reply.fails_with("Nothing was sent");
        assert!(vault.requests().is_empty(), "{arguments}");
        let rows = client
            .call("Safeguard_Execute", corrected(&reply.text))
            .json();
        assert!(
            matches!(list(&rows["data"]), [only] if only["Id"] == 2),
            "{arguments}"
        );
    }
}

#[test]
fn a_bad_argument_is_named_and_nothing_is_sent() {
    let (vault, mut client) = start();
    for (method, path, more, named) in [
        ("", "/v4/Users", json!({}), "`method`"),
        ("HEAD", "/v4/Users", json!({}), "`method`"),
        ("GET", " ", json!({}), "`path`"),
        ("GET", "/service/core/v4/Users", json!({}), "Use /v4/Users"),
        ("GET", "/v4/Users/{id}", json!({}), "{id}"),
        (
            "GET",
            "/v4/Users",
            json!({"service": "Appliance"}),
            "belongs to Core",
        ),
        ("GET", "/v4/Users", json!({"format": "xml"}), "`format`"),
        (
            "GET",
            "/v4/Users",
            json!({"query": "Name=ana"}),
            "no query option `Name`",
        ),
        (
            "GET",
            "/v4/Users",
            json!({"query": "Name eq 'ana'"}),
            "not name=value",
        ),
        (
            "DELETE",
            "/v4/Users/6",
            json!({"query": "dryRun=true"}),
            "no query option `dryRun`",
        ),
        (
            "DELETE",
            "/v4/Users/6?dryRun",
            json!({}),
            "no query option `dryRun`",
        ),
        (
            "POST",
            "/v4/Users",
            json!({"query": "count=true&Count=false"}),
            "twice",
        ),
        ("GET", "/v4/Users", json!({"query": "page=2.5"}), "`page`"),
        (
            "GET",
            "/v4/Users",
            json!({"query": {"page": "abc"}}),
            "`page`",
        ),
        (
            "GET",
            "/v4/Users",
            json!({"waitSeconds": "2.5"}),
            "`waitSeconds`",
        ),
        (
            "GET",
            "/v4/Users",
            json!({"waitSeconds": 2.5}),
            "`waitSeconds`",
        ),
        (
            "GET",
            "/v4/Users",
            json!({"waitSeconds": "abc"}),
            "`waitSeconds`",
        ),
        (
            "GET",
            "/v4/AuditLog/Logins",
            json!({"query": "startDate=7d"}),
            "-7d",
        ),
        (
            "POST",
            "/v4/Users",
            json!({"format": "CSV"}),
            "only with GET",
        ),
        (
            "POST",
            "/v4/Users",
            json!({"allPages": true}),
            "only with GET",
        ),
        (
            "POST",
            "/v4/Users",
            json!({"body": "{Name: ana}"}),
            "not JSON",
        ),
        ("POST", "/v4/Users", json!({"body": "ana"}), "not JSON"),
        (
            "DELETE",
            "/v4/Users/6",
            json!({"dry_run": true}),
            "`dryRun`",
        ),
    ] {
        client.execute(method, path, more).fails_with(named);
    }
    assert!(vault.requests().is_empty());
}

#[test]
fn a_query_arrives_as_it_was_meant() {
    let (vault, mut client) = start();
    for (more, expected) in [
        (
            json!({"query": "filter=Name eq 'R&D'&limit=1"}),
            "filter=Name eq 'R&D' & limit=1",
        ),
        (
            json!({"query": "?filter=Name%20eq%20%27R%26D%27&limit=1"}),
            "filter=Name eq 'R&D' & limit=1",
        ),
        (json!({"query": "q=a+b#é&limit=1"}), "q=a+b#é & limit=1"),
        (
            json!({"query": {"page": "2", "limit": 3}}),
            "page=2 & limit=3",
        ),
        (
            json!({"query": null, "body": "", "format": null, "jq": "", "allPages": "", "waitSeconds": "2"}),
            "limit=50",
        ),
    ] {
        vault.clear();
        client.execute("GET", "/v4/Users", more).ok();
        assert_eq!(queries(&vault), [expected]);
    }
}

#[test]
fn a_read_with_an_odd_option_is_sent_and_says_so() {
    let (vault, mut client) = start();
    for (query, sent, notice) in [
        ("limit=1&LIMIT=2", "limit=2", Some("options_left_out")),
        ("limit=1&verbose", "limit=1", Some("options_left_out")),
        (
            "limit=1&expand=all",
            "limit=1 & expand=all",
            Some("option_not_supported"),
        ),
        ("limit=0", "limit=0", None),
    ] {
        vault.clear();
        answer_once(&vault, "/Users", 200, &[JSON], "[]");
        let reply = client.get("/v4/Users", query);
        assert_eq!(reply.json()["meta"]["paging"]["more"], false, "{query}");
        assert_eq!(reply.notices(), Vec::from_iter(notice), "{query}");
        assert_eq!(queries(&vault), [sent]);
    }
}

#[test]
fn a_body_is_sent_as_the_same_json_whether_object_or_text() {
    let (vault, mut client) = start();
    for (name, as_text) in [("one", false), ("two", true)] {
        let body = json!({"Name": name, "Description": "a \"quoted\" word", "PlatformId": 1});
        client
            .execute(
                "POST",
                "/v4/Assets",
                json!({"body": if as_text { json!(body.to_string()) } else { body.clone() }}),
            )
            .ok();
        assert_eq!(last_body(&vault), body);
    }
}

#[test]
fn a_comment_needs_no_quotes_of_its_own() {
    let Some((vault, mut client)) = start_with_real_specs() else {
        return;
    };
    for (body, sent) in [
        ("Agreed", "Agreed"),
        ("\"Agreed\"", "Agreed"),
        ("123456", "123456"),
        ("true", "true"),
    ] {
        vault.seed(
            "AccessRequests",
            vec![json!({"Id": "1-2", "State": "PendingApproval"})],
        );
        client
            .execute(
                "POST",
                "/v4/AccessRequests/1-2/Approve",
                json!({"body": body}),
            )
            .ok();
        assert_eq!(last_body(&vault), sent);
    }
}

#[test]
fn a_misspelt_body_property_gets_a_did_you_mean() {
    let (_vault, mut client) = start();
    let body =
        json!({"Name": "web-09", "PlatformId": 1, "AssetPartitionId": -1, "NetworkAdress": "a"});
    let created = client.execute("POST", "/v4/Assets", json!({"body": body}));
    created.fails_with("Did you mean NetworkAddress");
    let failed = client.execute(
        "POST",
        "/v4/AssetAccounts",
        json!({"body": {"Name": "root", "AssetId": 1}}),
    );
    failed.fails_with(r#"Did you mean "Asset":{"Id":"#);
}

#[test]
fn lists_get_a_default_limit_and_logs_their_fields_and_order() {
    let (vault, mut client) = start();
    for (path, expected, notices) in [
        ("/v4/Users", "limit=50", &["auto_limit_applied"][..]),
        ("/v4/Users/1", "", &[]),
        (
            "/v4/Users?count=true",
            "count=true",
            &["count_only_response"],
        ),
        (
            "/v4/AuditLog/Logins?limit=99",
            "limit=99 & orderby=-LogTime",
            &["default_orderby_applied"],
        ),
        (
            "/v4/AuditLog/ObjectChanges",
            "limit=50 & fields=-OldValue,-NewValue & orderby=-LogTime",
            &[
                "auto_limit_applied",
                "default_fields_applied",
                "default_orderby_applied",
            ],
        ),
    ] {
        vault.clear();
        let mut given = client.get(path, "").notices();
        given.retain(|kind| kind != "secret_fields_masked");
        assert_eq!(given, notices, "{path}");
        assert_eq!(queries(&vault), [expected], "{path}");
    }
    let counted = client.get("/v4/Users", "count=true").json();
    assert!(counted["data"].is_null() && counted["meta"]["count"] == 7);
}

#[test]
fn the_operator_s_thresholds_shape_replies() {
    let (vault, _) = start();
    for (name, value, returned, source) in [
        ("Safeguard__DefaultLimit", "3", 3, "auto"),
        ("Safeguard__AutoInjectLimit", "false", 7, "none"),
        ("Safeguard__MaxResultsBeforeTruncation", "2", 2, "auto"),
    ] {
        let reply = vault
            .stdio(Era::Modern, &[(name, value)])
            .get("/v4/Users", "")
            .json();
        assert_eq!(list(&reply["data"]).len(), returned, "{name}");
        assert_eq!(reply["meta"]["paging"]["limitSource"], source, "{name}");
    }
}
