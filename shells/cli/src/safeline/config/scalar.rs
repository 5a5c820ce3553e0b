//! One value of the config file. It keeps its text, as `version: 2.0` means "2.0", and its line.

use sallyport_files::yaml::Fault;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::unexpanded::starts_at_home;

pub const CURLY_QUOTES: [char; 5] = ['“', '”', '‘', '’', '„'];

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Scalar(Option<Spanned<String>>);

impl Scalar {
    /// Also takes a value with a tag, such as `!!int 5678`, which YAML does not give as text.
    pub fn number_or_flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let as_text = |Spanned {
                           value,
                           referenced,
                           defined,
                           ..
                       }: Spanned<Value>| {
            Spanned::new(
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
                referenced,
                defined,
            )
        };
        Ok(Self(Option::deserialize(deserializer)?.map(as_text)))
    }

    /// Trimmed. A blank value counts as absent.
    pub fn text(&self) -> Option<&str> {
        Some(self.0.as_ref()?.value.trim()).filter(|text| !text.is_empty())
    }

    pub fn required(&self, key: &str) -> Result<&str, Fault> {
        self.text()
            .ok_or_else(|| self.fault(key, "is required; give it a value"))
    }

    /// A fraction is dropped, as in v2.
    pub fn integer(&self, key: &str) -> Result<Option<i64>, Fault> {
        let Some(text) = self.text() else {
            return Ok(None);
        };
        match text.replace('_', "").parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(Some(number as i64)),
            _ => Err(self.fault(
                key,
                "must be a whole number; write digits only, with no unit",
            )),
        }
    }

    /// False when absent.
    pub fn flag(&self, key: &str) -> Result<bool, Fault> {
        match self.text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "y" | "on") => Ok(true),
            Some("false" | "no" | "n" | "off") | None => Ok(false),
            Some(_) => Err(self.fault(key, "must be true or false")),
        }
    }

    pub fn fault(&self, key: &str, problem: &str) -> Fault {
        let line = self
            .0
            .as_ref()
            .map(|value| value.referenced.line() as usize);
        let problem = match self.text() {
            Some(text) if text.starts_with(CURLY_QUOTES) => {
                "is in curly quotes, which YAML takes as part of the value; remove them"
            }
            Some(text) if starts_at_home(text) => {
                "starts with ~, which only a shell expands; give the whole path"
            }
            _ => problem,
        };
        Fault {
            line,
            problem: format!("`{key}` {problem}"),
        }
    }
}
