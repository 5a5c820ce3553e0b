//! Each change gives an id that undoes it, from a journal that holds no secret.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use sallyport_test_support::{
    CANARY, Client, Era, INLINE, Reply, UNCONFIRMED, Value, Vault, is_private, json,
};

use crate::{
    plans::{APPLY, count_edited, edit_all, vault_with_accounts},
    send,
};

const EDIT: &str = r#"PATCH /v4/Users/4 {"Description":"On call"}"#;

#[track_caller]
fn undo(client: &mut Client, change: &Reply) -> Reply {
    client.call(APPLY, json!({"undo": change.json()["meta"]["undo"]}))
}

/// The one journal in the default folder.
fn journal(vault: &Vault) -> PathBuf {
    let only = |folder: &Path| {
        fs::read_dir(folder)
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
    };
    only(&only(Path::new(
        &vault.program.path("state/sallyport/journal"),
    )))
}

/// What these changes touch, in a form that does not depend on a row's place.
fn state(vault: &Vault) -> Vec<String> {
    let rows = ["Users", "Assets", "AssetAccounts", "Roles"]
        .into_iter()
        .flat_map(|list| vault.rows(list));
    rows.map(|row| {
        let mut members: Vec<_> = row["Members"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|member| member["Id"].to_string())
            .collect();
        members.sort();
        json!([
            row["Id"],
            row["Name"],
            row["Description"],
            row["Disabled"],
            members
        ])
        .to_string()
    })
    .collect()
}

#[test]
fn each_kind_of_change_is_undone_by_a_later_process() {
    let vault = Vault::start();
    let before = state(&vault);
    for line in [
        EDIT,
        r#"POST /v4/Roles/1/Members/Add [{"Id":2},{"Id":5}]"#,
        r#"POST /v4/Roles/1/Members/Remove [{"Id":2},{"Id":5}]"#,
        "POST /v4/AssetAccounts/2/Disable",
        r#"POST /v4/Assets {"Name":"new","PlatformId":1}"#,
        r#"POST /v4/AssetAccounts/BatchCreate [{"Name":"a","Asset":{"Id":1}},{"Name":"b","Asset":{"Id":1}}]"#,
        "DELETE /v4/Users/6",
        "DELETE /v4/Assets/2",
        "POST /v4/AssetAccounts/BatchDelete [2,4]",
    ] {
        let change = send(&mut vault.stdio(Era::Modern, &[UNCONFIRMED]), line);
        assert_ne!(state(&vault), before, "{line}: {}", change.text);
        let undone = undo(&mut vault.stdio(Era::Legacy, &[UNCONFIRMED]), &change);
        assert_eq!(state(&vault), before, "{line}: {}", undone.ok());
    }
}

