//! The operator's policy file: `allow` and `deny` lines over method and path.
//!
//! A rule that fits no known operation is an error, since a mistyped `deny` would deny nothing.

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::{request::Method, text::fold};

/// The word that marks a rule as meant for a route that the product's table lacks.
const UNLISTED: &str = "unlisted";
const EXAMPLE: &str =
    "A rule looks like `deny DELETE /v4/Users/*` or `allow GET,POST /v4/Assets/**`";

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum RuleError {
    #[error("line {line}: {problem}. {EXAMPLE}")]
    Syntax { line: usize, problem: String },
    #[error(
        "{0} fits no known operation. Check its spelling; an id is digits or *, and a remark starts \
         with #. For a route that Sallyport does not know, put `{UNLISTED}` before the method"
    )]
    Unmatched(String),
    #[error(
        "it holds no rule, and so would deny nothing. Add one, or unset the setting. {EXAMPLE}"
    )]
    Empty,
}

/// One operation of a product, for rules to be checked against.
pub struct Operation {
    pub method: Method,
    pub segments: Vec<Segment>,
}

/// What one place in an operation's path can be.
pub enum Segment {
    Literal(&'static str),
    OneOf(&'static [&'static str]),
    Number,
    Text,
}

#[derive(Debug)]
pub struct Rules {
    lines: Vec<Line>,
    /// The variable that holds or names the rules, for messages.
    setting: &'static str,
}

#[derive(Debug)]
pub(crate) struct Line {
    number: usize,
    text: String,
    allows: bool,
    is_unlisted: bool,
    /// Empty for any method.
    methods: Vec<Method>,
    pattern: Pattern,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            lines: Vec::new(),
            setting: "SALLYPORT_POLICY_FILE",
        }
    }
}

impl Rules {
    pub fn parse(text: &str, known: &[Operation]) -> Result<Self, RuleError> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut lines = Vec::new();
        for (written, number) in text.split(['\n', '\r']).zip(1..) {
            let rule = written.split('#').next().unwrap_or_default().trim();
            if rule.is_empty() {
                continue;
            }
            let line = Line::parse(rule, number).map_err(|problem| RuleError::Syntax {
                line: number,
                problem,
            })?;
            if !line.is_unlisted && !known.iter().any(|operation| line.may_fit(operation)) {
                return Err(RuleError::Unmatched(line.to_string()));
            }
            lines.push(line);
        }
        if lines.is_empty() {
            return Err(RuleError::Empty);
        }
        Ok(Self {
            lines,
            ..Self::default()
        })
    }

    /// For a shell whose rules come from another variable.
    #[must_use]
    pub fn set_by(self, setting: &'static str) -> Self {
        Self { setting, ..self }
    }

    /// What the operator should know of how their rules were read.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let widened = self
            .lines
            .iter()
            .filter(|line| !line.allows && line.text.ends_with('/'));
        widened.map(|line| format!("{}, {line} ends in /, so it also denies all below that path. End it in /** to say so, or drop the /", self.setting))
    }

    pub fn has_allow_rule(&self) -> bool {
        self.lines.iter().any(|line| line.allows)
    }

    /// Whether some request to this operation could be allowed.
    pub fn may_allow(&self, operation: &Operation, reveals: bool) -> bool {
        self.allowing(reveals).any(|line| line.may_fit(operation))
    }

    pub(crate) fn setting(&self) -> &'static str {
        self.setting
    }

    pub(crate) fn denying(&self, methods: &[Method], path: &[String]) -> Option<&Line> {
        // A server may read `0x1` or `1.0` as any id, so each counts as the one that is denied.
        let is_denied = |ours: &str, theirs: &String| {
            is_same_segment(ours, theirs) || (is_number(ours) && is_disguised_number(theirs))
        };
        let mut denials = self.lines.iter().filter(|line| !line.allows);
        denials.find(|line| line.covers(methods) && line.pattern.fits(path, is_denied))
    }

    pub(crate) fn allows(&self, methods: &[Method], path: &[String], reveals: bool) -> bool {
        let is_same = |ours: &str, theirs: &String| is_same_segment(ours, theirs);
        self.allowing(reveals)
            .any(|line| line.covers(methods) && line.pattern.fits(path, is_same))
    }

    /// `**` never opens a route that reveals a secret: nobody means that by `allow GET /v4/**`.
    fn allowing(&self, reveals: bool) -> impl Iterator<Item = &Line> {
        self.lines
            .iter()
            .filter(move |line| line.allows && !(reveals && line.pattern.is_open_ended))
    }
}

