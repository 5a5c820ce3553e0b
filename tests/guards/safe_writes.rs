//! With no setting, a write does what its caller meant, or is not sent.

use sallyport_test_support::{CANARY, Era, Value, Vault, json};

use crate::{assert_refused, assert_sent, send};

const REQUIRED: &str = r#""Name":"helpdesk","PrimaryAuthenticationProvider":{"Id":-1}"#;

#[test]
fn a_put_that_would_erase_a_value_is_refused_with_the_patch_to_make() {
    let vault = Vault::start();
    vault.on_every_transport(&[], |mut client, _, _| {
        let body = format!(r#"{{"Id":4,{REQUIRED},"DisplayName":"Desk"}}"#);
        assert_refused(
            &vault,
            &mut client,
            &format!("PUT /v4/Users/4 {body}"),
            "erases",
        )
        .fails_with("AdminRoles")
        .fails_with(r#""method":"PATCH""#);
        let dry_run = client.execute("PUT", "/v4/Users/4", json!({"body": body, "dryRun": true}));
        assert!(dry_run.text.contains("rule `erases`"), "{}", dry_run.text);
    });
}

#[test]
fn a_whole_entity_or_an_explicit_null_is_sent() {
    let vault = Vault::start();
    let mut client = vault.client();
    let mut user = client.get("/v4/Users/4", "").json()["data"].take();
    for description in [json!("On call"), Value::Null] {
        user["Description"] = description.clone();
        client
            .execute("PUT", "/v4/Users/4", json!({"body": user}))
            .ok();
        let stored = &vault.rows("Users")[3];
        assert_eq!(
            (&stored["Description"], &stored["AdminRoles"]),
            (&description, &json!(["HelpdeskAdmin"]))
        );
    }
}

#[test]
fn a_batch_update_with_partial_rows_is_refused() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let mut client = vault.client();
    let rows = format!(r#"[{{"Id":4,{REQUIRED}}}]"#);
    assert_refused(
        &vault,
        &mut client,
        &format!("POST /v4/Users/BatchUpdate {rows}"),
        "erases",
    )
    .fails_with("PATCH");
    let dry_run = client.execute(
        "POST",
        "/v4/Users/BatchUpdate",
        json!({"body": rows, "dryRun": true}),
    );
    assert!(dry_run.text.contains("rule `erases`"), "{}", dry_run.text);

    let mut user = client.get("/v4/Users/4", "").json()["data"].take();
    user["Description"] = "On call".into();
    assert_sent(
        &vault,
        &mut client,
        &format!("POST /v4/Users/BatchUpdate [{user}]"),
    );
}

#[test]
fn a_write_with_an_unknown_argument_is_not_sent_and_a_read_goes_on() {
    let vault = Vault::start();
    let mut client = vault.client();
    for more in [
        json!({"preview": true}),
        json!({"whatIf": true}),
        json!({"confirm": false}),
    ] {
        client
            .execute("DELETE", "/v4/Users/5", more)
            .fails_with("dryRun");
    }
    let elsewhere = json!({"body": {"Description": "x"}, "host": "other"});
    client
        .execute("PATCH", "/v4/Users/5", elsewhere)
        .fails_with("host");
    assert_eq!(vault.writes(), [""; 0]);
    let read = client.execute("GET", "/v4/Users/5", json!({"whatIf": true}));
    assert!(read.ok().contains("whatIf"), "{}", read.text);
}

#[test]
fn a_body_with_an_unknown_property_is_refused_with_the_right_name() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let mut client = vault.client();
    let policy =
        r#""Name":"p","RoleId":1,"AccessRequestProperties":{"AccessRequestType":"Password"}"#;
    for (line, meant) in [
        (
            r#"POST /v4/Assets {"Name":"a","PlatformId":1,"NetworkAdress":"a.test"}"#.to_owned(),
            "NetworkAddress",
        ),
        (
            r#"POST /v4/Assets/BatchCreate [{"Name":"a","PlatformId":1,"NetworkAdress":"a"}]"#
                .to_owned(),
            "NetworkAddress",
        ),
        (
            r#"POST /v4/Roles {"Name":"r","ExpiresOn":"2030-01-01T00:00:00Z"}"#.to_owned(),
            "ExpirationDate",
        ),
        (
            format!(r#"POST /v4/AccessPolicies {{{policy},"RequireApproval":true}}"#),
            "ApproverProperties.RequireApproval",
        ),
    ] {
        send(&mut client, &line).fails_with(meant);
    }
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn a_patch_of_a_read_only_property_names_the_operation_that_does_it() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let mut client = vault.client();
    for is_dry_run in [false, true] {
        let more = json!({"body": {"Disabled": true}, "dryRun": is_dry_run});
        let reply = client.execute("PATCH", "/v4/AssetAccounts/1", more);
        assert!(
            reply.text.contains("/v4/AssetAccounts/1/Disable"),
            "{}",
            reply.text
        );
    }
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn an_upload_without_a_file_is_refused() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_CONFIRM", "none"), crate::INLINE]);
    for line in [
        "PUT /v4/AssetAccounts/1/SecureFile",
        r#"PUT /v4/AssetAccounts/1/SecureFile {"FileName":"a"}"#,
        "PUT /v4/Platforms/1/Script/Raw",
        "POST /v4/Licenses/Raw",
    ] {
        send(&mut client, line).fails_with("file");
    }
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn a_secret_that_is_a_number_is_refused_and_masked_like_a_string() {
    let vault = Vault::start();
    let mut client = vault.client();
    let secret = json!({"ConnectionProperties": {"ServiceAccountPassword": 12_345_678}});
    let mut asset = secret.clone();
    (asset["Name"], asset["PlatformId"]) = ("a".into(), 1.into());
    let account = json!([{"Name": "a", "Asset": {"Id": 1}, "Password": 12_345_678}]);
    for (method, path, body) in [
        ("POST", "/v4/Assets", asset),
        ("PATCH", "/v4/Assets/1", secret),
        ("POST", "/v4/AssetAccounts/BatchCreate", account),
    ] {
        assert!(
            client.execute(method, path, json!({"body": body})).is_error,
            "{path}"
        );
        let preview = client.execute(method, path, json!({"body": body, "dryRun": true}));
        assert!(!preview.text.contains("12345678"), "{}", preview.text);
    }
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn a_public_certificate_is_no_secret_but_data_that_can_hold_a_key_is() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let mut client = vault.client();
    let base64: String = vault
        .ca_pem()
        .lines()
        .filter(|line| !line.starts_with('-'))
        .collect();
    let upload = |data: &str| {
        format!(
            "POST /v4/TrustedCertificates {}",
            json!({"Base64CertificateData": data})
        )
    };
    assert_sent(&vault, &mut client, &upload(&base64));
    assert_sent(&vault, &mut client, &upload(vault.ca_pem()));
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    for data in [
        format!("{}{key}", vault.ca_pem()),
        "MIIKXQIBAzCCChkGCSqGSIb3DQEHAaCC".into(),
    ] {
        assert_refused(&vault, &mut client, &upload(&data), "sets-secret");
    }
}

#[test]
fn a_secret_in_prose_or_under_an_unknown_name_is_masked() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{CANARY}\n-----END PRIVATE KEY-----");
    vault.seed(
        "Assets",
        vec![
            json!({"Id": 1, "Description": format!("see https://bob:{CANARY}@host/x")}),
            json!({"Id": 2, "Description": format!("Owner: ops. password: {CANARY}")}),
            json!({"Id": 3, "TotpSeed": CANARY}),
            json!({"Id": 4, "Comment": pem}),
        ],
    );
    vault.seed(
        "Me/EnterpriseAccounts",
        vec![json!({"Id": 1, "Name": "wiki", "Notes": CANARY})],
    );
    let mut client = vault.client();
    for (path, kept) in [
        ("/v4/Assets", "Owner: ops"),
        ("/v4/Me/EnterpriseAccounts", "wiki"),
    ] {
        let reply = client.get(path, "");
        assert!(
            reply.ok().contains(kept) && !reply.text.contains(CANARY),
            "{}",
            reply.text
        );
    }
}

#[test]
fn read_only_refuses_a_logout_by_execute_and_still_disconnects() {
    let vault = Vault::start();
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_ACCESS", "read-only")]);
    client.get("/v4/Me", "").ok();
    send(&mut client, "POST /v4/Token/Logout").fails_with("Refused by rule");
    assert_eq!(vault.live_tokens(), 1);
    client.call("Safeguard_Disconnect", json!({})).ok();
    assert_eq!(vault.live_tokens(), 0);
}

#[test]
fn a_denied_id_is_denied_however_its_number_is_written() {
    let vault = Vault::start();
    let rules = vault.program.write(
        "policy",
        "deny POST /v4/Users/1/**\ndeny PATCH /v4/Users/**",
    );
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_POLICY_FILE", &rules)]);
    for id in ["1", "01", "+1", "0x1", "&h1", "1.0", "1e0"] {
        send(&mut client, &format!("POST /v4/Users/{id}/Unlock")).fails_with("Refused by rule");
    }
    assert_refused(
        &vault,
        &mut client,
        r#"PATCH /v4/Users/4 {"Description":"x"}"#,
        "policy-file",
    );
    assert_eq!(vault.writes(), [""; 0]);
    assert_sent(&vault, &mut client, "POST /v4/Users/2/Unlock");
}
