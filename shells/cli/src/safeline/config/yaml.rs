//! The shape of `config.yaml`. An error gives the line and the fix, never a value: it may be a pasted token.

use serde::Deserialize;
use serde_saphyr::{Error, Spanned};

use super::scalar::{Fault, Scalar};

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
    // YAML would take these for part of a key. They come with text copied from a web page.
    if let Some(line) = first_indented_with(text, |space| !space.is_ascii()) {
        return Err(Fault::at(
            line,
            "the indentation holds a non-breaking or wide space; retype it",
        ));
    }
    if let Some(index) = text.lines().position(has_odd_separator) {
        return Err(Fault::at(
            index + 1,
            "a non-breaking space or wide character follows the key; retype its `: `",
        ));
    }
    if let Some(index) = text.lines().position(|line| line.starts_with("```")) {
        return Err(Fault::at(
            index + 1,
            "this is a Markdown fence, not YAML; remove both ``` lines",
        ));
    }
    // Many instances may merge one anchor.
    let budget = serde_saphyr::budget! { enforce_alias_anchor_ratio: false };
    let options = serde_saphyr::options! { with_snippet: false, budget: budget };
    let documents: Vec<Spanned<File>> = serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| {
            // The parser may blame the line before a tab.
            match first_indented_with(text, |space| space == '\t') {
                Some(line) => {
                    Fault::at(line, "YAML does not allow a tab as indentation; use spaces")
                }
                None => Fault {
                    line: error.location().map(|place| place.line() as usize),
                    problem: explain(&error),
                },
            }
        })?;
    let mut documents = documents.into_iter();
    match (documents.next(), documents.next()) {
        (Some(only), None) => Ok(only.value),
        (_, Some(second)) => Err(Fault::from(
            "a second YAML document starts here, and would be ignored; remove its `---` line",
        )
        .within(&second)),
        (None, None) => {
            Err("the file is empty; it needs `server`, `logger` and `instances`".into())
        }
    }
}

fn explain(error: &Error) -> String {
    match error.without_snippet() {
        Error::SerdeUnknownField { field, .. } if TOKEN_KEYS.contains(&field.as_str()) => {
            format!(
                "remove `{field}`; each of the `instances` has its token in a file, named by `token_file`"
            )
        }
        Error::SerdeUnknownField {
            field, expected, ..
        } => {
            let is_word = field.len() <= 24
                && field
                    .chars()
                    .all(|letter| letter.is_ascii_alphabetic() || "_-".contains(letter));
            let named = if is_word {
                format!("`{field}`")
            } else {
                "this".to_owned()
            };
            format!(
                "{named} is not a key here; check its indentation, or use one of: {}",
                expected.join(", ")
            )
        }
        Error::DuplicateMappingKey { .. } => "this key is a duplicate; keep one".into(),
        Error::Unexpected { expected, .. } if expected.contains("mapping") => {
            "this must be a map of `key: value` lines".into()
        }
        Error::Unexpected { expected, .. } if expected.contains("sequence") => {
            "this must be a list; start each item on its own line with `- `".into()
        }
        Error::Unexpected { .. } => {
            "this key takes one value, not a list or a map; put it in quotes".into()
        }
        _ => "this is not valid YAML; check the indentation and the space after each colon, \
              and put a value that holds `: `, `#` or `\\` in single quotes"
            .into(),
    }
}

/// The number of the first line, blank ones and comments aside, that has such a space in its indentation.
fn first_indented_with(text: &str, is_odd: fn(char) -> bool) -> Option<usize> {
    let has_odd_space = |line: &str| {
        let content = line.trim_start();
        !content.is_empty()
            && !content.starts_with('#')
            && line[..line.len() - content.len()].contains(is_odd)
    };
    text.lines().position(has_odd_space).map(|index| index + 1)
}

/// Whether the line starts with a key whose `: ` only looks like one, as a Chinese input method or a web page gives it.
fn has_odd_separator(line: &str) -> bool {
    let content = line.trim_start_matches([' ', '-']);
    let after_key =
        content.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    let gap = after_key.strip_prefix(':').unwrap_or(after_key);
    after_key.len() < content.len()
        && gap.starts_with(|letter: char| {
            letter == '：' || (letter.is_whitespace() && !letter.is_ascii())
        })
}
