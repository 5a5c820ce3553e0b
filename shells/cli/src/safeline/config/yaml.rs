//! The shape of `config.yaml`. An error gives the line and the fix, never a value: it may be a pasted token.

use sallyport_files::yaml::{self, Fault};
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::scalar::Scalar;

/// Where version 1 of SafeLine's server, or a guess, puts a token.
const TOKEN_KEYS: [&str; 4] = ["api", "api_token", "secret", "token"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub server: Option<Spanned<Server>>,
    pub logger: Option<Logger>,
    pub instances: Option<Vec<Spanned<Instance>>>,
    pub tools: Option<Vec<Scalar>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub name: Scalar,
    pub version: Scalar,
    pub host: Scalar,
    #[serde(deserialize_with = "Scalar::number_or_flag")]
    pub port: Scalar,
    pub tls_cert_file: Scalar,
    pub tls_key_file: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Logger {
    pub level: Scalar,
    pub file_path: Scalar,
    #[serde(deserialize_with = "Scalar::number_or_flag")]
    pub console: Scalar,
    #[serde(deserialize_with = "Scalar::number_or_flag")]
    pub caller: Scalar,
    #[serde(deserialize_with = "Scalar::number_or_flag")]
    pub development: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Instance {
    pub id: Scalar,
    pub display_name: Scalar,
    pub base_url: Scalar,
    pub token_file: Scalar,
    #[serde(deserialize_with = "Scalar::number_or_flag")]
    pub timeout: Scalar,
    #[serde(deserialize_with = "Scalar::number_or_flag")]
    pub debug: Scalar,
    #[serde(deserialize_with = "Scalar::number_or_flag")]
    pub insecure_skip_verify: Scalar,
    pub ca_file: Scalar,
    pub cert_sha256: Scalar,
    pub tls_server_name: Scalar,
}

pub fn parse(text: &str) -> Result<File, Fault> {
    let advice = |key: &str| {
        TOKEN_KEYS.contains(&key).then(|| format!("remove `{key}`; each of the `instances` has its token in a file, named by `token_file`"))
    };
    yaml::parse(text, advice)?
        .ok_or_else(|| "the file is empty; it needs `server`, `logger` and `instances`".into())
}
