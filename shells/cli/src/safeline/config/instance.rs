//! The `instances` of the config file: one SafeLine console each, with its own token and trust.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use sallyport_files::yaml::Fault;
use sallyport_perimeter::is_loopback;
use sallyport_product_safeline::WIRE;
use sallyport_upstream::{Network, Origin, Proxy, Trust, parse_fingerprint};
use secrecy::SecretString;
use serde_saphyr::Spanned;
use url::{Host, Url};

use super::{scalar::CURLY_QUOTES, token_file::TokenFile, yaml};

const DEFAULT_TIMEOUT_SECONDS: u64 = 30;

#[derive(Debug)]
pub struct Instance {
    pub id: String,
    pub display_name: String,
    pub base_url: Url,
    pub token: SecretString,
    /// None for a simulator.
    pub token_file: Option<TokenFile>,
    pub timeout: Duration,
    pub insecure_skip_verify: bool,
    /// Replaces the system's roots.
    pub ca_file: Option<PathBuf>,
    /// 64 lowercase hex digits.
    pub cert_sha256: Option<String>,
    pub tls_server_name: Option<String>,
}

/// In the file's order. Relative paths start at `folder`.
pub fn read_all(
    entries: &[Spanned<yaml::Instance>],
    folder: &Path,
    secret_mounts: bool,
) -> Result<Vec<Instance>, Fault> {
    let mut instances: Vec<Instance> = Vec::new();
    for entry in entries {
        let instance = Instance::read(&entry.value, folder, secret_mounts)
            .map_err(|fault| fault.within(entry))?;
        for earlier in &instances {
            instance
                .check_distinct(earlier, &entry.value)
                .map_err(|fault| fault.within(entry))?;
        }
        instances.push(instance);
    }
    if instances.is_empty() {
        return Err(
            "`instances` needs at least one item, with `id`, `base_url` and `token_file`".into(),
        );
    }
    Ok(instances)
}

impl Instance {
    pub fn trust(&self) -> Trust {
        Trust {
            ca_file: self.ca_file.clone(),
            ca_file_only: true,
            cert_sha256: self.cert_sha256.clone(),
            skip_verification: self.insecure_skip_verify,
            server_name: self.tls_server_name.clone(),
        }
    }

    pub fn open(&self, trust: &Trust, proxy: Option<&Proxy>) -> anyhow::Result<Origin> {
        let network = Network {
            timeout: self.timeout,
            proxy: proxy.cloned(),
        };
        Origin::new(&self.base_url, WIRE, trust, &network)
    }