impl Line {
    fn parse(text: &str, number: usize) -> Result<Self, String> {
        let path_start = text.find('/').ok_or("there is no path starting with /")?;
        let (head, path) = text.split_at(path_start);
        let head = head.to_ascii_lowercase().replace(',', " ");
        let mut words = head.split_whitespace().peekable();
        let allows = match words.next() {
            Some("allow") => true,
            Some("deny") => false,
            _ => return Err("it does not start with allow or deny".into()),
        };
        let is_unlisted = words.next_if_eq(&UNLISTED).is_some();
        let parse_method = |word: &&str| {
            word.parse()
                .map_err(|_| format!("`{word}` is not a method"))
        };
        let methods = match words.collect::<Vec<_>>().as_slice() {
            [] => return Err("there is no method; write * for any".into()),
            ["*"] => Vec::new(),
            words => words.iter().map(parse_method).collect::<Result<_, _>>()?,
        };
        let mut pattern = Pattern::parse(path)?;
        // Whoever denies `/v4/AuditLog/` means what lies below it too.
        pattern.is_open_ended |= !allows && path.ends_with('/');
        Ok(Self {
            number,
            text: text.to_owned(),
            allows,
            is_unlisted,
            methods,
            pattern,
        })
    }

    fn covers(&self, methods: &[Method]) -> bool {
        self.methods.is_empty() || methods.iter().any(|method| self.methods.contains(method))
    }

    fn may_fit(&self, operation: &Operation) -> bool {
        let methods = match operation.method {
            Method::Put => &[Method::Put, Method::Patch],
            _ => std::slice::from_ref(&operation.method),
        };
        let fits = |ours: &str, theirs: &Segment| match theirs {
            Segment::Literal(literal) => is_same_segment(ours, literal),
            Segment::OneOf(words) => words.iter().any(|word| is_same_segment(ours, word)),
            Segment::Number => is_number(ours),
            Segment::Text => true,
        };
        self.covers(methods) && self.pattern.fits(&operation.segments, fits)
    }
}

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: `{}`", self.number, self.text)
    }
}

/// `*` or `{name}` stands for one segment, and a final `**` for any number, none included.
#[derive(Debug)]
struct Pattern {
    /// None for a wildcard.
    segments: Vec<Option<String>>,
    is_open_ended: bool,
}

impl Pattern {
    fn parse(path: &str) -> Result<Self, String> {
        if path
            .split_whitespace()
            .skip(1)
            .any(|word| word.starts_with('/'))
        {
            return Err("there is more than one path; give each rule its own line".into());
        }
        let mut parts: Vec<_> = path
            .split('/')
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .collect();
        // A route copied from the audit file starts with its service, and an old one with `v3`.
        if parts.len() > 2 && parts[0].eq_ignore_ascii_case("service") && is_version(parts[2]) {
            parts.drain(..3);
        } else if parts.first().is_some_and(|first| is_version(first)) {
            parts.remove(0);
        }
        let is_open_ended = parts.pop_if(|last| *last == "**").is_some();
        let segments = parts
            .into_iter()
            .map(parse_segment)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            segments,
            is_open_ended,
        })
    }

    fn fits<T>(&self, path: &[T], is_same: impl Fn(&str, &T) -> bool) -> bool {
        let has_length = path.len() == self.segments.len()
            || (self.is_open_ended && path.len() > self.segments.len());
        let mut pairs = self.segments.iter().zip(path);
        has_length
            && pairs.all(|(ours, theirs)| ours.as_ref().is_none_or(|ours| is_same(ours, theirs)))
    }
}

