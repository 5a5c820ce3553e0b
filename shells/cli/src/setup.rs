//! `setup`: the entry for an MCP client on stdout, and where it goes on stderr. It changes no file.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Error, Result, bail, ensure};
use clap::{Args, ValueEnum};
use sallyport_files::Folder;
use sallyport_perimeter::{appliance_url, web_url};
use serde_json::{Map, Value, json};

use crate::options::variable;

/// Settings of the environment that an entry keeps, as leaving one out would drop a guard or a record.
const KEPT_WORDS: [&str; 3] = [
    "SALLYPORT_ACCESS",
    "SALLYPORT_CREDENTIALS",
    "SALLYPORT_CONFIRM",
];
const KEPT_FILES: [&str; 4] = [
    "SALLYPORT_COMMANDS_FILE",
    "SALLYPORT_POLICY_FILE",
    "SALLYPORT_AUDIT_FILE",
    "SALLYPORT_JOURNAL_DIR",
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Client {
    ClaudeDesktop,
    ClaudeCode,
    #[value(alias = "vs-code")]
    Vscode,
    #[value(alias = "copilot")]
    CopilotCli,
}

#[derive(Args)]
pub struct Arguments {
    /// The MCP client that will start or call Sallyport
    #[arg(ignore_case = true)]
    client: Client,
    /// The Safeguard appliance. Without it, the entry holds a placeholder
    #[arg(long, env = "SAFEGUARD_HOST")]
    host: Option<String>,
    /// A PEM file of CAs for the entry to trust
    #[arg(long, env = "SAFEGUARD_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The SHA-256 fingerprint of the one certificate for the entry to trust
    #[arg(long, env = "SAFEGUARD_CERT_SHA256", value_name = "HEX")]
    cert_sha256: Option<String>,
    /// A folder in which the agent may read spreadsheets and uploads, and save reports
    #[arg(long, env = "SALLYPORT_FILES_DIR", value_name = "FOLDER")]
    files_dir: Option<PathBuf>,

    /// Make the entry for SafeLine, with this config.yaml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Make the entry for a server that already runs at this URL
    #[arg(long, conflicts_with = "demo")]
    url: Option<String>,
    /// With --url: that server is SafeLine's, so the entry sends its client token
    #[arg(long, requires = "url")]
    safeline: bool,
    /// The entry's name, to tell two appliances apart. Default: safeguard or safeline
    #[arg(long)]
    name: Option<String>,
    /// Make the entry for a simulated Safeguard appliance
    #[arg(long, conflicts_with = "config")]
    demo: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let client = arguments.client;
    let is_safeline = arguments.safeline || arguments.config.is_some();
    let mut entry = match &arguments.url {
        Some(_) if client == Client::ClaudeDesktop => {
            bail!("Claude Desktop has no file entry for a URL; add it under Settings, Connectors")
        }
        Some(url) => remote_entry(client, url, is_safeline)?,
        None => local_entry(arguments)?,
    };
    if client == Client::CopilotCli {
        entry["tools"] = json!(["*"]);
    }
    let (key, place) = match client {
        Client::ClaudeDesktop => (
            "mcpServers",
            "claude_desktop_config.json, in ~/Library/Application Support/Claude (macOS) or %APPDATA%\\Claude (Windows)",
        ),
        Client::ClaudeCode => (
            "mcpServers",
            ".mcp.json in your project, or ~/.claude.json for all projects",
        ),
        Client::Vscode => (
            "servers",
            ".vscode/mcp.json in your workspace, or your profile's mcp.json",
        ),
        Client::CopilotCli => ("mcpServers", "~/.copilot/mcp-config.json"),
    };
    eprintln!("Merge this into {place}, then restart the client.");
    let product = if is_safeline { "safeline" } else { "safeguard" };
    let name = arguments.name.as_deref().unwrap_or(product);
    // Clients build tool names from it.
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    ensure!(
        !name.is_empty() && name.chars().all(is_plain),
        "--name takes letters, digits, - and _, such as vault-eu"
    );
    crate::output::print(&serde_json::to_string_pretty(&json!({key: {name: entry}}))?)
}

/// Desktop clients start servers with a short PATH and in a folder of their own.
fn absolute(path: &Path) -> Result<Value> {
    Ok(serde_json::to_value(std::path::absolute(path)?)?)
}

fn remote_entry(client: Client, url: &str, is_safeline: bool) -> Result<Value> {
    let mut entry =
        json!({"type": "http", "url": web_url("--url", url).map_err(Error::msg)?.as_str()});
    if is_safeline {
        let source = if client == Client::Vscode { "env:" } else { "" };
        entry["headers"] =
            json!({"Authorization": format!("Bearer ${{{source}SAFELINE_MCP_TOKEN}}")});
        eprintln!(
            "Where the client starts, set SAFELINE_MCP_TOKEN to the token that `sallyport safeline auth init` printed."
        );
    } else {
        eprintln!(
            "This entry is for Safeguard. For a SafeLine server, run this again with --safeline."
        );
    }
    Ok(entry)
}

fn local_entry(arguments: &Arguments) -> Result<Value> {
    let command = absolute(&std::env::current_exe()?)?;
    let mut entry = match &arguments.config {
        Some(config) => {
            json!({"command": command, "args": ["safeline", "--stdio", "--config", absolute(config)?]})
        }
        None if arguments.demo => json!({"command": command, "args": ["safeguard", "--demo"]}),
        None => {
            let host = arguments.host.as_deref().unwrap_or_else(|| {
                eprintln!(
                    "Replace vault.example.com with your appliance, or run this again with --host."
                );
                "vault.example.com"
            });
            appliance_url(host).map_err(Error::msg)?;
            let mut variables = json!({"SAFEGUARD_HOST": host});
            if let Some(path) = &arguments.ca_file {
                variables["SAFEGUARD_CA_FILE"] = absolute(path)?;
            }
            if let Some(pin) = &arguments.cert_sha256 {
                variables["SAFEGUARD_CERT_SHA256"] = pin.as_str().into();
            }
            json!({"command": command, "args": ["safeguard"], "env": variables})
        }
    };
    for (name, value) in kept_settings(arguments.config.is_some())? {
        entry["env"][name] = value;
    }
    match &arguments.files_dir {
        _ if arguments.config.is_some() => {}
        Some(folder) => {
            Folder::open(folder).context("--files-dir")?;
            entry["env"]["SALLYPORT_FILES_DIR"] = absolute(folder)?;
        }
        None => eprintln!(
            "To let the agent save reports and read spreadsheets, run this again with --files-dir FOLDER."
        ),
    }
    match arguments.client {
        Client::Vscode => entry["type"] = "stdio".into(),
        Client::CopilotCli => entry["type"] = "local".into(),
        Client::ClaudeDesktop | Client::ClaudeCode => {}
    }
    Ok(entry)
}

fn kept_settings(is_safeline: bool) -> Result<Map<String, Value>> {
    let mut kept = Map::new();
    for name in KEPT_WORDS {
        kept.extend(variable(name).map(|word| (name.to_owned(), word.into())));
    }
    for name in KEPT_FILES {
        if let Some(path) = variable(name) {
            kept.insert(name.to_owned(), absolute(Path::new(&path))?);
        }
    }
    if is_safeline {
        // Its tools only read, so it has none of the guards.
        kept.retain(|name, _| name == "SALLYPORT_AUDIT_FILE");
    }
    match variable("SALLYPORT_PROXY") {
        Some(proxy) if proxy.contains('@') => eprintln!(
            "Add SALLYPORT_PROXY to the entry yourself: it holds a password, so it is not printed."
        ),
        proxy => kept.extend(proxy.map(|proxy| ("SALLYPORT_PROXY".to_owned(), proxy.into()))),
    }
    Ok(kept)
}
