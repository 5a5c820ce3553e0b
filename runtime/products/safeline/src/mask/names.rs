//! The names under which visitors send secrets.

use super::escapes::{Decoded, Escapes};

/// These count anywhere in a name.
const STEMS: [&str; 29] = [
    "authorization",
    "cookie",
    "passw",
    "passphrase",
    "passcode",
    "pwd",
    "secret",
    "token",
    "apikey",
    "privatekey",
    "accesskey",
    "credential",
    "sessid",
    "session",
    "jwt",
    "signature",
    "cardnumber",
    "samlresponse",
    "contraseña",
    "motdepasse",
    "kennwort",
    "пароль",
    "密码",
    "密碼",
    "口令",
    "密钥",
    "令牌",
    "验证码",
    "パスワード",
];
/// These count only as a whole word of it.
const WORDS: [&str; 15] = [
    "pass", "pw", "sid", "auth", "otp", "totp", "mfa", "pin", "cvv", "cvc", "sig", "psk", "senha",
    "csrf", "xsrf",
];
const HARMLESS_KEYS: [&str; 8] = [
    "sort",
    "public",
    "primary",
    "foreign",
    "cache",
    "idempotency",
    "socket",
    "search",
];
/// These are secret only with a value that looks random.
const AMBIGUOUS: [&str; 3] = ["key", "code", "ticket"];
const MIN_RANDOM_BYTES: usize = 16;
pub(super) const MAX_NAME_BYTES: usize = 200;

/// Escapes in the name are undone first.
pub(super) fn is_secret(written: &str) -> bool {
    let end = &written[written.ceil_char_boundary(written.len().saturating_sub(MAX_NAME_BYTES))..];
    let unescaped = Decoded::of(end, Escapes::Json);
    let words = words(&Decoded::of(&unescaped.text, Escapes::Url).text);
    let joined = words.concat();
    let is_key = matches!(&words[..], [.., kind, last] if last == "key" && !HARMLESS_KEYS.contains(&kind.as_str()));
    is_key
        || STEMS.iter().any(|stem| joined.contains(stem))
        || words.iter().any(|word| WORDS.contains(&word.as_str()))
}

pub(super) fn holds_secret(name: &str, value: &str) -> bool {
    let looks_random = || {
        value.len() >= MIN_RANDOM_BYTES
            && value.contains(|letter: char| letter.is_ascii_digit())
            && value
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_.~%=".contains(&byte))
    };
    is_secret(name)
        || (AMBIGUOUS.iter().any(|word| word.eq_ignore_ascii_case(name)) && looks_random())
}

/// Whether a value under this name names a field, as in `{"name": "password", "value": …}`.
pub(super) fn is_label(name: &str) -> bool {
    ["name", "key", "field", "type", "id"]
        .iter()
        .any(|label| label.eq_ignore_ascii_case(name))
}

/// For the console's own fields, among which `pass_count` is no secret.
pub(super) fn is_consoles_secret(name: &str) -> bool {
    name == "key"
        || ["password", "secret", "token", "_key"]
            .iter()
            .any(|end| name.ends_with(end))
}

fn words(name: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_alphabetic() {
            if !previous.is_alphabetic() || (previous.is_lowercase() && letter.is_uppercase()) {
                words.push(String::new());
            }
            if let Some(word) = words.last_mut() {
                word.extend(letter.to_lowercase());
            }
        }
        previous = letter;
    }
    words
}
