//! The tour: rmcp's client drives this same binary over stdio. A step that does not go as told fails the tour.

use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use rmcp::{RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService};
use sallyport_demo::{CANARY, PASSWORD, Simulator};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::{call::text_of, print};

const WIDTH: usize = 112;
const LINES: usize = 6;

struct Client {
    service: RunningService<RoleClient, ()>,
    server: Child,
}

impl Client {
    async fn start(arguments: &[&str], variables: &[(&str, &str)]) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        // The person's own settings must not point the tour at a real appliance. Windows needs SYSTEMROOT for sockets.
        command.env_clear().envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command
            .args(arguments)
            .envs(variables.iter().copied())
            .env("SALLYPORT_LOG_LEVEL", "warn")
            .current_dir(std::env::temp_dir());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let pipes = server.stdout.take().zip(server.stdin.take()).context("the server has no pipes")?;
        Ok(Self { service: ().serve(pipes).await?, server })
    }

    /// Shows the part of the result at `pointer`, or the start of its text, and returns that part.
    async fn step(
        &self,
        story: &str,
        tool: &'static str,
        arguments: Value,
        pointer: &str,
        expected: &str,
    ) -> Result<Value> {
        print(&format!("\n{story}\n  > {}", cut(&format!("{tool} {arguments}"), 2 * WIDTH)))?;
        let request = CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments)?);
        let text = text_of(&self.service.call_tool(request).await?);
        ensure!(
            text.contains(expected) && !text.contains(CANARY),
            "the tour expected `{expected}` and no secret, but got: {text}"
        );
        let part = serde_json::from_str::<Value>(&text)
            .ok()
            .and_then(|mut result| result.pointer_mut(pointer).map(Value::take));
        let part = part.unwrap_or(text.into());
        let lines: Vec<_> = match &part {
            Value::Array(rows) => rows.iter().map(Value::to_string).collect(),
            Value::String(text) => text.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect(),
            other => vec![other.to_string()],
        };
        for line in lines.iter().take(LINES) {
            print(&format!("    {}", cut(line, WIDTH)))?;
        }
        Ok(part)
    }

    async fn stop(mut self) -> Result<()> {
        self.service.cancel().await?;
        ensure!(self.server.wait().await?.success(), "the server did not end cleanly");
        Ok(())
    }
}

fn cut(line: &str, width: usize) -> String {
    line.char_indices().nth(width).map_or_else(|| line.to_owned(), |(end, _)| format!("{} ...", &line[..end]))
}

pub(super) async fn play(appliance: &Simulator) -> Result<ExitCode> {
    print("Sallyport's tour: an MCP client, this binary, and simulated appliances on loopback TLS.")?;
    safeguard(appliance).await?;
    let waf = Client::start(&["safeline", "--demo", "--stdio"], &[]).await?;
    let latest = json!({"instance_id": "demo", "page_size": 2});
    waf.step("9. The same binary reads a SafeLine firewall.", "get_attack_events", latest, "/nodes", "\"total\"")
        .await?;
    waf.stop().await?;
    print("\nTo attach your own client to the simulator, run: sallyport setup claude-code --demo")
}

async fn safeguard(appliance: &Simulator) -> Result<()> {
    const EXECUTE: &str = "Safeguard_Execute";
    let (host, pin) = (appliance.host(), appliance.cert_sha256());
    let variables = [
        ("SAFEGUARD_HOST", host.as_str()),
        ("SAFEGUARD_CERT_SHA256", &pin),
        ("SAFEGUARD_PROVIDER", "local"),
        ("SAFEGUARD_USER", "admin"),
        ("SAFEGUARD_PASSWORD", PASSWORD),
        ("SALLYPORT_CREDENTIALS", "link"),
    ];
    let vault = Client::start(&["safeguard"], &variables).await?;
    let get = |path: &str, query: &str| json!({"method": "GET", "path": path, "query": query});

    let search = json!({"search": "who is locked out", "limit": 3});
    vault.step("1. The agent finds an operation in plain words.", "Safeguard_Discover", search, "", "/v4/Users").await?;
    let wrong = get("/v4/Assets", "fields=Name,NetworkAdress");
    vault.step("2. A mistake comes back with the corrected call.", EXECUTE, wrong, "", "NetworkAddress").await?;
    let mut report = get("/v4/AuditLog/Logins", "filter=EventName eq 'UserAuthenticationFailure'");
    report["allPages"] = true.into();
    report["jq"] =
        "group_by(.UserProperties.UserName) | map({user: .[0].UserProperties.UserName, failed: length})".into();
    vault
        .step(
            "3. A report is one call: jq runs over every page, inside the sandbox.",
            EXECUTE,
            report,
            "/data",
            "\"failed\"",
        )
        .await?;
    let edit = json!({"method": "PATCH", "path": "/v4/Users/4", "body": {"Description": "On call"}});
    vault.step("4. An edit changes one field, and wipes no other.", EXECUTE, edit, "/meta/changes", "On call").await?;

    let ask =
        json!({"accountId": 1, "accessRequestType": "Password", "durationHours": 1, "reasonComment": "Patch night"});
    let id = vault
        .step("5. The agent requests a password.", "Safeguard_OpenAccessRequest", ask, "/data/Id", "RequestAvailable")
        .await?;
    let retrieve = json!({"kind": "access-request-password", "accessRequestId": id});
    vault
        .step(
            "6. It gets a link. Only the person, signed in there, sees the password.",
            "Safeguard_RetrieveCredential",
            retrieve,
            "/url",
            "/reveal?",
        )
        .await?;
    vault
        .step(
            "7. It hands the request back.",
            "Safeguard_CloseAccessRequest",
            json!({"requestId": id}),
            "/action",
            "\"ok\":true",
        )
        .await?;
    let reset = json!({"method": "POST", "path": "/v4/ApplianceStatus/FactoryReset", "body": "\"tour\""});
    vault
        .step(
            "8. What cannot be undone needs a person's yes, and this client cannot ask.",
            EXECUTE,
            reset,
            "",
            "confirmation",
        )
        .await?;
    vault.stop().await?;

    let received = appliance.received();
    let forbidden =
        received.iter().filter(|request| request.path.contains("CheckOut") || request.path.contains("FactoryReset"));
    ensure!(
        forbidden.count() == 0 && appliance.live_tokens() == 0,
        "the appliance got a forbidden request, or a token is still valid"
    );
    print(&format!(
        "\nOf the {} requests that the appliance got, none was a checkout or a reset. The token is revoked.",
        received.len()
    ))?;
    Ok(())
}
