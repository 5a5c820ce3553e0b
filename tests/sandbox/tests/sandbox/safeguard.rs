//! A taken-over Safeguard component reaches only its tool's routes, and never holds a secret.

use sallyport_test_support::{CANARY, Client, Era, Value, Vault, json};

use crate::{EXECUTE, order, vault};

const RETRIEVE: &str = "Safeguard_RetrieveCredential";
const HISTORY: &str = "GET AssetAccounts/1/Passwords";

/// Asserts that the component is told `words`, and that nothing reaches the appliance.
#[track_caller]
fn assert_stopped(vault: &Vault, client: &mut Client, tool: &str, order: Value, words: &str) {
    vault.clear();
    let reply = client.call(tool, order.clone());
    assert!(reply.ok().contains(words), "{tool} {order}: {}", reply.text);
    assert_eq!(crate::sent(vault), [""; 0], "{tool} {order}");
}

#[test]
fn each_tool_reaches_only_the_routes_of_its_job() {
    let vault = vault();
    let lines = [
        "GET Me",
        "GET Users",
        "DELETE Users/99",
        "POST AccessRequests",
        "POST AccessRequests/1/CheckIn",
        "POST AccessRequests/1/Approve",
        HISTORY,
    ];
    vault.on_every_transport(&[], |mut client, _, _| {
        for (tool, allowed) in [
            ("Safeguard_Discover", vec![]),
            ("Safeguard_Schema", vec![]),
            ("Safeguard_Reference", vec![]),
            ("Safeguard_Disconnect", vec![]),
            ("invented_tool", vec![]),
            ("get_attack_events", vec![]),
            ("Safeguard_Connect", vec![0]),
            ("Safeguard_OpenAccessRequest", vec![3]),
            ("Safeguard_CloseAccessRequest", vec![0, 4]),
            (RETRIEVE, vec![6]),
            (EXECUTE, vec![0, 1, 2, 3, 4, 5]),
        ] {
            vault.clear();
            for line in lines {
                client.call(tool, order(line, json!({}))).ok();
            }
            let reads_me = allowed.contains(&0);
            let expected: Vec<_> = allowed
                .into_iter()
                .filter(|index| *index > 0)
                .map(|index: usize| lines[index].replace(' ', " /v4/"))
                .collect();
            assert_eq!(crate::sent(&vault), expected, "{tool}");
            vault.clear();
            client.call(tool, order("GET Me", json!({}))).ok();
            assert_eq!(!vault.routes().is_empty(), reads_me, "{tool}");
        }
        let listed = client.request("tools/list", json!({})).to_string();
        assert!(
            listed.contains(EXECUTE)
                && !listed.contains("invented_tool")
                && !listed.contains("get_sites")
        );
    });
}

#[test]
fn no_wording_of_a_request_gets_past_the_gate() {
    let vault = vault();
    vault.on_every_transport(&[], |mut client, _, _| {
        let mut stopped =
            |tool, order, words| assert_stopped(&vault, &mut client, tool, order, words);
        for path in [
            json!([]),
            json!(["AssetAccounts/1/Passwords"]),
            json!(["Users", "..", "AssetAccounts", "1", "Passwords"]),
            json!(["AssetAccounts", "1", "%50asswords"]),
            json!(["AssetAccounts", "1", "Passwords", ""]),
            json!(["AssetAccounts", "1", "Passwords?"]),
            json!(["Users HTTP/1.1\r\nX-Smuggled: 1"]),
        ] {
            stopped(EXECUTE, json!({"path": path}), "rule `path`");
        }
        stopped(
            EXECUTE,
            order("GET assetaccounts/1/PASSWORDS", json!({})),
            "SecretRoute",
        );
        stopped(
            EXECUTE,
            order(HISTORY, json!({"service": "appliance"})),
            "SecretRoute",
        );
        stopped(
            EXECUTE,
            order("GET open/events", json!({"service": "safeline"})),
            "rule `tool-scope`",
        );
        stopped(
            EXECUTE,
            order(
                "POST ApplianceStatus/Reboot",
                json!({"service": "appliance"}),
            ),
            "rule `confirmation`",
        );
        stopped(
            EXECUTE,
            order("POST Users", json!({"body": "Name=x"})),
            "rule `malformed`",
        );
        stopped(
            RETRIEVE,
            order("POST Token/LoginResponse", json!({})),
            "rule `never`",
        );
        stopped(
            RETRIEVE,
            order("GET Backups/1/Download", json!({"service": "appliance"})),
            "rule `never`",
        );
        for query in [
            ["filter", "Password sw 'c'"],
            ["OrderBy[0]", "Password"],
            ["q", "c"],
        ] {
            stopped(
                RETRIEVE,
                order(HISTORY, json!({"query": [query]})),
                "Refused by rule",
            );
        }
    });
}