#[test]
fn what_someone_has_changed_since_is_left_and_named() {
    let vault = vault_with_accounts(3);
    let mut client = vault.client();
    let change = client.call(APPLY, edit_all());
    send(
        &mut client,
        r#"PATCH /v4/AssetAccounts/1002 {"Description":"Theirs"}"#,
    )
    .ok();
    let undone = undo(&mut client, &change).json();
    assert_eq!(
        undone["data"]["left"]["names"],
        json!(["app-2 on web-01: someone has changed Description since"])
    );
    let descriptions: Vec<_> = vault.rows("AssetAccounts")[12..]
        .iter()
        .map(|row| row["Description"].clone())
        .collect();
    assert_eq!(descriptions, ["Old", "Theirs", "Old"]);

    vault.clear();
    undo(&mut client, &change).ok();
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn a_created_asset_that_has_gained_accounts_is_not_deleted() {
    let vault = Vault::start();
    let mut client = vault.client();
    let created = send(
        &mut client,
        r#"POST /v4/Assets {"Name":"new","PlatformId":1}"#,
    );
    let id = &created.json()["data"]["Id"];
    send(
        &mut client,
        &format!(r#"POST /v4/AssetAccounts {{"Name":"root","Asset":{{"Id":{id}}}}}"#),
    )
    .ok();
    vault.clear();
    assert!(undo(&mut client, &created).ok().contains("added since"));
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn only_the_same_user_on_the_same_appliance_can_undo_and_under_the_same_policy() {
    let (vault, other) = (vault_with_accounts(2), vault_with_accounts(2));
    let folder = vault.program.path("journal");
    let shared = ("SALLYPORT_JOURNAL_DIR", folder.as_str());
    let change = vault.stdio(Era::Modern, &[shared]).call(APPLY, edit_all());
    vault.clear();

    let server = vault.http(&[shared]);
    undo(
        &mut server.client(Era::Modern, &vault.token("operator")),
        &change,
    )
    .fails_with("no change with that id");
    undo(&mut other.stdio(Era::Modern, &[shared]), &change).fails_with("no change with that id");
    let rules = vault
        .program
        .write("policy", "deny PUT /v4/AssetAccounts/*");
    undo(
        &mut vault.stdio(Era::Modern, &[shared, ("SALLYPORT_POLICY_FILE", &rules)]),
        &change,
    )
    .fails_with("policy-file");
    assert!(vault.writes().is_empty() && other.writes().is_empty());

    undo(
        &mut server.client(Era::Modern, &vault.token("admin")),
        &change,
    )
    .ok();
    assert_eq!(count_edited(&vault), 0);
}

#[test]
fn the_journal_is_private_and_holds_no_secret() {
    let vault = Vault::start();
    let line = r#"PATCH /v4/ArchiveServers/1 {"Description":"x","ConnectionProperties":{"ServiceAccountPassword":"new-secret"}}"#;
    let change = send(&mut vault.stdio(Era::Modern, &[INLINE]), line);
    assert!(
        change.notices().contains(&"no_undo".to_owned()),
        "{}",
        change.text
    );

    let path = journal(&vault);
    let text = fs::read_to_string(&path).unwrap();
    assert!(
        text.contains("nightly backups") && !text.contains(CANARY) && !text.contains("new-secret"),
        "{text}"
    );
    assert!(is_private(&path) && is_private(path.parent().unwrap()));
}

#[test]
fn a_change_whose_inverse_cannot_be_stored_is_not_sent() {
    let vault = Vault::start();
    let mut client = vault.client();
    client.get("/v4/Me", "").ok();
    let folder = vault.program.path("state/sallyport/journal");
    fs::remove_dir(&folder).unwrap();
    fs::write(&folder, "").unwrap();
    send(&mut client, EDIT).fails_with("SALLYPORT_JOURNAL_DIR");
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn a_journal_lasts_thirty_days() {
    let vault = Vault::start();
    let mut client = vault.client();
    let change = send(&mut client, EDIT);
    for (days, is_gone) in [(31, true), (29, false)] {
        let file = fs::File::options()
            .append(true)
            .open(journal(&vault))
            .unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400))
            .unwrap();
        assert_eq!(undo(&mut client, &change).is_error, is_gone);
    }
}

#[test]
fn a_server_with_no_journal_says_what_that_costs() {
    let vault = Vault::start();
    let server = vault.http(&[]);
    let change = send(&mut server.client(Era::Modern, &vault.token("admin")), EDIT);
    assert_eq!(change.json()["meta"]["undo"], Value::Null);
    assert!(
        change.text.contains("cannot be undone") && change.text.contains("SALLYPORT_JOURNAL_DIR"),
        "{}",
        change.text
    );
}

/// It also ends in a torn line, as a crash leaves one.
#[test]
fn a_journal_of_version_1_still_opens() {
    let vault = Vault::start();
    let before = state(&vault);
    let mut client = vault.stdio(Era::Modern, &[UNCONFIRMED]);
    let steps = json!([
        {"method": "PATCH", "path": "/v4/Users/4", "body": {"Description": "On call"}},
        {"method": "POST", "path": "/v4/Roles/1/Members/Add", "body": [{"Id": 5}]},
        {"method": "POST", "path": "/v4/Assets", "body": {"Name": "new", "PlatformId": 1, "AssetPartitionId": -1}},
        {"method": "DELETE", "path": "/v4/Users/6"},
        {"method": "POST", "path": "/v4/Users/5/Unlock"},
    ]);
    let change = client.call(APPLY, json!({"steps": steps}));
    change.ok();
    fs::write(journal(&vault), include_str!("../data/journal-1.jsonl")).unwrap();
    undo(&mut client, &change).ok();
    assert_eq!(state(&vault), before);
}
