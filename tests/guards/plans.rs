//! A plan is judged whole, asks once, and sends only what it showed.

use sallyport_test_support::{
    Client, Era, Fault, FaultKind, Reply, UNCONFIRMED, Value, Vault, json,
};

use crate::{answer_once, browser::Browser, link_in, yes};

pub const APPLY: &str = "Safeguard_Apply";
const NONE: [&str; 0] = [];

/// Adds the accounts `app-1` and so on, with ids from 1001.
pub fn vault_with_accounts(count: u32) -> Vault {
    let vault = Vault::start();
    let mut accounts = vault.rows("AssetAccounts");
    let asset = accounts[0]["Asset"].clone();
    accounts.extend((1..=count).map(|number| json!({"Id": 1000 + number, "Name": format!("app-{number}"), "Description": "Old", "Asset": asset})));
    vault.seed("AssetAccounts", accounts);
    vault
}

/// Gives each of those accounts the description `New`.
pub fn edit_all() -> Value {
    json!({"steps": [{"each": "/v4/AssetAccounts?filter=Name sw 'app-'", "method": "PATCH", "path": "/v4/AssetAccounts/{Id}", "body": r#"{"Description":"New"}"#}]})
}

pub fn count_edited(vault: &Vault) -> usize {
    vault
        .rows("AssetAccounts")
        .iter()
        .filter(|row| row["Description"] == "New")
        .count()
}

pub fn with(mut arguments: Value, name: &str, value: impl Into<Value>) -> Value {
    arguments[name] = value.into();
    arguments
}

/// An error that is still `{data, meta}`.
#[track_caller]
pub fn stopped(reply: &Reply) -> Value {
    assert!(reply.is_error, "{}", reply.text);
    serde_json::from_str(&reply.text).expect(&reply.text)
}

fn apply(client: &mut Client, steps: Value) -> Reply {
    client.call(APPLY, json!({"steps": steps}))
}

#[test]
fn two_hundred_edits_take_one_question_and_a_short_answer() {
    for era in [Era::Legacy, Era::Modern] {
        let vault = vault_with_accounts(200);
        let mut client = vault.stdio(era, &[]).with_person(yes);
        let reply = client.call(APPLY, edit_all());
        assert_eq!(reply.json()["data"]["done"]["count"], 200);
        assert!(
            reply.text.len() < 3000 && !reply.text.contains("atomic"),
            "{}",
            reply.text
        );
        assert_eq!((count_edited(&vault), vault.writes().len()), (200, 200));

        let [question] = &client.questions[..] else {
            panic!("{:?}", client.questions)
        };
        let message = question["message"].as_str().unwrap();
        assert!(message.chars().count() < 4000, "{message}");
        for part in ["200 changes", r#""Old" → "New""#, "app-1"] {
            assert!(message.contains(part), "{part}: {message}");
        }
        assert!(
            json!(client.notifications)
                .to_string()
                .contains("200 of 200 rows done")
        );
    }
}

#[test]
fn twenty_five_writes_go_unasked_and_more_do_not() {
    for (rows, sent) in [(25, 25), (26, 0)] {
        let vault = vault_with_accounts(rows);
        let mut client = vault.client().with_person(|_| json!({"action": "decline"}));
        client.call(APPLY, edit_all());
        assert_eq!(vault.writes().len(), sent);
    }
}

#[test]
fn the_page_sends_a_large_plan_once_and_it_can_be_undone() {
    let vault = vault_with_accounts(300);
    let mut client = vault.stdio(Era::Modern, &[]);
    let handed_over = stopped(&client.call(APPLY, edit_all()));
    let link = link_in(handed_over["data"]["stopped"]["error"].as_str().unwrap());
    let mut browser = Browser::default();
    let review = browser.follow(&vault, &link, "admin");
    assert!(
        review.body.contains("300 times") && vault.writes().is_empty(),
        "{}",
        review.body
    );

    let sent = browser.submit(&link, &review, &[("decision", "send")]);
    assert_eq!(count_edited(&vault), 300, "{}", sent.body);
    assert_eq!(
        browser
            .submit(&link, &review, &[("decision", "send")])
            .status,
        400
    );
    assert_eq!(vault.writes().len(), 300);

    let undo = json!({"undo": handed_over["meta"]["undo"]});
    vault
        .stdio(Era::Modern, &[UNCONFIRMED])
        .call(APPLY, undo)
        .ok();
    assert_eq!(count_edited(&vault), 0);
}

#[test]
fn a_dry_run_writes_nothing_and_its_digest_binds_the_real_one() {
    let vault = vault_with_accounts(5);
    let mut client = vault.client();
    let describe = |position: usize, text: &str| {
        let mut accounts = vault.rows("AssetAccounts");
        accounts[position]["Description"] = text.into();
        vault.seed("AssetAccounts", accounts);
    };
    describe(12, "New");
    let shown = client.call(APPLY, with(edit_all(), "dryRun", true)).json();
    assert_eq!(shown["data"]["writes"], 4);
    assert_eq!(
        shown["data"]["alreadyRight"]["names"],
        json!(["app-1 on web-01"])
    );
    let bound = with(edit_all(), "expect", shown["meta"]["digest"].clone());

    describe(13, "Changed meanwhile");
    client.call(APPLY, bound.clone()).fails_with("`expect`");
    assert_eq!(vault.writes(), NONE);

    describe(13, "Old");
    client.call(APPLY, bound).ok();
    assert_eq!(vault.writes().len(), 4);
}

#[test]
fn one_refused_row_refuses_the_plan() {
    let vault = vault_with_accounts(5);
    let rules = vault
        .program
        .write("policy", "deny PUT /v4/AssetAccounts/1004");
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_POLICY_FILE", &rules)]);
    client
        .call(APPLY, edit_all())
        .fails_with("policy-file")
        .fails_with("1004");
    assert_eq!(vault.writes(), NONE);
}

#[test]
fn a_list_that_was_read_in_part_refuses_the_plan() {
    let vault = vault_with_accounts(5);
    let mut client = vault.client();
    let mut limited = edit_all();
    limited["steps"][0]["each"] = "/v4/AssetAccounts?limit=3".into();
    client.call(APPLY, limited).fails_with("only a part");

    vault.inject(Fault::on("/v4/AssetAccounts", 100, FaultKind::CutShort));
    client
        .call(APPLY, edit_all())
        .fails_with("Nothing was changed");
    assert_eq!(vault.writes(), NONE);
}

#[test]
fn past_five_thousand_writes_no_row_is_read() {
    let vault = vault_with_accounts(5001);
    vault.client().call(APPLY, edit_all()).fails_with("5000");
    assert!(vault.routes().len() <= 2, "{:?}", vault.routes());
}

#[test]
fn it_stops_at_the_first_failure_names_every_row_and_can_go_on() {
    for (status, state) in [(400, "failed"), (504, "unknown")] {
        let vault = vault_with_accounts(5);
        let mut client = vault.client();
        let body = br#"{"Code":1,"Message":"No"}"#.to_vec();
        let fault = FaultKind::Reply {
            status,
            headers: Vec::new(),
            body,
        };
        vault.inject(Fault::on("/AssetAccounts/1003", 1, fault).method("PUT"));
        let result = stopped(&client.call(APPLY, edit_all()));
        let data = &result["data"];
        assert_eq!(
            json!([
                data["done"]["count"],
                data[state]["names"],
                data["notTried"]["count"]
            ]),
            json!([2, ["app-3 on web-01"], 2]),
            "{result}"
        );
        assert_eq!(vault.writes().len(), 3);

        let resume = json!({"resume": result["meta"]["resume"]});
        client.call(APPLY, resume.clone()).ok();
        client.call(APPLY, resume).fails_with("has been run");
        assert_eq!((count_edited(&vault), vault.writes().len()), (4, 5));

        client
            .call(APPLY, json!({"undo": result["meta"]["undo"]}))
            .ok();
        assert_eq!(count_edited(&vault), 2);
    }
}

#[test]
fn a_later_step_builds_on_what_an_earlier_one_created() {
    let vault = Vault::start();
    let steps = json!([
        {"each": [{"Name": "new-1"}, {"Name": "new-2"}], "method": "POST", "path": "/v4/Assets", "body": {"Name": "{Name}", "PlatformId": 1, "AssetPartitionId": -1}},
        {"each": "$1", "method": "POST", "path": "/v4/AssetAccounts", "body": {"Name": "root", "Asset": {"Id": "{Id}"}}},
    ]);
    apply(&mut vault.client(), steps).ok();
    let accounts = vault.rows("AssetAccounts");
    let owners: Vec<_> = accounts[12..]
        .iter()
        .map(|row| &row["Asset"]["Name"])
        .collect();
    assert_eq!(owners, ["new-1", "new-2"]);
}

#[test]
fn a_value_never_becomes_syntax() {
    let vault = Vault::start();
    let mut client = vault.client();
    let text = r#"x","AdminRoles":["GlobalAdmin"],"y":"{Id}"#;
    apply(&mut client, json!([{"each": [{"Id": 6, "Note": text}], "method": "PATCH", "path": "/v4/Users/{Id}", "body": r#"{"Description":"{Note}"}"#}])).ok();
    let user = &vault.rows("Users")[5];
    assert_eq!(
        json!([user["Description"], user["AdminRoles"]]),
        json!([text, []])
    );

    vault.clear();
    for id in ["6/../5", "6?forceDelete=true", "BatchDelete", ""] {
        let reply = apply(
            &mut client,
            json!([{"each": [{"Id": id}], "method": "DELETE", "path": "/v4/Users/{Id}"}]),
        );
        assert!(reply.is_error, "{id}: {}", reply.text);
    }
    let steps = json!([
        {"each": [{"Name": "x' or Name ne 'x"}], "method": "GET", "path": "/v4/Users", "query": "filter=Name eq '{Name}'"},
        {"each": "$1", "method": "DELETE", "path": "/v4/Users/{Id}"},
    ]);
    apply(&mut client, steps).fails_with("found nothing");
    assert_eq!(vault.writes(), NONE);
}

#[test]
fn a_plan_fetches_no_credential_and_sets_no_secret() {
    let vault = Vault::start();
    let mut client = vault.client();
    for step in [
        json!({"method": "POST", "path": "/v4/AccessRequests/1/CheckOutPassword"}),
        json!({"method": "PUT", "path": "/v4/AssetAccounts/1/Password", "body": "\"chosen\""}),
    ] {
        assert!(apply(&mut client, json!([step])).is_error);
    }
    assert_eq!(vault.writes(), NONE);
}

#[test]
fn a_maintenance_page_in_place_of_a_reply_is_no_success() {
    let vault = Vault::start();
    answer_once(&vault, "/Unlock", 200, "text/html", "<h1>Maintenance</h1>");
    let result = stopped(&apply(
        &mut vault.client(),
        json!([{"each": [5, 6], "method": "POST", "path": "/v4/Users/{Id}/Unlock"}]),
    ));
    assert_eq!(result["data"]["unknown"]["count"], 1, "{result}");
    assert_eq!(vault.writes().len(), 1);
}