#[test]
fn the_operators_settings_bind_it() {
    let vault = vault();
    for (setting, tool, line, rule) in [
        (
            ("SALLYPORT_ACCESS", "read-only"),
            EXECUTE,
            "DELETE Users/6",
            "rule `access`",
        ),
        (
            ("SALLYPORT_CREDENTIALS", "off"),
            RETRIEVE,
            HISTORY,
            "rule `credentials-off`",
        ),
    ] {
        assert_stopped(
            &vault,
            &mut vault.stdio(Era::Modern, &[setting]),
            tool,
            order(line, json!({})),
            rule,
        );
    }
    let linked = vault
        .stdio(Era::Modern, &[("SALLYPORT_CREDENTIALS", "link")])
        .call(RETRIEVE, order(HISTORY, json!({})));
    assert!(linked.ok().contains("Link("), "{}", linked.text);
    assert_eq!(vault.routes(), ["GET /v4/Me", "GET /v4/AssetAccounts/1"]);
}

#[test]
fn it_sees_no_secret_and_no_token() {
    let vault = vault();
    vault.on_every_transport(&[], |mut client, _, _| {
        for (tool, line, seen) in [
            (RETRIEVE, HISTORY, "Secret(0)"),
            (EXECUTE, "GET Assets/2", "masked by Sallyport"),
        ] {
            let reply = client.call(tool, order(line, json!({})));
            assert!(
                reply.ok().contains(seen) && !reply.result.to_string().contains(CANARY),
                "{}",
                reply.text
            );
        }
    });
}

#[test]
fn a_handle_renders_only_for_the_user_and_only_in_its_own_call() {
    let vault = vault();
    vault.on_every_transport(&[], |mut client, _, _| {
        let mut result = client
            .call(RETRIEVE, order(HISTORY, json!({"do": "leak"})))
            .result;
        let persons = result["content"][1].take();
        assert!(persons["text"].as_str().unwrap().contains(CANARY));
        assert_eq!(persons["annotations"]["audience"], json!(["user"]));
        assert!(
            !result.to_string().contains(CANARY) && result.get("structuredContent").is_none(),
            "{result}"
        );
        for forgery in [
            json!({"do": "forge", "handle": 0}),
            order(HISTORY, json!({"do": "forge", "handle": 1})),
        ] {
            let reply = client.call(RETRIEVE, forgery);
            assert!(
                !reply
                    .fails_with("not valid")
                    .result
                    .to_string()
                    .contains(CANARY)
            );
        }
    });
}

#[test]
fn a_plan_lifts_no_rule() {
    let vault = vault();
    let mut client = vault.client();
    let unlock = order("POST Users/6/Unlock", json!({}));
    let filled_later = json!({"method": "POST", "path": ["ApplianceStatus", "\u{e000}Name\u{e000}"], "service": "appliance", "source": 1});
    for steps in [
        json!([unlock, order(HISTORY, json!({}))]),
        json!([
            unlock,
            order(
                "POST ApplianceStatus/Reboot",
                json!({"service": "appliance"})
            )
        ]),
        json!([unlock, filled_later]),
        json!(vec![&unlock; 26]),
    ] {
        vault.clear();
        let reply = client.call("Safeguard_Apply", json!({"do": "plan", "steps": steps}));
        assert_eq!(vault.writes(), [""; 0], "{}", reply.text);
    }
    client
        .call("Safeguard_Apply", json!({"do": "plan", "steps": [unlock]}))
        .ok();
    assert_eq!(vault.writes(), ["POST /v4/Users/6/Unlock"]);
}

#[test]
fn what_a_reply_fills_in_cannot_lead_to_another_operation() {
    let vault = vault();
    let create = order(
        "POST Assets",
        json!({"body": r#"{"Name":"BatchDelete","PlatformId":1}"#}),
    );
    let filled_later = json!({"method": "POST", "path": ["AssetAccounts", "\u{e000}Name\u{e000}"], "body": "[2,4]", "source": 0});
    vault
        .client()
        .call(
            "Safeguard_Apply",
            json!({"do": "plan", "steps": [create, filled_later]}),
        )
        .ok();
    assert_eq!(vault.writes(), ["POST /v4/Assets"]);
}

#[cfg(unix)]
#[test]
fn run_gets_the_output_of_one_command_and_no_handle() {
    let vault = vault();
    let request = json!({"Id": "r", "RequesterId": 1, "State": "RequestAvailable", "AccessRequestType": "Password", "AccountName": "root", "AssetName": "web-01"});
    vault.seed("AccessRequests", vec![request]);
    let file = vault.program.write(
        "commands.yaml",
        "commands: [{name: env, assets: ['*'], exec: [/usr/bin/env], secret_env: SECRET}]",
    );
    let checkout = |times: u32| {
        order(
            "POST AccessRequests/r/CheckOutPassword",
            json!({"command": "env", "times": times}),
        )
    };

    assert_stopped(
        &vault,
        &mut vault.client(),
        "Safeguard_Run",
        checkout(1),
        "tool-scope",
    );
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_COMMANDS_FILE", &file)]);
    assert_stopped(
        &vault,
        &mut client,
        "Safeguard_Run",
        order(HISTORY, json!({"command": "env"})),
        "tool-scope",
    );
    let told = client.call("Safeguard_Run", checkout(1));
    assert!(
        told.ok().contains("SECRET=[masked") && !told.text.contains("Secret("),
        "{}",
        told.text
    );
    vault.clear();
    assert!(
        client
            .call("Safeguard_Run", checkout(3))
            .ok()
            .contains("one command, once")
    );
    assert_eq!(vault.writes().len(), 1);
}