    /// Slips that v2 accepts too, and that surface later as something else.
    pub(super) fn slips(&self) -> impl Iterator<Item = String> {
        let slips = [
            (
                self.base_url.path().to_ascii_lowercase().ends_with("/api"),
                "its base_url ends in /api, which Sallyport adds itself. Remove it",
            ),
            (
                self.id.starts_with(CURLY_QUOTES),
                "its id is in curly quotes, which YAML takes as part of the id. Remove them",
            ),
        ];
        slips
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, slip)| format!("instance {:?}: {slip}.", self.id))
    }

    /// Says so if others on the network could read this instance's token.
    pub(super) fn warning(&self) -> Option<String> {
        let (cause, fix) = match self.base_url.scheme() {
            "http" if !is_loopback(&self.base_url) => ("uses plain HTTP", "Use an https base_url"),
            "https" if self.insecure_skip_verify && self.cert_sha256.is_none() => (
                "has insecure_skip_verify on",
                "Replace it with ca_file or cert_sha256",
            ),
            _ => return None,
        };
        Some(format!(
            "INSECURE: instance {:?} {cause}, so anyone on the network path can read its administrator token. {fix}.",
            self.id
        ))
    }

    fn read(entry: &yaml::Instance, folder: &Path, secret_mounts: bool) -> Result<Self, Fault> {
        let id = entry.id.required("id")?;
        let seconds = entry
            .timeout
            .integer("timeout")?
            .filter(|seconds| *seconds > 0);
        let tls_server_name = entry.tls_server_name.text();
        if tls_server_name.is_some_and(|name| Host::parse(name).is_err()) {
            return Err(entry.tls_server_name.fault(
                "tls_server_name",
                "must be a host name, with no scheme or port",
            ));
        }
        // v2 checks this key too, and does nothing with it.
        entry.debug.flag("debug")?;
        let mut instance = Self {
            id: id.to_owned(),
            display_name: entry.display_name.text().unwrap_or(id).to_owned(),
            base_url: base_url(entry)?,
            timeout: Duration::from_secs(
                seconds.map_or(DEFAULT_TIMEOUT_SECONDS, i64::unsigned_abs),
            ),
            insecure_skip_verify: entry.insecure_skip_verify.flag("insecure_skip_verify")?,
            ca_file: ca_file(entry, folder)?,
            cert_sha256: fingerprint(entry)?,
            tls_server_name: tls_server_name.map(str::to_owned),
            token: SecretString::default(),
            token_file: None,
        };
        let file = token_file(entry, folder, secret_mounts)?;
        instance.token = file.read().map_err(|error| {
            entry
                .token_file
                .fault("token_file", &format!("is unusable: {error:#}"))
        })?;
        instance.token_file = Some(file);
        Ok(instance)
    }

    /// A name that a user says must lead the model to one instance only.
    fn check_distinct(&self, earlier: &Self, entry: &yaml::Instance) -> Result<(), Fault> {
        let alike = |one: &str, other: &str| one.to_lowercase() == other.to_lowercase();
        let (key, clash) = if self.id == earlier.id {
            ("id", "the id")
        } else if alike(&self.display_name, &earlier.display_name) {
            ("display_name", "the display name")
        } else if alike(&self.display_name, &earlier.id) {
            ("display_name", "the id")
        } else if alike(&self.id, &earlier.display_name) {
            ("id", "the display name")
        } else {
            return Ok(());
        };
        let value = if key == "id" {
            &entry.id
        } else {
            &entry.display_name
        };
        Err(value.fault(
            key,
            &format!(
                "could be taken for {clash} of instance {:?}; choose another",
                earlier.id
            ),
        ))
    }
}

fn base_url(entry: &yaml::Instance) -> Result<Url, Fault> {
    let problem = match Url::parse(entry.base_url.required("base_url")?.trim_end_matches('/')) {
        Ok(url) if url.query().is_some() || url.fragment().is_some() => {
            "must end before any `?` or `#`"
        }
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            "must not hold a user name or password; the only credential is the one in `token_file`"
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        _ => "must be the console's address with its scheme, such as https://waf.example.com:9443",
    };
    Err(entry.base_url.fault("base_url", problem))
}

fn token_file(
    entry: &yaml::Instance,
    folder: &Path,
    secret_mounts: bool,
) -> Result<TokenFile, Fault> {
    let fault = |problem: String| entry.token_file.fault("token_file", &problem);
    let path = folder.join(entry.token_file.required("token_file")?);
    // Until it proves to be a path, the value may be the token itself.
    if let Err(error) = fs::symlink_metadata(&path) {
        return Err(fault(format!(
            "cannot be opened: {error}; give the path of a file that holds the token, absolute or from {}",
            folder.display()
        )));
    }
    Ok(TokenFile {
        path,
        secret_mounts,
    })
}

fn ca_file(entry: &yaml::Instance, folder: &Path) -> Result<Option<PathBuf>, Fault> {
    let Some(path) = entry.ca_file.text().map(|path| folder.join(path)) else {
        return Ok(None);
    };
    let problem = match fs::read(&path) {
        Ok(pem) if String::from_utf8_lossy(&pem).contains("-----BEGIN CERTIFICATE-----") => {
            return Ok(Some(path));
        }
        Ok(_) => {
            "holds no certificate that can be read; export it as PEM (Base-64), saved as UTF-8"
                .to_owned()
        }
        Err(error) => {
            format!(
                "cannot be opened: {error}; give a PEM file's path, absolute or from {}",
                folder.display()
            )
        }
    };
    Err(entry.ca_file.fault("ca_file", &problem))
}

fn fingerprint(entry: &yaml::Instance) -> Result<Option<String>, Fault> {
    let check = |typed| {
        parse_fingerprint(typed).map_err(|_| {
            entry.cert_sha256.fault(
                "cert_sha256",
                "must be a SHA-256 fingerprint: 64 hex digits, with or without colons",
            )
        })
    };
    entry.cert_sha256.text().map(check).transpose()
}
