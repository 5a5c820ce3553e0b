//! A command's output never shows the password, in any form that is looked for.
//! The input is the password, then what is printed around it.

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sallyport_policy::{LoginSecret, MASK};
use serde_json::Value;

use crate::mask::Mask;

pub fn check(bytes: &[u8]) {
    let (password, around) = bytes.split_at(memchr::memchr(b'\n', bytes).unwrap_or_default());
    let Some(password) = str::from_utf8(password)
        .ok()
        .filter(|password| (4..=64).contains(&password.len()))
    else {
        return;
    };
    let mask = Mask::of(&LoginSecret::Password(password.to_owned().into()));
    let in_json = Value::from(password).to_string();
    let forms = [
        password.to_owned(),
        in_json[1..in_json.len() - 1].to_owned(),
        utf8_percent_encode(password, NON_ALPHANUMERIC).to_string(),
        hex::encode(password),
        STANDARD.encode(password),
    ];
    let lines = forms.join("\n");
    let output = [around, b"\n", lines.as_bytes(), around].concat();
    for ends_early in [false, true] {
        let masked = mask.apply(&output, ends_early);
        for shown in unmasked_parts(&masked) {
            for form in &forms {
                assert!(
                    memchr::memmem::find(shown, form.as_bytes()).is_none(),
                    "{form} is shown"
                );
            }
        }
    }
    let alone = mask.apply(around, false);
    assert!(
        alone == around || unmasked_parts(&alone).len() > 1,
        "output changed with no mask"
    );
}

fn unmasked_parts(masked: &[u8]) -> Vec<&[u8]> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(masked, MASK) {
        parts.push(&masked[start..at]);
        start = at + MASK.len();
    }
    parts.push(&masked[start..]);
    parts
}
