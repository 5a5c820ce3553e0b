//! The `instances` of the config file: one SafeLine console each, with its own token and trust.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use super::{private_file, section::Section};

const KEYS: &[&str] = &[
    "id",
    "display_name",
    "base_url",
    "token_file",
    "timeout",
    "debug",
    "insecure_skip_verify",
    "ca_file",
    "cert_sha256",
    "tls_server_name",
];
const DEFAULT_TIMEOUT_SECONDS: u64 = 30;

#[derive(Debug)]
pub struct Instance {
    pub id: String,
    pub display_name: String,
    pub base_url: Url,
    pub token: SecretString,
    pub timeout: Duration,
    pub insecure_skip_verify: bool,
    /// Replaces the system's roots.
    pub ca_file: Option<PathBuf>,
    /// 64 lowercase hex digits.
    pub cert_sha256: Option<String>,
    pub tls_server_name: Option<String>,
}

/// In the file's order. Relative paths start at `folder`.
pub fn read_all(root: &Section<'_>, folder: &Path, secret_mounts: bool) -> Result<Vec<Instance>> {
    let mut instances = Vec::new();
    for node in root.list("instances")? {
        let section = Section::of(node, "an instance", KEYS)?;
        let instance = Instance::read(&section, folder, secret_mounts)?;
        instances.iter().try_for_each(|earlier| instance.check_distinct(earlier, &section))?;
        instances.push(instance);
    }
    if instances.is_empty() {
        bail!(root.fault("instances", "needs at least one item, with `id`, `base_url` and `token_file`"));
    }
    Ok(instances)
}

impl Instance {
    /// Says so if others on the network could read this instance's token.
    pub(super) fn warning(&self) -> Option<String> {
        let is_loopback = match self.base_url.host()? {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.to_canonical().is_loopback(),
        };
        let (cause, fix) = match self.base_url.scheme() {
            "http" if !is_loopback => ("uses plain HTTP", "Use an https base_url"),
            "https" if self.insecure_skip_verify && self.cert_sha256.is_none() => {
                ("has insecure_skip_verify on", "Replace it with ca_file or cert_sha256")
            }
            _ => return None,
        };
        Some(format!(
            "INSECURE: instance {:?} {cause}, so anyone on the network path can read its administrator token. {fix}.",
            self.id
        ))
    }

    fn read(section: &Section<'_>, folder: &Path, secret_mounts: bool) -> Result<Self> {
        let id = section.required_text("id")?;
        let seconds = section.integer("timeout")?.filter(|seconds| *seconds > 0);
        let tls_server_name = section.text("tls_server_name")?;
        if tls_server_name.is_some_and(|name| Host::parse(name).is_err()) {
            bail!(section.fault("tls_server_name", "must be a host name, with no scheme or port"));
        }
        // v2 checks this key too, and does nothing with it.
        section.flag("debug")?;
        Ok(Self {
            id: id.to_owned(),
            display_name: section.text("display_name")?.unwrap_or(id).to_owned(),
            base_url: base_url(section)?,
            timeout: Duration::from_secs(seconds.map_or(DEFAULT_TIMEOUT_SECONDS, i64::unsigned_abs)),
            insecure_skip_verify: section.flag("insecure_skip_verify")?,
            ca_file: ca_file(section, folder)?,
            cert_sha256: fingerprint(section)?,
            tls_server_name: tls_server_name.map(str::to_owned),
            token: token(section, folder, secret_mounts)?,
        })
    }

    /// A name that a user says must lead the model to one instance only.
    fn check_distinct(&self, earlier: &Self, section: &Section<'_>) -> Result<()> {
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
        Err(section.fault(key, &format!("could be taken for {clash} of instance {:?}; choose another", earlier.id)))
    }
}

fn base_url(section: &Section<'_>) -> Result<Url> {
    let problem = match Url::parse(section.required_text("base_url")?.trim_end_matches('/')) {
        Ok(url) if url.query().is_some() || url.fragment().is_some() => "must end before any `?` or `#`",
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            "must not hold a user name or password; the only credential is the one in `token_file`"
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        _ => "must be the console's address with its scheme, such as https://waf.example.com:9443",
    };
    Err(section.fault("base_url", problem))
}

fn token(section: &Section<'_>, folder: &Path, secret_mounts: bool) -> Result<SecretString> {
    let fault = |problem: String| section.fault("token_file", &problem);
    let path = folder.join(section.required_text("token_file")?);
    // Until it proves to be a path, the value may be the token itself.
    if let Err(error) = fs::symlink_metadata(&path) {
        bail!(fault(format!(
            "cannot be opened: {error}; give the path of a file that holds the token, absolute or from {}",
            folder.display()
        )));
    }
    let token = private_file::read(&path, secret_mounts).map_err(|error| fault(format!("is unusable: {error:#}")))?;
    if !token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic() && !b"\"'".contains(&byte)) {
        bail!(fault(format!(
            "is unusable: {} holds spaces, quotes, several lines or non-ASCII characters; save the token alone in it",
            path.display()
        )));
    }
    Ok(token)
}

fn ca_file(section: &Section<'_>, folder: &Path) -> Result<Option<PathBuf>> {
    let Some(path) = section.text("ca_file")?.map(|path| folder.join(path)) else { return Ok(None) };
    let problem = match fs::read(&path) {
        Ok(pem) if String::from_utf8_lossy(&pem).contains("-----BEGIN CERTIFICATE-----") => return Ok(Some(path)),
        Ok(_) => "holds no certificate that can be read; export it as PEM (Base-64), saved as UTF-8".to_owned(),
        Err(error) => {
            format!("cannot be opened: {error}; give a PEM file's path, absolute or from {}", folder.display())
        }
    };
    Err(section.fault("ca_file", &problem))
}

/// Takes the digits as browsers and `openssl x509 -fingerprint` show them.
fn fingerprint(section: &Section<'_>) -> Result<Option<String>> {
    let Some(typed) = section.text("cert_sha256")? else { return Ok(None) };
    let digits = typed.rsplit('=').next().unwrap_or_default().to_ascii_lowercase();
    let digits = digits.trim_start_matches("sha256:").replace([':', ' '], "");
    if !hex::decode(&digits).is_ok_and(|bytes| bytes.len() == 32) {
        bail!(section.fault("cert_sha256", "must be a SHA-256 fingerprint: 64 hex digits, with or without colons"));
    }
    Ok(Some(digits))
}
