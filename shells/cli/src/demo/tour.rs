//! The tour: rmcp's client drives this same binary over stdio. A step that does not go as told fails the tour.

use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use rmcp::{RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService};
use sallyport_demo::{CANARY, PASSWORD, Simulator};
use serde_json::{Map, Value, json};
use tokio::process::{Child, Command};

use crate::{call::text_of, output::print};

const EXECUTE: &str = "Safeguard_Execute";
const WIDTH: usize = 146;

struct Step {
    story: &'static str,
    tool: &'static str,
    arguments: Value,
    /// Words that the result must hold.
    expected: &'static str,
    shown: Shown,
}

/// The part of a result that is worth reading.
enum Shown {
    Text,
    /// The first line that holds this text.
    LineWith(&'static str),
    /// These fields of the object, or of each row, at a JSON pointer.
    Fields(&'static str, &'static [&'static str]),
}

impl Shown {
    fn lines(&self, result: &Value) -> Option<Vec<String>> {
        let (part, names) = match self {
            Self::Text => return Some(result.as_str()?.lines().map(str::to_owned).collect()),
            Self::LineWith(text) => {
                let line = result.as_str()?.lines().find(|line| line.contains(text))?;
                return Some(vec![line.to_owned()]);
            }
            Self::Fields(pointer, names) => (result.pointer(pointer)?, names),
        };
        let line = |row: &Value| {
            let fields = names
                .iter()
                .map(|name| Some(format!("{name}: {}", plain(row.get(name)?))));
            Some(fields.collect::<Option<Vec<_>>>()?.join("   "))
        };
        part.as_array()
            .map_or(std::slice::from_ref(part), Vec::as_slice)
            .iter()
            .map(line)
            .collect()
    }
}

struct Client {
    service: RunningService<RoleClient, ()>,
    server: Child,
}

impl Client {
    async fn start(arguments: &[&str], variables: &[(&str, &str)]) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        // The person's own settings must not point the tour at a real appliance. Windows needs SYSTEMROOT for sockets.
        command
            .env_clear()
            .envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command
            .args(arguments)
            .envs(variables.iter().copied())
            .env("SALLYPORT_LOG_LEVEL", "warn")
            .current_dir(std::env::temp_dir());
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let pipes = server
            .stdout
            .take()
            .zip(server.stdin.take())
            .context("the server has no pipes")?;
        Ok(Self {
            service: ().serve(pipes).await?,
            server,
        })
    }

    /// Tells the step, shows its call and a part of the result, and returns the whole result.
    async fn play(
        &self,
        Step {
            story,
            tool,
            arguments,
            expected,
            shown,
        }: Step,
    ) -> Result<Value> {
        print(&format!("\n{story}\n  > {tool}"))?;
        let arguments: Map<String, Value> = serde_json::from_value(arguments)?;
        for (name, value) in &arguments {
            print(&format!("  >   {name}: {}", plain(value)))?;
        }
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);
        let text = text_of(&self.service.call_tool(request).await?);
        ensure!(
            !text.contains(CANARY),
            "the result of {tool} holds a secret"
        );
        ensure!(
            text.contains(expected),
            "the tour expected `{expected}`, but got: {text}"
        );
        let result = serde_json::from_str(&text).unwrap_or(text.into());
        for line in shown
            .lines(&result)
            .with_context(|| format!("the tour cannot show this result: {result}"))?
        {
            print(&format!("  < {}", cut(&line)))?;
        }
        Ok(result)
    }

    async fn stop(mut self) -> Result<()> {
        self.service.cancel().await?;
        ensure!(
            self.server.wait().await?.success(),
            "the server did not end cleanly"
        );
        Ok(())
    }
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn cut(line: &str) -> String {
    line.char_indices().nth(WIDTH).map_or_else(
        || line.to_owned(),
        |(end, _)| format!("{}...", &line[..end]),
    )
}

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
    let variables = [
        ("SAFEGUARD_HOST", host.as_str()),
        ("SAFEGUARD_CERT_SHA256", &pin),
        ("SAFEGUARD_PROVIDER", "local"),
        ("SAFEGUARD_USER", "admin"),
        ("SAFEGUARD_PASSWORD", PASSWORD),
    ];
    let vault = Client::start(&["safeguard"], &variables).await?;
    everyday_work(&vault).await?;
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
            expected: "helpdesk@example.com",
            shown: Shown::Fields("/meta/changes", &["field", "old", "new"]),
        },
    ] {
        vault.play(step).await?;
    }
    Ok(())
}

async fn guarded_work(vault: &Client) -> Result<()> {
    let request = Step {
        story: "5. The agent requests a password.",
        tool: "Safeguard_OpenAccessRequest",
        arguments: json!({"accountId": 1, "accessRequestType": "Password", "durationHours": 1, "reasonComment": "Patch night"}),
        expected: "RequestAvailable",
        shown: Shown::Fields("/data", &["AccountName", "AssetName", "State", "Id"]),
    };
    let id = &vault.play(request).await?["data"]["Id"];
    for step in [
        Step {
            story: "6. It gets a link. Only the person, signed in there, sees the password.",
            tool: "Safeguard_RetrieveCredential",
            arguments: json!({"kind": "access-request-password", "accessRequestId": id}),
            expected: "/reveal?",
            shown: Shown::LineWith("/reveal?"),
        },
        Step {
            story: "7. It hands the request back.",
            tool: "Safeguard_CloseAccessRequest",
            arguments: json!({"requestId": id}),
            expected: "\"ok\":true",
            shown: Shown::Fields("", &["ok", "action"]),
        },
        Step {
            story: "8. What cannot be undone needs a person's yes, and this client cannot ask, so they get a link.",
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
    let waf = Client::start(&["safeline", "--demo", "--stdio"], &[]).await?;
    let latest = Step {
        story: "9. The same binary reads the latest attacks from a SafeLine firewall.",
        tool: "get_attack_events",
        arguments: json!({"instance_id": "demo", "page_size": 3}),
        expected: "deny_count",
        shown: Shown::Fields("/nodes", &["host", "country", "deny_count", "ip"]),
    };
    waf.play(latest).await?;
    waf.stop().await
}
