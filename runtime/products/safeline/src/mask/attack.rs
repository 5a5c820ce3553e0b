//! Tells an attack from a secret, and what of a secret that holds one may be shown.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::leaf::Spans;

/// Each needs a keyword or a long run of syntax, since a strong password has punctuation too.
const SIGNS: &str = r#"(?ix)
    ['")]\s*\b(?:or|and|union|having|order\s+by)\b[\s('"/] | \d\s+(?:or|and)\s+\S+\s*[=<>] | ['")]\s*(?:--|\#)\s*-?\s*$
  | \bunion\b.{0,40}\bselect\b | \bselect\b.{0,200}\bfrom\b | \b(?:drop|truncate)\s+table\b | \binsert\s+into\b | \bwaitfor\s+delay\b
  | \b(?:sleep|pg_sleep|benchmark|extractvalue|updatexml|load_file|alert|prompt|confirm|eval|exec|system|assert|passthru|phpinfo|getruntime)\s*\(
  | (?:<|&lt;)/?(?:script|img|svg|iframe|body|object|embed|\?php|!entity|!doctype)\b | \bon(?:error|load|focus|mouseover|click)\s*= | \bjavascript:
  | \$\{(?:jndi|env|sys|lower|upper|::-|\$\{) | \{\{.{1,200}\}\} | [$\#%]\{\s*(?:\d+\s*\*\s*\d+|\(?[\#@]|T\() | \(\)\s*\{\s*:;\s*\}
  | (?:\.\.[/\\]){2} | \.\./\w | /etc/(?:passwd|shadow|hosts) | /proc/self | \bwin\.ini\b | \b(?:file|gopher|dict|php|phar|ldap|rmi|expect)://
  | (?:[;|`\n]|&&|\$\(|^)\s*(?:/s?bin/|/usr/bin/)?(?:cat|wget|curl|bash|sh|nc|ping|nslookup|powershell|cmd|rm|chmod|python|perl)\s+\S
  | (?:[;|`]|&&|\$\()\s*(?:id|whoami|uname|ls)\b\s*(?:$|[;|`)&-]) | \$(?:ne|gt|regex|where)\b["']?\s*[:\]] | \*\)\(
  | \b169\.254\.169\.254\b | __proto__ | \bO:\d+:" | ^rO0AB
"#;

const KEYWORDS: &str = "or and not union all select from where having order group by like null true false sleep pg benchmark \
    waitfor delay extractvalue updatexml concat char load file into outfile insert update delete drop truncate table information \
    schema version script img svg iframe body object embed src href onerror onload onfocus onmouseover onclick javascript alert \
    prompt confirm document cookie eval exec system assert passthru phpinfo php phar entity doctype lt gt jndi ldap ldaps rmi dns \
    http https gopher dict expect env sys lower upper java lang runtime getruntime class proto etc passwd shadow hosts proc self \
    win ini bin usr tmp cat wget curl bash sh nc ping nslookup powershell cmd rm chmod python perl id whoami uname ls ne regex 0 1";

/// Where the first sign of an attack starts.
pub(super) fn find(text: &str) -> Option<usize> {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(SIGNS).expect("the pattern is valid"));
    // Most secrets are one run of these, which no sign is.
    let is_plain = text
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-=+".contains(&byte))
        && !text.starts_with("rO0AB");
    if is_plain {
        None
    } else {
        Some(PATTERN.find(text)?.start())
    }
}

/// Every word but the attack keywords. Masking these leaves the payload's shape.
pub(super) fn other_words(text: &str) -> Spans {
    let mut spans = Spans::new();
    for word in text.split(|letter: char| letter.is_ascii() && !letter.is_ascii_alphanumeric()) {
        if word.is_empty()
            || KEYWORDS
                .split(' ')
                .any(|keyword| keyword.eq_ignore_ascii_case(word))
        {
            continue;
        }
        let start = super::leaf::offset(text, word);
        match spans.last_mut() {
            Some(last) if matches!(&text[last.end..start], "-" | "_" | "." | "@" | "+") => {
                last.end = start + word.len()
            }
            _ => spans.push(start..start + word.len()),
        }
    }
    spans
}
