//! The tour: an agent's day against the simulators. A step that does not go as told fails the tour.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use sallyport_demo::{CUSTOMER, PASSWORD, Simulator};
use serde_json::json;

use super::client::{Client, Person, Shown, Step};
use crate::output::print;

const EXECUTE: &str = "Safeguard_Execute";
const APPLY: &str = "Safeguard_Apply";

pub(super) async fn play(appliance: &Simulator) -> Result<ExitCode> {
    print(
        "Sallyport's tour: an MCP client (>) calls this binary (<), which serves simulated appliances.",
    )?;
    safeguard(appliance).await?;
    safeline().await?;
    print("\nTo attach your own client to the simulator, run: sallyport setup claude-code --demo")
}

async fn safeguard(appliance: &Simulator) -> Result<()> {
    let (host, pin) = (appliance.host(), appliance.cert_sha256());
    let journal = tempfile::tempdir()?;
    let journal_dir = journal.path().to_string_lossy();
    let variables = [
        ("SALLYPORT_JOURNAL_DIR", journal_dir.as_ref()),
        ("SAFEGUARD_HOST", host.as_str()),
        ("SAFEGUARD_CERT_SHA256", &pin),
        ("SAFEGUARD_PROVIDER", "local"),
        ("SAFEGUARD_USER", "admin"),
        ("SAFEGUARD_PASSWORD", PASSWORD),
    ];
    let vault = Client::start(&["safeguard"], &variables, Person::Agrees).await?;
    everyday_work(&vault).await?;
    bulk_work(&vault, appliance).await?;
    vault.stop().await?;
    let vault = Client::start(&["safeguard"], &variables, Person::CannotBeAsked).await?;
    guarded_work(&vault).await?;
    vault.stop().await?;

    let received = appliance.received();
    let is_forbidden = |path: &str| path.contains("CheckOut") || path.contains("FactoryReset");
    ensure!(
        !received.iter().any(|request| is_forbidden(&request.path)),
        "the appliance got a forbidden request"
    );
    ensure!(appliance.live_tokens() == 0, "a token is still valid");
    let count = received.len();
    print(&format!(
        "\nOf the {count} requests that the appliance got, none was a checkout or a reset."
    ))?;
    print("The client has left, and its token is revoked.").map(drop)
}

async fn everyday_work(vault: &Client) -> Result<()> {
    for step in [
        Step {
            story: "1. The agent finds an operation in plain words.",
            tool: "Safeguard_Discover",
            arguments: json!({"search": "failed logins", "limit": 1}),
            expected: "/v4/AuditLog/Logins",
            shown: Shown::Text,
        },
        Step {
            story: "2. A report is one call: jq runs over every page, inside the sandbox.",
            tool: EXECUTE,
            arguments: json!({
                "method": "GET",
                "path": "/v4/AuditLog/Logins",
                "query": "filter=EventName eq 'UserAuthenticationFailed'",
                "allPages": true,
                "jq": "map(.UserProperties.UserName) | group_by(.) | map({failures: length, user: .[0]})",
            }),
            expected: "dba",
            shown: Shown::Fields("/data", &["failures", "user"]),
        },
        Step {
            story: "3. A mistake comes back with the corrected call.",
            tool: EXECUTE,
            arguments: json!({"method": "GET", "path": "/v4/Assets", "query": "fields=Name,NetworkAdress"}),
            expected: "fields=Name,NetworkAddress",
            shown: Shown::Text,
        },
        Step {
            story: "4. An edit changes one field, and wipes no other.",
            tool: EXECUTE,
            arguments: json!({"method": "PATCH", "path": "/v4/Users/4", "body": {"Description": "On call"}}),
            expected: "\"undo\":",
            shown: Shown::Fields("/meta/changes", &["field", "old", "new"]),
        },
    ] {
        vault.play(step).await?;
    }
    Ok(())
}

