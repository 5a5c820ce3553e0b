//! `config.yaml`, as either generation of SafeLine MCP Server v2 reads it, with the variables that override it.
//!
//! Loading reads every token file and contacts nothing. One bad instance stops the start.

mod instance;
mod section;
mod yaml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sallyport_policy::SAFELINE_TOOLS;

pub use self::instance::Instance;
use self::{section::Section, yaml::Value};
use crate::private_file;

const ALWAYS_OFFERED: &str = "get_attack_events";

/// What the environment or the command line says, unparsed.
#[derive(Default)]
pub struct Overrides {
    /// `LISTEN_ADDRESS`
    pub address: Option<String>,
    /// `LISTEN_PORT`
    pub port: Option<String>,
    /// `MCP_TLS_CERT`
    pub tls_cert: Option<PathBuf>,
    /// `MCP_TLS_KEY`
    pub tls_key: Option<PathBuf>,
    /// `SALLYPORT_SECRET_MOUNTS`
    pub secret_mounts: bool,
}

#[derive(Debug)]
pub struct Config {
    pub name: String,
    pub version: String,
    /// A name or an address. An IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
    /// The listener's certificate and key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// `debug`, `info`, `warn` or `error`.
    pub log_level: String,
    pub log_file: Option<PathBuf>,
    pub log_console: bool,
    /// Every tool to offer.
    pub tools: Vec<String>,
    pub instances: Vec<Instance>,
    /// To show at every start.
    pub warnings: Vec<String>,
}

impl Config {
    pub fn load(path: &Path, overrides: &Overrides) -> Result<Self> {
        let text = crate::text_file::read(path).context("the config file is not usable (--config names another)")?;
        let document = yaml::parse(path, &text)?;
        let root = Section::of(&document, "the top level", &["server", "logger", "instances", "tools"])?;
        let server = root.section("server", &["name", "version", "host", "port", "tls_cert_file", "tls_key_file"])?;
        let logger = root.section("logger", &["level", "file_path", "console", "caller", "development"])?;
        // These two tune v2's logging library, and have no effect here.
        logger.flag("caller")?;
        logger.flag("development")?;

        let folder = private_file::folder_of(path);
        let mut warnings = Vec::new();
        let mut config = Self {
            name: server.required_text("name")?.to_owned(),
            version: server.required_text("version")?.to_owned(),
            host: host(&server, overrides)?,
            port: port(&server, overrides, &mut warnings)?,
            tls: tls(&server, overrides, folder)?,
            log_level: log_level(&logger)?,
            log_file: logger.text("file_path")?.map(PathBuf::from),
            log_console: logger.flag("console")?,
            tools: tools(&root)?,
            instances: instance::read_all(&root, folder, overrides.secret_mounts)?,
            warnings,
        };
        config.warnings.extend(config.instances.iter().filter_map(Instance::warning));
        Ok(config)
    }
}

fn host(server: &Section<'_>, overrides: &Overrides) -> Result<String> {
    let host = match &overrides.address {
        Some(address) => address.trim(),
        None => server.required_text("host")?,
    };
    ensure!(!host.is_empty(), "LISTEN_ADDRESS is empty; unset it, or give an address such as 127.0.0.1");
    Ok(host.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(host).to_owned())
}

fn port(server: &Section<'_>, overrides: &Overrides, warnings: &mut Vec<String>) -> Result<u16> {
    let in_range = |number: i64| u16::try_from(number).ok().filter(|port| *port > 0);
    let written = server.integer("port")?;
    if let Some(typed) = overrides.port.as_deref().map(str::trim).filter(|typed| !typed.is_empty()) {
        match typed.parse::<i64>() {
            Ok(number) => return in_range(number).context("LISTEN_PORT must be from 1 to 65535"),
            Err(_) => warnings.push("LISTEN_PORT is not a number, so server.port is used.".to_owned()),
        }
    }
    written.and_then(in_range).ok_or_else(|| server.fault("port", "must be given, from 1 to 65535"))
}

fn tls(server: &Section<'_>, overrides: &Overrides, folder: &Path) -> Result<Option<(PathBuf, PathBuf)>> {
    let file = |key: &str, variable: Option<&Path>| -> Result<Option<PathBuf>> {
        let written = server.text(key)?.map(|path| folder.join(path));
        Ok(variable.filter(|path| !path.as_os_str().is_empty()).map(Path::to_owned).or(written))
    };
    let certificate = file("tls_cert_file", overrides.tls_cert.as_deref())?;
    match (certificate, file("tls_key_file", overrides.tls_key.as_deref())?) {
        (Some(certificate), Some(key)) => Ok(Some((certificate, key))),
        (None, None) => Ok(None),
        (Some(_), None) => Err(server.fault("tls_key_file", "or MCP_TLS_KEY must be set too, for the certificate")),
        (None, Some(_)) => Err(server.fault("tls_cert_file", "or MCP_TLS_CERT must be set too, for the key")),
    }
}

fn log_level(logger: &Section<'_>) -> Result<String> {
    let level = logger.text("level")?.unwrap_or("info").to_ascii_lowercase();
    match level.as_str() {
        "debug" | "info" | "warn" | "error" => Ok(level),
        "dpanic" | "panic" | "fatal" => Ok("error".to_owned()),
        _ => Err(logger.fault("level", "must be debug, info, warn or error")),
    }
}

fn tools(root: &Section<'_>) -> Result<Vec<String>> {
    let known = SAFELINE_TOOLS.map(|(name, _)| name);
    let mut wanted = vec![ALWAYS_OFFERED];
    for item in root.list("tools")? {
        match &item.value {
            Value::Text(name) if known.contains(&name.trim()) => wanted.push(name.trim()),
            _ => bail!("{}: `tools` names an unknown tool; choose from: {}", item.place, known.join(", ")),
        }
    }
    Ok(known.into_iter().filter(|name| wanted.contains(name)).map(str::to_owned).collect())
}

#[cfg(test)]
mod tests;
