//! PATCH and `dryRun`: edits that cannot wipe a field, and writes that are only rehearsed.

use sallyport_test_support::{CANARY, Era, Vault, json};

use crate::{start, start_with_real_specs};

fn writes(vault: &Vault) -> Vec<String> {
    vault
        .routes()
        .into_iter()
        .filter(|route| !route.starts_with("GET"))
        .collect()
}

#[test]
fn patch_changes_only_what_it_names_and_reports_old_and_new() {
    let (vault, mut client) = start();
    let mut expected = vault.rows("Assets").swap_remove(0);
    let body = json!({"description": null, "ConnectionProperties": {"Port": 2222}});
    let reply = client
        .execute("PATCH", "/v4/Assets/1", json!({"body": body}))
        .json();
    let changes = json!([{"field": "Description", "old": "Storefront web server", "new": null},
        {"field": "ConnectionProperties.Port", "old": 22, "new": 2222}]);
    assert_eq!(reply["meta"]["changes"], changes);
    assert_eq!(
        vault.routes(),
        ["GET /v4/Assets/1", "GET /v4/Me", "PUT /v4/Assets/1"]
    );
    expected["Description"].take();
    expected["ConnectionProperties"]["Port"] = 2222.into();
    assert_eq!(vault.rows("Assets")[0], expected);

    assert_eq!(
        client
            .execute("PATCH", "/v4/Assets/1", json!({"body": body}))
            .notices(),
        ["nothing_to_change"]
    );
    assert_eq!(writes(&vault).len(), 1);
}

#[test]
fn a_patch_that_could_do_harm_is_refused_with_the_reason() {
    let Some((vault, mut client)) = start_with_real_specs() else {
        return;
    };
    for (path, body, expected) in [
        (
            "/v4/Assets/1",
            json!({"NetworkAdress": "a"}),
            "Did you mean NetworkAddress",
        ),
        (
            "/v4/Assets/1",
            json!({"ConnectionProperties": {"Prot": 1}}),
            "Did you mean Port",
        ),
        (
            "/v4/ArchiveServers/1",
            json!({"Name": "b"}),
            "masked secret in ConnectionProperties.ServiceAccountPassword",
        ),
        (
            "/v4/Assets",
            json!({"Name": "b"}),
            "one entity with GET and PUT",
        ),
        ("/v4/Roles/1/Members", json!({"Id": 2}), "Add or Remove"),
        (
            "/v4/Assets/1",
            json!([{"op": "remove", "path": "/Name"}]),
            "needs an object",
        ),
        ("/v4/Assets/99", json!({"Name": "b"}), "HTTP 404"),
    ] {
        client
            .execute("PATCH", path, json!({"body": body}))
            .fails_with(expected);
    }
    assert!(writes(&vault).is_empty());
}

#[test]
fn a_patch_may_replace_a_masked_value_and_does_not_show_it() {
    let (vault, mut client) =
        crate::connected(sallyport_test_support::Vault::start(), &[crate::INLINE]);
    let secret = format!("{CANARY}-new");
    let body = json!({"ConnectionProperties": {"ServiceAccountPassword": secret}});
    let reply = client.execute("PATCH", "/v4/ArchiveServers/1", json!({"body": body}));
    assert_eq!(
        reply.json()["meta"]["changes"][0]["field"],
        "ConnectionProperties.ServiceAccountPassword"
    );
    assert!(!reply.text.contains(CANARY));
    assert_eq!(
        vault.rows("ArchiveServers")[0]["ConnectionProperties"]["ServiceAccountPassword"],
        secret
    );
}

#[test]
fn a_dry_run_shows_the_request_verdict_problems_and_effect_and_writes_nothing() {
    let Some((vault, mut client)) = start_with_real_specs() else {
        return;
    };
    let renamed = json!({"Id": 1, "Name": "Renamed"});
    for (method, path, body, pointer, expected) in [
        (
            "POST",
            "/v4/Roles",
            renamed.clone(),
            "/request/body",
            renamed.clone(),
        ),
        (
            "POST",
            "/v4/Roles",
            json!({}),
            "/problems",
            json!(["`Name` is required."]),
        ),
        (
            "POST",
            "/v4/Roles",
            json!(null),
            "/problems",
            json!(["`Name` is required."]),
        ),
        (
            "POST",
            "/v4/Roles",
            json!({"Name": "a", "Priority": "high"}),
            "/problems",
            json!(["`Priority` should be integer."]),
        ),
        (
            "PUT",
            "/v4/Roles/1",
            renamed.clone(),
            "/changes/2/field",
            json!("Description"),
        ),
        (
            "PATCH",
            "/v4/Roles/1",
            renamed,
            "/changes",
            json!([{"field": "Name", "old": "Linux Operations", "new": "Renamed"}]),
        ),
        (
            "DELETE",
            "/v4/Roles/1",
            json!(null),
            "/wouldDelete/Name",
            json!("Linux Operations"),
        ),
        (
            "DELETE",
            "/v4/Roles/1",
            json!(null),
            "/verdict",
            json!("needs_confirmation"),
        ),
        (
            "POST",
            "/v4/ApplianceStatus/Reboot",
            json!(null),
            "/verdict",
            json!("needs_confirmation"),
        ),
        (
            "POST",
            "/v4/AccessRequests/4-2/CheckOutPassword",
            json!(null),
            "/verdict",
            json!("secret_route"),
        ),
        (
            "PUT",
            "/v4/AssetAccounts/1/Password",
            json!(CANARY),
            "/request/body",
            json!("[masked by Sallyport]"),
        ),
    ] {
        let reply = client.execute(method, path, json!({"body": body, "dryRun": true}));
        assert_eq!(
            reply.json()["data"].pointer(pointer),
            Some(&expected),
            "{}",
            reply.text
        );
        assert!(!reply.text.contains(CANARY));
    }
    let mut reader = vault.stdio(Era::Modern, &[("SALLYPORT_ACCESS", "read-only")]);
    assert_eq!(
        reader
            .execute("DELETE", "/v4/Roles/1", json!({"dryRun": true}))
            .json()["data"]["verdict"],
        "refused"
    );
    assert!(writes(&vault).is_empty());
}
