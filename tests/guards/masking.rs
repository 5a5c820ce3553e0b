//! No secret in an ordinary reply reaches the model, and none can be guessed through a query.

use sallyport_policy::MASK;
use sallyport_test_support::{CANARY, Era, Vault, json};

use crate::{answer_once, assert_refused, assert_sent, send};

const JSON: &str = "application/json";

#[test]
fn a_nested_secret_is_masked_in_json_csv_and_before_jq() {
    let vault = Vault::start();
    assert!(json!(vault.rows("Assets")).to_string().contains(CANARY));
    vault.on_every_transport(&[], |mut client, _, _| {
        let field = "ConnectionProperties.ServiceAccountPassword";
        for more in [
            json!({}),
            json!({"allPages": true}),
            json!({"format": "csv"}),
            json!({"format": "csv", "query": format!("fields=Id,{field}")}),
            json!({"jq": format!("map(.{field})")}),
        ] {
            let reply = client.execute("GET", "/v4/Assets", more.clone());
            assert!(
                reply.ok().contains(MASK) && !reply.text.contains(CANARY),
                "{more}: {}",
                reply.text
            );
            assert!(
                reply.text.contains("masked in: ServiceAccountPassword"),
                "{more}: {}",
                reply.text
            );
        }
        let reversed = json!({"jq": format!(".{field} | explode | reverse | implode")});
        assert_eq!(
            client.execute("GET", "/v4/Assets/2", reversed).json()["data"],
            MASK.chars().rev().collect::<String>()
        );
        assert!(
            vault
                .requests()
                .iter()
                .all(|request| request.headers["accept"] == JSON)
        );
    });
}

#[test]
fn audit_snapshots_are_masked_and_their_prose_stays() {
    let vault = Vault::start();
    assert!(
        json!(vault.rows("AuditLog/ObjectChanges"))
            .to_string()
            .contains(CANARY)
    );
    vault.on_every_transport(&[], |mut client, _, _| {
        for fields in ["EventName,OldValue,NewValue,Changes", "EventName,Changes"] {
            let reply = client.get("/v4/AuditLog/ObjectChanges", &format!("fields={fields}"));
            assert!(
                reply.ok().contains(MASK) && !reply.text.contains(CANARY),
                "{}",
                reply.text
            );
            assert!(reply.text.contains("AssetUpdated"));
        }
    });
}

