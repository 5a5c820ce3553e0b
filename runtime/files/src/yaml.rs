//! A YAML file of settings. An error gives the line and the fix, never a value: it may be a pasted secret.

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Spanned};

/// What is wrong with the file, and the fix.
pub struct Fault {
    pub line: Option<usize>,
    pub problem: String,
}

impl Fault {
    pub fn at(line: usize, problem: &str) -> Self {
        Self {
            line: Some(line),
            problem: problem.into(),
        }
    }

    /// A missing key has no line, so it gets that of its map.
    pub fn within<T>(self, map: &Spanned<T>) -> Self {
        Self {
            line: self.line.or(Some(map.referenced.line() as usize)),
            ..self
        }
    }
}

impl From<&str> for Fault {
    fn from(problem: &str) -> Self {
        Self {
            line: None,
            problem: problem.into(),
        }
    }
}

/// None if the file is empty. `advice` has the words for an unknown key that people often write.
pub fn parse<T: DeserializeOwned>(
    text: &str,
    advice: fn(&str) -> Option<String>,
) -> Result<Option<T>, Fault> {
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
    // Many items may merge one anchor.
    let budget = serde_saphyr::budget! { enforce_alias_anchor_ratio: false };
    let options = serde_saphyr::options! { with_snippet: false, budget: budget };
    let documents: Vec<Spanned<T>> = serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| {
            // The parser may blame the line before a tab.
            match first_indented_with(text, |space| space == '\t') {
                Some(line) => {
                    Fault::at(line, "YAML does not allow a tab as indentation; use spaces")
                }
                None => Fault {
                    line: error.location().map(|place| place.line() as usize),
                    problem: explain(&error, advice),
                },
            }
        })?;
    let mut documents = documents.into_iter();
    match (documents.next(), documents.next()) {
        (Some(only), None) => Ok(Some(only.value)),
        (_, Some(second)) => Err(Fault::from(
            "a second YAML document starts here, and would be ignored; remove its `---` line",
        )
        .within(&second)),
        (None, None) => Ok(None),
    }
}

fn explain(error: &Error, advice: fn(&str) -> Option<String>) -> String {
    match error.without_snippet() {
        Error::SerdeUnknownField { field, .. } if let Some(words) = advice(field) => words,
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
        Error::InvalidScalar { .. } => {
            "this key takes a whole number, or true or false, with no quotes and no unit".into()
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
