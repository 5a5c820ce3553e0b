//! The operator's policy file: `allow` and `deny` lines over method and path.

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::{Method, Route, routes, routes::fold};

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("line {line}: {problem}. A rule looks like `deny DELETE /v4/Users/*` or `allow GET,POST /v4/Assets/**`")]
pub struct RuleError {
    line: usize,
    problem: String,
}

#[derive(Debug, Default)]
pub struct Rules(Vec<Rule>);

#[derive(Debug)]
pub(crate) struct Rule {
    line: usize,
    text: String,
    allows: bool,
    /// Empty for any method.
    methods: Vec<Method>,
    pattern: Pattern,
}

impl Rules {
    pub fn parse(text: &str) -> Result<Self, RuleError> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let rules = text.split(['\n', '\r']).zip(1..).filter_map(|(text, line)| {
            let text = text.split('#').next().unwrap_or_default().trim();
            (!text.is_empty()).then(|| Rule::parse(text, line).map_err(|problem| RuleError { line, problem }))
        });
        rules.collect::<Result<_, _>>().map(Self)
    }

    /// The rules that fit no known operation, and so are probably misspelt.
    pub fn unmatched(&self) -> Vec<String> {
        self.0.iter().filter(|rule| !routes().iter().any(|route| rule.may_fit(route))).map(Rule::to_string).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_allow_rule(&self) -> bool {
        self.0.iter().any(|rule| rule.allows)
    }

    pub(crate) fn denying(&self, method: Method, path: &[String]) -> Option<&Rule> {
        self.0.iter().find(|rule| !rule.allows && rule.covers(method) && rule.pattern.fits(path))
    }

    /// `**` never opens a route that reveals a secret: nobody means that by `allow GET /v4/**`.
    pub(crate) fn allow(&self, method: Method, path: &[String], reveals: bool) -> bool {
        self.allowing(reveals).any(|rule| rule.covers(method) && rule.pattern.fits(path))
    }

    /// Whether some request to this route could be allowed.
    pub(crate) fn may_allow(&self, route: &Route, reveals: bool) -> bool {
        self.allowing(reveals).any(|rule| rule.may_fit(route))
    }

    fn allowing(&self, reveals: bool) -> impl Iterator<Item = &Rule> {
        self.0.iter().filter(move |rule| rule.allows && !(reveals && rule.pattern.open_ended))
    }
}

impl Rule {
    fn parse(text: &str, line: usize) -> Result<Self, String> {
        let (head, path) = text.split_at(text.find('/').ok_or("there is no path starting with /")?);
        let mut words = head.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|w| !w.is_empty());
        let allows = match words.next().map(str::to_ascii_lowercase).as_deref() {
            Some("allow") => true,
            Some("deny") => false,
            _ => return Err("it does not start with allow or deny".into()),
        };
        let methods = match words.collect::<Vec<_>>().as_slice() {
            [] => return Err("there is no method; write * for any".into()),
            ["*"] => Vec::new(),
            words => (words.iter())
                .map(|word| Method::parse(word).ok_or_else(|| format!("`{word}` is not a method")))
                .collect::<Result<_, _>>()?,
        };
        Ok(Self { line, text: text.to_owned(), allows, methods, pattern: Pattern::parse(path)? })
    }

    fn covers(&self, method: Method) -> bool {
        self.methods.is_empty() || self.methods.contains(&method)
    }

    fn may_fit(&self, route: &Route) -> bool {
        let template: Vec<_> = route.segments().collect();
        self.covers(route.method)
            && self.pattern.fits_by(&template, |ours, theirs| theirs.starts_with('{') || same_segment(ours, theirs))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: `{}`", self.line, self.text)
    }
}

/// `*` or `{name}` stands for one segment, and a final `**` for any number, none included.
#[derive(Debug)]
struct Pattern {
    segments: Vec<Option<String>>,
    open_ended: bool,
}

impl Pattern {
    fn parse(path: &str) -> Result<Self, String> {
        if path.split_whitespace().skip(1).any(|word| word.starts_with('/')) {
            return Err("there is more than one path; give each rule its own line".into());
        }
        let mut parts: Vec<_> = path.split('/').map(str::trim).filter(|part| !part.is_empty()).collect();
        // A route copied from the audit file starts with its service, and one from an old script with `v3`.
        if parts.len() > 2 && parts[0].eq_ignore_ascii_case("service") && is_version(parts[2]) {
            parts.drain(..3);
        } else if parts.first().is_some_and(|first| is_version(first)) {
            parts.remove(0);
        }
        let open_ended = parts.pop_if(|last| *last == "**").is_some();
        let segments = parts.into_iter().map(|part| match part {
            _ if part == "*" || (part.starts_with('{') && part.ends_with('}')) => Ok(None),
            _ if part.contains(['*', '?']) => Err(format!("`{part}`: * is a whole segment, ** only the last, ? none")),
            _ => Ok(Some(percent_decode_str(part).decode_utf8_lossy().into_owned())),
        });
        Ok(Self { segments: segments.collect::<Result<_, _>>()?, open_ended })
    }

    fn fits(&self, path: &[String]) -> bool {
        self.fits_by(path, |ours, theirs| same_segment(ours, theirs))
    }

    fn fits_by<T>(&self, path: &[T], same: impl Fn(&str, &T) -> bool) -> bool {
        (path.len() == self.segments.len() || (self.open_ended && path.len() > self.segments.len()))
            && self.segments.iter().zip(path).all(|(ours, theirs)| ours.as_ref().is_none_or(|ours| same(ours, theirs)))
    }
}

fn is_version(segment: &str) -> bool {
    matches!(segment, "v3" | "v4" | "V3" | "V4")
}

/// The appliance reads `7`, `07` and `+7` as one id.
fn same_segment(ours: &str, theirs: &str) -> bool {
    fold(ours).eq(fold(theirs)) || matches!((ours.parse::<i64>(), theirs.parse::<i64>()), (Ok(a), Ok(b)) if a == b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let rules = Rules::parse("\u{feff}# ours\r\nDENY  put, delete\t/v4/Users/7/  # the boss\r\n").unwrap();
        for id in ["7", "07", "+7"] {
            assert_eq!(rules.denying(Method::Delete, &["users".into(), id.into()]).map(|rule| rule.line), Some(2));
        }
        assert!(rules.denying(Method::Get, &["Users".into(), "7".into()]).is_none());
    }

    #[test]
    fn a_faulty_line_is_named() {
        for line in ["permit GET /v4/Users", "deny /v4/Users", "deny FETCH /v4/Users", "deny * /v4/Use*", "deny GET"] {
            assert_eq!(Rules::parse(&format!("\n{line}")).unwrap_err().line, 2, "{line}");
        }
    }

    #[test]
    fn a_rule_that_fits_no_operation_is_reported() {
        let rules = Rules::parse("deny * /v4/Usres/**\ndeny DELETE /v4/Users/7").unwrap();
        assert_eq!(rules.unmatched(), ["line 1: `deny * /v4/Usres/**`"]);
    }
}