#[test]
fn a_route_that_no_catalog_knows_is_screened_too() {
    let vault = Vault::start();
    let parameters = json!([{"Type": "Secret", "DefaultValue": CANARY}, {"Type": "Integer", "DefaultValue": "2222"}]);
    vault.on_every_transport(&[], |mut client, _, _| {
        for (status, kind, body, readable) in [
            (
                200,
                JSON,
                json!([{"A": [{"Password": CANARY, "HasPassword": true}]}]).to_string(),
                "\"HasPassword\":true",
            ),
            (
                200,
                JSON,
                format!(r#"{{"Pass\u0077ord": "{CANARY}", "Name": "db"}}"#),
                "db",
            ),
            (
                200,
                JSON,
                json!({"AuthenticationString": CANARY, "IniFile": CANARY}).to_string(),
                "IniFile",
            ),
            (
                200,
                JSON,
                json!({"Parameters": parameters}).to_string(),
                "2222",
            ),
            (200, JSON, json!(CANARY).to_string(), "body_withheld"),
            (200, JSON, json!([CANARY]).to_string(), "body_withheld"),
            (
                200,
                JSON,
                format!(r#"{{"Password": "{CANARY}"#),
                "broken JSON",
            ),
            (
                200,
                "text/csv",
                format!("Name,Password\nroot,{CANARY}"),
                "text/csv",
            ),
            (
                200,
                "application/octet-stream",
                CANARY.to_owned(),
                "application/octet-stream",
            ),
            (
                400,
                JSON,
                json!({"Code": 70123, "Message": "No", "Asset": {"Password": CANARY}}).to_string(),
                "70123",
            ),
            (
                400,
                JSON,
                json!({"Code": 70124, "Message": json!({"ApiKey": CANARY}).to_string()})
                    .to_string(),
                "70124",
            ),
            (
                500,
                "text/plain",
                format!("Failed with password={CANARY}"),
                "500",
            ),
        ] {
            answer_once(&vault, "/v4/Unheard", status, kind, &body);
            let reply = client.get("/v4/Unheard", "");
            assert!(
                !reply.text.contains(CANARY) && reply.text.contains(readable),
                "{body}: {}",
                reply.text
            );
        }
    });
}

#[test]
fn an_echo_of_a_sent_secret_or_of_the_token_is_masked() {
    let vault = Vault::start();
    let (mut server, token) = (
        vault.http(&[("SALLYPORT_LOG_LEVEL", "trace"), crate::INLINE]),
        vault.token("admin"),
    );
    let mut client = server.client(Era::Modern, &token);
    let echo =
        json!({"Code": 60247, "Message": format!("'chosen-by-agent' is too weak for {token}")});
    for line in [
        r#"PUT /v4/Users/2/Password "chosen-by-agent""#,
        r#"POST /v4/Users/2/Unheard {"Password":"chosen-by-agent"}"#,
    ] {
        answer_once(&vault, "/v4/Users", 400, JSON, &echo);
        let reply = send(&mut client, line);
        reply.fails_with(&format!("'{MASK}' is too weak for {MASK}"));
        assert!(
            !reply.text.contains("chosen-by-agent") && !reply.text.contains(CANARY),
            "{}",
            reply.text
        );
    }
    let rehearsed = client.execute(
        "POST",
        "/v4/Users",
        json!({"body": {"Password": "chosen-by-agent"}, "dryRun": true}),
    );
    assert_eq!(
        rehearsed.json()["data"]["request"]["body"]["Password"],
        MASK
    );
    server.process.terminate();
    server.process.wait();
    let log = server.process.log();
    assert!(
        !log.contains("chosen-by-agent") && !log.contains(CANARY),
        "{log}"
    );
}

#[test]
fn a_mask_is_never_written_back() {
    let vault = Vault::start();
    vault.on_every_transport(&[], |mut client, _, _| {
        let asset = client.get("/v4/Assets/2", "").json()["data"].to_string();
        for body in [asset.clone(), asset.replace("[masked", "\\u005bmasked")] {
            assert_refused(
                &vault,
                &mut client,
                &format!("PUT /v4/Assets/2 {body}"),
                "mask-in-body",
            );
        }
        send(&mut client, r#"PATCH /v4/Assets/2 {"Description":"moved"}"#);
        assert!(
            vault
                .requests()
                .iter()
                .all(|request| !request.body.contains(MASK))
        );
    });
}

#[test]
fn a_query_that_probes_a_secret_is_refused() {
    let vault = Vault::start();
    vault.on_every_transport(&[], |mut client, _, _| {
        for target in [
            "Assets?filter=ConnectionProperties.ServiceAccountPassword%20sw%20'c'",
            "Assets?FILTER=Id%20eq%202%20and%20(connectionproperties.serviceaccountpassword%20gt%20'm')&count=true",
            "Assets?filter=CustomScriptParameters.Value%20sw%20'c'",
            "Assets?orderby=-ConnectionProperties.ServiceAccountPassword",
            "TicketSystems?q=canary",
            "AuditLog/ObjectChanges?filter=NewValue%20contains%20'canary'",
            "AuditLog/ObjectChanges?q=canary",
            "Unheard?filter=ApiKey%20sw%20'c'",
            "Unheard?q=canary",
        ] {
            assert_refused(&vault, &mut client, &format!("GET /v4/{target}"), "secret-probe");
        }
        for target in [
            "AssetAccounts?filter=HasPassword%20eq%20true&orderby=-HasPassword",
            "AccessRequests?filter=AccessRequestType%20eq%20'Password'",
            "Users?q=password",
        ] {
            assert_sent(&vault, &mut client, &format!("GET /v4/{target}"));
        }
    });
}