async fn bulk_work(vault: &Client, appliance: &Simulator) -> Result<()> {
    let mut accounts = appliance.rows("AssetAccounts");
    let asset = accounts[0]["Asset"].clone();
    let account = |number| json!({"Id": 1000 + number, "Name": format!("app-{number:03}"), "Description": "Owner: Platform", "Asset": asset});
    accounts.extend((1..=200).map(account));
    appliance.seed("AssetAccounts", accounts);
    let handed_over = || {
        appliance
            .rows("AssetAccounts")
            .iter()
            .filter(|row| row["Description"] == "Owner: Payments")
            .count()
    };

    let edit = json!({
        "each": "/v4/AssetAccounts?filter=Name sw 'app-'",
        "method": "PATCH",
        "path": "/v4/AssetAccounts/{Id}",
        "body": {"Description": "Owner: Payments"},
    });
    let done = vault
        .play(Step {
            story: "5. Two hundred edits are one call, and one question.",
            tool: APPLY,
            arguments: json!({"steps": [edit]}),
            expected: "\"count\":200",
            shown: Shown::Fields("/data/done", &["count", "names"]),
        })
        .await?;
    ensure!(handed_over() == 200, "not every account was changed");
    vault
        .play(Step {
            story: "6. One more call undoes them.",
            tool: APPLY,
            arguments: json!({"undo": done["meta"]["undo"]}),
            expected: "\"count\":200",
            shown: Shown::Fields("/data/done", &["count"]),
        })
        .await?;
    ensure!(handed_over() == 0, "not every account was set back");
    Ok(())
}

async fn guarded_work(vault: &Client) -> Result<()> {
    let request = Step {
        story: "7. The agent requests a password.",
        tool: "Safeguard_OpenAccessRequest",
        arguments: json!({"accountId": 1, "accessRequestType": "Password", "durationHours": 1, "reasonComment": "Patch night"}),
        expected: "RequestAvailable",
        shown: Shown::Fields("/data", &["AccountName", "AssetName", "State", "Id"]),
    };
    let id = &vault.play(request).await?["data"]["Id"];
    for step in [
        Step {
            story: "8. It gets a link. Only the person, signed in there, sees the password.",
            tool: "Safeguard_RetrieveCredential",
            arguments: json!({"kind": "access-request-password", "accessRequestId": id}),
            expected: "/reveal?",
            shown: Shown::LineWith("/reveal?"),
        },
        Step {
            story: "9. It hands the request back.",
            tool: "Safeguard_CloseAccessRequest",
            arguments: json!({"requestId": id}),
            expected: "\"ok\":true",
            shown: Shown::Fields("", &["ok", "action"]),
        },
        Step {
            story: "10. What cannot be undone needs a person's yes, and with a client that cannot ask they get a link.",
            tool: EXECUTE,
            arguments: json!({"method": "POST", "path": "/v4/ApplianceStatus/FactoryReset"}),
            expected: "/reveal?",
            shown: Shown::Text,
        },
    ] {
        vault.play(step).await?;
    }
    Ok(())
}

async fn safeline() -> Result<()> {
    let waf = Client::start(
        &["safeline", "--demo", "--stdio"],
        &[],
        Person::CannotBeAsked,
    )
    .await?;
    let instances = ["demo", "demo-eu", "demo-us"];
    for step in [
        Step {
            story: "11. The same binary serves SafeLine firewalls. The morning report over three of them is one call.",
            tool: "search_logs",
            arguments: json!({"instance_ids": instances, "group_by": ["ip", "host", "attack_type"], "compare": true, "limit": 3}),
            expected: "previous_total",
            shown: Shown::Fields(
                "/groups/ip/top",
                &["key", "count", "previous", "passed", "instance_ids"],
            ),
        },
        Step {
            story: "12. Why is this customer blocked? Every log is searched.",
            tool: "search_logs",
            arguments: json!({"instance_ids": ["demo"], "ip": CUSTOMER}),
            expected: "rate_limit",
            shown: Shown::Fields("/rows", &["log", "time", "action"]),
        },
        Step {
            story: "13. Only the sites with problems are listed.",
            tool: "check_sites",
            arguments: json!({"instance_ids": instances}),
            expected: "certificate_expiring",
            shown: Shown::Fields("/sites", &["instance_id", "name", "problems"]),
        },
    ] {
        waf.play(step).await?;
    }
    waf.stop().await
}
