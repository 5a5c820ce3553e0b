//! `call`: runs one tool from a terminal, through the same MCP handler as any client.

use std::{
    io::{IsTerminal, stdin},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result};
use clap::Args;
use rmcp::{
    ClientHandler, ErrorData, RoleClient, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResult, ClientConfig, ElicitRequestParams, ElicitResult,
        ElicitationAction, ProtocolVersion,
    },
    service::RequestContext,
};
use sallyport_host::{Handler, SafeguardServer, Server};
use serde_json::{Map, Value, json};

use crate::{
    output::{BadSettings, print},
    serve,
};

#[derive(Args)]
pub struct Arguments {
    /// The tool's name. `Safeguard_` may be left off
    tool: String,
    /// The arguments as a JSON object, or - to read them from stdin
    #[arg(default_value = "{}", value_name = "JSON")]
    arguments: String,
}

/// Puts yes-or-no questions to the person at the terminal, if there is one.
struct Terminal;

impl ClientHandler for Terminal {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::V_2025_11_25;
        info.capabilities.elicitation = stdin().is_terminal().then(Default::default);
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let request = json!(request);
        let Some(field) = request["requestedSchema"]["required"][0]
            .as_str()
            .filter(|field| *field != "host")
        else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        eprint!(
            "{}\nType yes to go on: ",
            request["message"].as_str().unwrap_or_default()
        );
        let line = tokio::task::spawn_blocking(|| stdin().lines().next()).await;
        let is_yes = matches!(line, Ok(Some(Ok(line))) if line.trim().eq_ignore_ascii_case("yes"));
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(json!({field: is_yes})))
    }
}

/// Calls the tool and prints its result. The caller signs out afterwards.
pub async fn run(
    server: &Arc<Server>,
    safeguard: Option<&SafeguardServer>,
    arguments: Arguments,
) -> Result<ExitCode> {
    let mut calling = std::pin::pin!(call(server, safeguard, arguments));
    let result = tokio::select! {
        result = &mut calling => result?,
        () = serve::stop_signal()? => {
            // A call that is ended says whether its write was sent.
            server.drain(serve::FINISH_TIME).await;
            tokio::time::timeout(serve::FINISH_TIME, calling).await.context("interrupted")??
        }
    };
    // Beside a CSV they would read as rows.
    if let Some(notes) = result
        .structured_content
        .as_ref()
        .and_then(|structured| structured.get("csvMeta"))
    {
        eprintln!("{notes}");
    }
    print(&text_of(&result))?;
    Ok(ExitCode::from(u8::from(result.is_error == Some(true))))
}

/// A result's blocks, one after another. One that is not text is shown as JSON.
pub fn text_of(result: &CallToolResult) -> String {
    let blocks = result.content.iter().map(|block| {
        block
            .as_text()
            .map_or_else(|| json!(block).to_string(), |block| block.text.clone())
    });
    blocks.collect::<Vec<_>>().join("\n")
}

async fn call(
    server: &Arc<Server>,
    safeguard: Option<&SafeguardServer>,
    Arguments { tool, arguments }: Arguments,
) -> Result<CallToolResult> {
    let text = if arguments == "-" {
        sallyport_files::text::read_stdin()?
    } else {
        arguments
    };
    let advice = r#"the arguments must be one JSON object, such as '{"search": "locked users"}'"#;
    let arguments: Map<String, Value> = serde_json::from_str(&text)
        .context(advice)
        .map_err(BadSettings)?;
    let (near, far) = tokio::io::duplex(64 << 10);
    let (client, _service) = tokio::join!(Terminal.serve(near), Handler(server.clone()).serve(far));
    let client = client?;
    let names: Vec<_> = client
        .list_all_tools()
        .await?
        .into_iter()
        .map(|tool| tool.name)
        .collect();
    let name = names.iter().find(|name| {
        [name.as_ref(), name.trim_start_matches("Safeguard_")]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(&tool))
    });
    let name = name
        .with_context(|| {
            format!(
                "no tool `{tool}` is offered. Use one of: {}",
                names.join(", ")
            )
        })
        .map_err(BadSettings)?;
    let request = CallToolRequestParams::new(name.clone()).with_arguments(arguments);
    let result = client.call_tool(request.clone()).await?;
    // The token would end with this process, so the call waits for the person here.
    match safeguard {
        Some(safeguard) if safeguard.finish_sign_in().await? => {
            Ok(client.call_tool(request).await?)
        }
        _ => Ok(result),
    }
}
