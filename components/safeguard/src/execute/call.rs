//! Execute's arguments, read into one call. Whatever is wrong with them is found before anything is sent.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::query;
use sallyport_guest::{Arguments, Method, Service};

use crate::target::{self, Pairs};

pub const ARGUMENTS: [&str; 13] = [
    "method",
    "path",
    "query",
    "body",
    "format",
    "service",
    "jq",
    "allPages",
    "dryRun",
    "waitSeconds",
    "with",
    "saveAs",
    "bodyFile",
];
pub const QUOTE_IT: &str = "A lone comment or password is a JSON string, in its own double quotes.";
const DEFAULT_WAIT_SECONDS: i64 = 10;
const MAX_WAIT_SECONDS: u32 = 120;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Csv,
}

#[derive(Clone)]
pub struct Call {
    pub method: Method,
    pub path: Vec<String>,
    pub query: Pairs,
    /// Options that had no value, or that a later one replaced.
    pub left_out: Pairs,
    /// Well-formed JSON.
    pub body: Option<String>,
    /// The argument was plain text, which `body` holds as a JSON string.
    pub body_was_quoted: bool,
    pub format: Format,
    pub service: Option<Service>,
    pub jq: Option<String>,
    pub all_pages: bool,
    pub dry_run: bool,
    pub wait_seconds: u32,
    /// The gate holds a file to send with it.
    pub with_file: bool,
}

impl Call {
    pub fn read(arguments: &Arguments) -> Result<Self, String> {
        let call = Self::read_template(arguments)?;
        match call.path.iter().find(|segment| is_placeholder(segment)) {
            Some(placeholder) => Err(format!(
                "Replace {placeholder} in `path` with a real value. List the collection to find ids."
            )),
            None => Ok(call),
        }
    }

    /// Its path may hold placeholders.
    pub fn read_template(arguments: &Arguments) -> Result<Self, String> {
        let method = target::parse_method(&arguments.required_text("method")?)?;
        let (path, mut query) = target::parse_path(&arguments.required_text("path")?)?;

        query.extend(
            arguments
                .value("query")
                .map(query::from_value)
                .transpose()?
                .unwrap_or_default(),
        );
        let body = arguments.value("body").map(body_text).transpose()?;
        let (query, left_out) = query::one_of_each(query)?;
        let mut call = Self {
            method,
            path,
            query,
            left_out,
            body_was_quoted: body.as_ref().is_some_and(|(_, was_quoted)| *was_quoted),
            body: body.map(|(json, _)| json),
            format: match arguments
                .text("format")?
                .map(|format| format.to_ascii_lowercase())
                .as_deref()
            {
                None | Some("json") => Format::Json,
                Some("csv") => Format::Csv,
                Some(_) => return Err("`format` must be json or csv.".into()),
            },
            service: arguments
                .text("service")?
                .as_deref()
                .map(target::parse_service)
                .transpose()?,
            jq: arguments.text("jq")?,
            all_pages: arguments.flag("allPages")?,
            dry_run: arguments.flag("dryRun")?,
            with_file: arguments.text("bodyFile")?.is_some(),
            wait_seconds: u32::try_from(
                arguments
                    .integer("waitSeconds")?
                    .unwrap_or(DEFAULT_WAIT_SECONDS),
            )
            .ok()
            .filter(|seconds| *seconds <= MAX_WAIT_SECONDS)
            .ok_or_else(|| format!("`waitSeconds` must be from 0 to {MAX_WAIT_SECONDS}."))?,
        };
        if call.is_read() {
            if call.with_file {
                return Err("`bodyFile` works only with POST or PUT.".into());
            }
            if call
                .body
                .take()
                .is_some_and(|body| !matches!(body.as_str(), "{}" | "null"))
            {
                return Err("GET takes no `body`. Put options in `query`, as in filter=Name eq 'x'&limit=5.".into());
            }
        } else if call.format == Format::Csv {
            return Err("`format` csv works only with GET. Leave it out.".into());
        } else if call.all_pages {
            return Err("`allPages` works only with GET. Leave it out.".into());
        }
        Ok(call)
    }