fn parse_segment(part: &str) -> Result<Option<String>, String> {
    let has_remark =
        part.starts_with(|letter: char| letter.is_ascii_digit()) && part.contains(" (");
    if part == "*" || (part.starts_with('{') && part.ends_with('}')) {
        Ok(None)
    } else if part.contains(['*', '?']) {
        Err(format!(
            "`{part}`: * is a whole segment, ** only the last, ? none"
        ))
    } else if part.starts_with(['<', '[', ':', '$']) {
        Err(format!("`{part}` is no wildcard; write * for any id"))
    } else if has_remark {
        Err(format!("`{part}` is no id; start a remark with #"))
    } else {
        Ok(Some(
            percent_decode_str(part).decode_utf8_lossy().into_owned(),
        ))
    }
}

fn is_version(segment: &str) -> bool {
    matches!(segment, "v3" | "v4" | "V3" | "V4")
}

fn is_number(segment: &str) -> bool {
    segment.parse::<i64>().is_ok()
}

/// An appliance reads `7`, `07` and `+7` as one id.
fn is_same_segment(ours: &str, theirs: &str) -> bool {
    match (ours.parse::<i64>(), theirs.parse::<i64>()) {
        (Ok(ours), Ok(theirs)) => ours == theirs,
        _ => fold(ours) == fold(theirs),
    }
}

/// Not plain digits, but a number to some parser: `0x1`, `&h1`, `1.0`, `1e0`, `1,0`, `(1)`, `１`.
fn is_disguised_number(segment: &str) -> bool {
    let lower = segment.to_ascii_lowercase();
    let unsigned = lower
        .trim_matches(['+', '-', '(', ')'])
        .replace([',', '_', ' '], "");
    let is_in_another_base = ["0x", "&h", "0b", "0o", "&o"]
        .iter()
        .any(|prefix| unsigned.starts_with(prefix));
    let has_other_digits =
        unsigned.contains(|letter: char| letter.is_numeric() && !letter.is_ascii());
    let is_decimal = unsigned.contains(|letter: char| letter.is_ascii_digit())
        && unsigned.parse::<f64>().is_ok();
    !is_number(segment) && (is_in_another_base || has_other_digits || is_decimal)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Rules, RuleError> {
        let user = |method| Operation {
            method,
            segments: vec![Segment::Literal("Users"), Segment::Number],
        };
        Rules::parse(text, &[user(Method::Put), user(Method::Delete)])
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let rules =
            parse("\u{feff}# ours\r\nDENY  put, delete\t/v4/Users/7/  # the boss\r\n").unwrap();
        let denied = |method, id: &str| {
            rules
                .denying(&[method], &["users".into(), id.into()])
                .map(|line| line.number)
        };
        for id in ["7", "07", "+7", "0x7", "&H7", "7.0", "7e0", "(7)", "７"] {
            assert_eq!(denied(Method::Delete, id), Some(2), "{id}");
        }
        for (method, id) in [
            (Method::Get, "7"),
            (Method::Delete, "8"),
            (Method::Delete, "7-1"),
            (Method::Delete, "nan"),
        ] {
            assert_eq!(denied(method, id), None, "{id}");
        }
    }

    #[test]
    fn a_faulty_line_is_named() {
        for line in [
            "permit GET /v4/Users",
            "deny /v4/Users",
            "deny FETCH /v4/Users",
            "deny * /v4/Use*",
            "deny GET",
            "deny * /v4/Usres/**",
            "deny DELETE /v4/Users/admin",
            "deny GET /v4/Users/7",
            "deny unlisted DELETE /v4/Things/<id>",
        ] {
            let error = parse(&format!("\n{line}")).unwrap_err().to_string();
            assert!(error.starts_with("line 2: "), "{line}: {error}");
        }
        assert_eq!(parse("# nothing yet").unwrap_err(), RuleError::Empty);
    }

    #[test]
    fn a_route_that_the_table_lacks_can_be_named_on_purpose() {
        let rules = parse("deny unlisted * /v4/Things/**\ndeny PATCH /v4/Users/*").unwrap();
        assert!(rules.denying(&[Method::Get], &["Things".into()]).is_some());
    }
}
