//! Which property names stand for a secret. They also cover names that a later appliance may add.

const SECRET_ENDINGS: [&str; 38] = [
    "password",
    "passwords",
    "passphrase",
    "passcode",
    "passwd",
    "pwd",
    "passwordhash",
    "secret",
    "secrets",
    "token",
    "privatekey",
    "apikey",
    "secretkey",
    "clientkey",
    "sharedkey",
    "accesskey",
    "encryptionkey",
    "setupkey",
    "totpkey",
    "seed",
    "recoverycode",
    "recoverycodes",
    "backupcodes",
    "otpuri",
    "credential",
    "credentials",
    "community",
    CERTIFICATE_DATA,
    "authorization",
    "authorization_header",
    "authenticationstring",
    // A hardware security module's configuration, which for a cloud module holds a client secret.
    "inifile",
    "connectionstring",
    "connectionfile",
    "connectionuri",
    "private_key",
    "api_key",
    "secret_key",
];

/// A secret only if it is more than a public certificate.
pub(crate) const CERTIFICATE_DATA: &str = "base64certificatedata";

static LAST_PAIRS: [bool; 1024] = {
    let (mut pairs, mut rest) = ([false; 1024], SECRET_ENDINGS.as_slice());
    while let [ending, others @ ..] = rest {
        if let [.., before, last] = ending.as_bytes() {
            pairs[pair(*before, *last)] = true;
        }
        rest = others;
    }
    pairs
};

/// The same in either case.
const fn pair(before: u8, last: u8) -> usize {
    before as usize % 32 * 32 + last as usize % 32
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = name.as_bytes();
    // It runs for every name in a reply, and the last two letters rule most of them out.
    let may_end_so = matches!(name, [.., before, last] if LAST_PAIRS[pair(*before, *last)]);
    may_end_so
        && SECRET_ENDINGS.iter().any(|ending| {
            let start = name.len().checked_sub(ending.len());
            start.is_some_and(|start| name[start..].eq_ignore_ascii_case(ending.as_bytes()))
        })
}

/// A vault entry's notes are where people keep recovery codes and PINs. An agent may write them.
pub(crate) fn is_private_text(name: &str) -> bool {
    name.eq_ignore_ascii_case("Notes")
}

/// Names that are secret on this route only.
pub(crate) fn also_masked(template: Option<&str>) -> &'static [&'static str] {
    match template {
        Some(template) if template.starts_with("/v4/TaskLogs/") => &["Event"],
        Some(template) if !template.contains("Totp") => &[],
        _ => &["Code"],
    }
}

/// The lower-case words of `CamelCase`, `snake_case` or spaced text.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut is_after_lower = false;
    for letter in name.chars() {
        if letter.is_uppercase() && is_after_lower {
            spaced.push(' ');
        }
        is_after_lower = letter.is_lowercase();
        spaced.push(if letter.is_alphanumeric() {
            letter.to_ascii_lowercase()
        } else {
            ' '
        });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub(crate) fn is_change(name: &str) -> bool {
    name.eq_ignore_ascii_case("OldValue") || name.eq_ignore_ascii_case("NewValue")
}

/// Whether the members beside it decide if this one is a secret.
pub(crate) fn depends_on_context(name: &str) -> bool {
    is_change(name)
        || name.eq_ignore_ascii_case("Value")
        || name.eq_ignore_ascii_case("DefaultValue")
}