    pub fn is_read(&self) -> bool {
        self.method == Method::Get
    }

    /// Null if there is none, or it is nested too deeply, which the gate refuses.
    pub fn parsed_body(&self) -> Value {
        self.body
            .as_deref()
            .and_then(|body| serde_json::from_str(body).ok())
            .unwrap_or_default()
    }

    pub fn counts(&self) -> bool {
        query::get(&self.query, "count")
            .is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub fn segment_is(&self, position: usize, name: &str) -> bool {
        self.path
            .get(position)
            .is_some_and(|segment| segment.eq_ignore_ascii_case(name))
    }

    pub fn last_segment(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// Whether its query picks one page of a list.
    pub fn names_a_page(&self) -> bool {
        ["limit", "page"]
            .iter()
            .any(|option| query::get(&self.query, option).is_some())
    }

    #[cfg(test)]
    pub fn of(method: &str, path: &str) -> Self {
        let arguments = serde_json::json!({ "method": method, "path": path });
        Self::read(&Arguments::parse(&arguments.to_string()).unwrap()).unwrap()
    }
}

fn is_placeholder(segment: &str) -> bool {
    let name = segment
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| name.bytes().all(|letter| letter.is_ascii_alphabetic()))
}

/// A string argument holds JSON text, or else plain text to be quoted. Any other value is the JSON itself.
fn body_text(body: &Value) -> Result<(String, bool), String> {
    let Value::String(text) = body else {
        return Ok((body.to_string(), false));
    };
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => Ok((text.trim().to_owned(), false)),
        // Broken JSON must not become someone's comment or password.
        Err(error) if text.trim_start().starts_with(['{', '[', '"']) => {
            Err(format!("`body` is not JSON: {error}. {QUOTE_IT}"))
        }
        // It is never sent, so it needs no operation that is known to take text.
        Err(_) => Ok((body.to_string(), text != "$ask")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(members: &str) -> Result<Call, String> {
        Call::read(&Arguments::parse(&format!("{{{members}}}")).unwrap())
    }

    #[test]
    fn a_body_is_the_same_json_as_an_object_or_as_text() {
        for body in [r#"{"Name":"a"}"#, r#""{\"Name\":\"a\"}""#] {
            let call = read(&format!(r#""method":"post","path":"Users","body":{body}"#)).unwrap();
            assert_eq!(call.body.as_deref(), Some(r#"{"Name":"a"}"#), "{body}");
        }
    }

    #[test]
    fn options_in_the_path_join_those_in_the_query() {
        let call = read(
            r#""method":"GET","path":"/v4/Users?limit=2","query":"q=a","waitSeconds":"3","jq":"""#,
        )
        .unwrap();
        assert_eq!(
            (
                target::query_text(&call.query).as_str(),
                call.wait_seconds,
                call.jq
            ),
            ("limit=2&q=a", 3, None)
        );
    }

    #[test]
    fn a_bad_argument_is_named() {
        for (members, named) in [
            (r#""method":"GET","path":"Users/{id}""#, "{id}"),
            (
                r#""method":"GET","path":"Users","body":{"Name":"a"}"#,
                "`body`",
            ),
            (
                r#""method":"PUT","path":"Me/Password","body":"{hunter2""#,
                "double quotes",
            ),
            (
                r#""method":"POST","path":"Users","format":"CSV""#,
                "`format`",
            ),
            (
                r#""method":"POST","path":"Users","allPages":true"#,
                "`allPages`",
            ),
            (
                r#""method":"POST","path":"Users","waitSeconds":121"#,
                "`waitSeconds`",
            ),
        ] {
            let error = read(members).err().unwrap();
            assert!(
                error.contains(named) && !error.contains("hunter2"),
                "{members}: {error}"
            );
        }
    }
}
