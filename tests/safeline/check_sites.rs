//! `check_sites`, and what `get_sites` says of the same settings.

use chrono::{TimeDelta, Utc};
use sallyport_test_support::{CANARY, Era, Fault, FaultKind, Value, Waf, json};

use crate::{ALL_TOOLS, call, notices};

fn waf() -> Waf {
    let waf = Waf::start(ALL_TOOLS);
    let failing = json!({"http://token-service:8080": {"state": 1, "error": ""}, format!("http://a:{CANARY}@token-service:8081"): {"state": 2, "error": "connection refused"}});
    let changes = [
        json!({"mode": 2}),
        json!({"mode": 1}),
        json!({"is_enabled": false}),
        json!({"semantics": false}),
        json!({"health_state": failing}),
        json!({"health_state": failing, "health_check": false}),
        json!({"cert_id": 2}),
        json!({"cert_id": 3}),
    ];
    let site = |id: usize| {
        let mut site = json!({"id": id, "comment": format!("Site {id}"), "server_names": ["a.test"], "mode": 0, "is_enabled": true, "semantics": true, "health_check": true, "cert_id": 1});
        site.as_object_mut().unwrap().extend(
            changes
                .get(id)
                .and_then(Value::as_object)
                .cloned()
                .unwrap_or_default(),
        );
        site
    };
    waf.a.seed("sites", (0..140).map(site).collect());
    let certificate = |(id, days)| json!({"id": id, "valid_before": (Utc::now() + TimeDelta::days(days)).to_rfc3339()});
    waf.a
        .seed("cert", [(1, 200), (2, 20), (3, -1)].map(certificate).into());
    waf
}

#[test]
fn only_sites_with_problems_are_listed_and_no_key_is_asked_for() {
    let waf = waf();
    let mut client = waf.stdio(Era::Modern);
    let reply = client.call("check_sites", json!({"instance_ids": ["a"]}));
    let result = reply.json();
    let problems: Value = result["sites"]
        .as_array()
        .unwrap()
        .iter()
        .map(|site| json!([site["id"], site["problems"]]))
        .collect();
    let expected = json!([
        [0, ["observe"]],
        [1, ["offline"]],
        [2, ["disabled"]],
        [3, ["protection_off"]],
        [4, ["unhealthy"]],
        [6, ["certificate_expiring"]],
        [7, ["certificate_expired"]]
    ]);
    assert_eq!(problems, expected);
    assert_eq!(
        result["sites"][4]["upstream_errors"],
        json!([{"upstream": "http://[masked by Sallyport]@token-service:8081", "error": "connection refused"}])
    );
    assert!(
        result["checked"] == 140
            && result["sites"][5]["certificate_expires"].is_string()
            && reply.text.len() < 6000
    );
    let paths: Vec<_> = waf
        .a
        .received()
        .into_iter()
        .map(|request| request.path)
        .collect();
    assert_eq!(
        paths,
        ["/api/open/site", "/api/open/site", "/api/open/cert"]
    );

    let sooner = client.call(
        "check_sites",
        json!({"instance_ids": ["a"], "expiring_days": 7}),
    );
    assert!(!sooner.ok().contains("certificate_expiring") && waf.b.received().is_empty());
}

#[test]
fn certificates_that_cannot_be_read_do_not_pass_for_good_ones() {
    let waf = waf();
    waf.a.inject(Fault::on("/cert", 10, FaultKind::Garbage));
    let result = waf
        .stdio(Era::Modern)
        .call("check_sites", json!({"instance_ids": ["a", "b"]}))
        .json();
    let complete: Value = result["searched"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["complete"].clone())
        .collect();
    assert_eq!(complete, json!([true, false, true, true]));
    assert!(
        notices(&result).contains(&"incomplete")
            && result["sites"][0]["problems"] == json!(["observe"])
    );
}

#[test]
fn the_list_of_sites_has_words_and_says_that_more_remain() {
    let waf = waf();
    let result = call(&mut waf.stdio(Era::Modern), "get_sites", json!({})).json();
    let sites = &result["sites"];
    let found = [
        &sites[3]["mode"],
        &sites[4]["health"][0]["state"],
        &sites[4]["health"][1]["state"],
        &sites[5]["health"][1]["state"],
    ];
    assert_eq!(found, ["protection_off", "healthy", "unhealthy", "unknown"]);
    assert!(result.to_string().contains("130 more sites remain"));
}
