//! `config.yaml`, as either generation of SafeLine MCP Server v2 reads it, with the variables that override it.
//!
//! Loading reads every token file and contacts nothing. One bad instance stops the start.

mod instance;
mod scalar;
mod token_file;
mod yaml;

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use sallyport_files::yaml::Fault;
use sallyport_product_safeline::{DEFAULT_TOOL, TOOLS};

pub use self::instance::Instance;
use self::scalar::Scalar;
use crate::private_file;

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
    pub fn load(path: &Path, overrides: &Overrides) -> anyhow::Result<Self> {
        let text = sallyport_files::text::read(path)
            .context("the config file is not usable (--config names another)")?;
        Self::parse(&text, private_file::folder_of(path), overrides).map_err(|fault| {
            match fault.line {
                Some(line) => anyhow!("{}, line {line}: {}", path.display(), fault.problem),
                None => anyhow!("{}: {}", path.display(), fault.problem),
            }
        })
    }

    fn parse(text: &str, folder: &Path, overrides: &Overrides) -> Result<Self, Fault> {
        let file = yaml::parse(text)?;
        let section = file
            .server
            .ok_or("`server` is required, with `name`, `version`, `host` and `port`")?;
        let (server, in_server) = (&section.value, |fault: Fault| fault.within(&section));
        let logger = file
            .logger
            .ok_or(Fault::at(1, "`logger` is required; add `logger: {}`"))?;
        // These two tune v2's logging library, and have no effect here.
        logger.caller.flag("caller")?;
        logger.development.flag("development")?;

        let mut warnings = Vec::new();
        let instances = file.instances.unwrap_or_default();
        let mut config = Self {
            name: server.name.required("name").map_err(in_server)?.to_owned(),
            version: server
                .version
                .required("version")
                .map_err(in_server)?
                .to_owned(),
            host: host(server, overrides).map_err(in_server)?,
            port: port(server, overrides, &mut warnings).map_err(in_server)?,
            tls: tls(server, overrides, folder).map_err(in_server)?,
            log_level: log_level(&logger)?,
            log_file: logger.file_path.text().map(PathBuf::from),
            log_console: logger.console.flag("console")?,
            tools: tools(&file.tools.unwrap_or_default())?,
            instances: instance::read_all(&instances, folder, overrides.secret_mounts)?,
            warnings,
        };
        config
            .warnings
            .extend(config.instances.iter().filter_map(Instance::warning));
        config
            .warnings
            .extend(config.instances.iter().flat_map(Instance::slips));
        Ok(config)
    }
}

fn host(server: &yaml::Server, overrides: &Overrides) -> Result<String, Fault> {
    let host = match &overrides.address {
        Some(address) => address.trim(),
        None => server.host.required("host")?,
    };
    if host.is_empty() {
        return Err(
            "LISTEN_ADDRESS is empty; unset it, or give an address such as 127.0.0.1".into(),
        );
    }
    Ok(host
        .strip_prefix('[')
        .and_then(|inner| inner.strip_suffix(']'))
        .unwrap_or(host)
        .to_owned())
}

fn port(
    server: &yaml::Server,
    overrides: &Overrides,
    warnings: &mut Vec<String>,
) -> Result<u16, Fault> {
    let in_range = |number: i64| u16::try_from(number).ok().filter(|port| *port > 0);
    let written = server.port.integer("port")?;
    if let Some(typed) = overrides
        .port
        .as_deref()
        .map(str::trim)
        .filter(|typed| !typed.is_empty())
    {
        match typed.parse::<i64>() {
            Ok(number) => {
                return in_range(number).ok_or("LISTEN_PORT must be from 1 to 65535".into());
            }
            Err(_) => {
                warnings.push("LISTEN_PORT is not a number, so server.port is used.".to_owned())
            }
        }
    }
    written
        .and_then(in_range)
        .ok_or_else(|| server.port.fault("port", "must be given, from 1 to 65535"))
}

fn tls(
    server: &yaml::Server,
    overrides: &Overrides,
    folder: &Path,
) -> Result<Option<(PathBuf, PathBuf)>, Fault> {
    let file = |written: &Scalar, variable: Option<&Path>| {
        let variable = variable.filter(|path| !path.as_os_str().is_empty());
        variable
            .map(Path::to_owned)
            .or(written.text().map(|path| folder.join(path)))
    };
    let certificate = file(&server.tls_cert_file, overrides.tls_cert.as_deref());
    match (
        certificate,
        file(&server.tls_key_file, overrides.tls_key.as_deref()),
    ) {
        (Some(certificate), Some(key)) => Ok(Some((certificate, key))),
        (None, None) => Ok(None),
        (Some(_), None) => Err(server.tls_key_file.fault(
            "tls_key_file",
            "or MCP_TLS_KEY must be set too, for the certificate",
        )),
        (None, Some(_)) => Err(server.tls_cert_file.fault(
            "tls_cert_file",
            "or MCP_TLS_CERT must be set too, for the key",
        )),
    }
}

fn log_level(logger: &yaml::Logger) -> Result<String, Fault> {
    let level = logger.level.text().unwrap_or("info").to_ascii_lowercase();
    match level.as_str() {
        "debug" | "info" | "warn" | "error" => Ok(level),
        "dpanic" | "panic" | "fatal" => Ok("error".to_owned()),
        _ => Err(logger
            .level
            .fault("level", "must be debug, info, warn or error")),
    }
}

fn tools(listed: &[Scalar]) -> Result<Vec<String>, Fault> {
    let known = TOOLS.map(|(name, _)| name);
    let mut wanted = vec![DEFAULT_TOOL];
    for item in listed {
        let unknown = || {
            item.fault(
                "tools",
                &format!("names an unknown tool; choose from: {}", known.join(", ")),
            )
        };
        wanted.push(
            item.text()
                .filter(|name| known.contains(name))
                .ok_or_else(unknown)?,
        );
    }
    Ok(known
        .into_iter()
        .filter(|name| wanted.contains(name))
        .map(str::to_owned)
        .collect())
}

#[cfg(test)]
mod tests;
