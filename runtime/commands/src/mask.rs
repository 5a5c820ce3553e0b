//! Finds a known secret in output, in the forms in which programs print one by accident.
//!
//! The output is read in several ways, such as with its URL escapes undone. Each reading remembers
//! where its bytes came from, so a match in any of them masks the right part of the original.

use std::ops::Range;

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use memchr::memmem;
use sallyport_policy::{LoginSecret, MASK};
use zeroize::Zeroizing;

/// A shorter piece of a secret, or of its base64, occurs by chance.
const MIN_PIECE_BYTES: usize = 4;
const MIN_KEY_LINE_BYTES: usize = 16;

pub(crate) struct Mask(Vec<Form>);

/// One way to write the secret.
struct Form {
    bytes: Zeroizing<Vec<u8>>,
    /// In base64, the characters before and after may also hold some of its bits.
    margins: (usize, usize),
}

/// The byte, or the character in UTF-8, that the start of a text stands for, and how long that start is.
type Reader = fn(&[u8]) -> (Vec<u8>, usize);

impl Mask {
    pub fn of(secret: &LoginSecret) -> Self {
        let texts: Vec<&str> = match secret {
            LoginSecret::Password(password) => vec![password],
            LoginSecret::Key { text, passphrase } => {
                let lines = text
                    .lines()
                    .filter(|line| line.len() >= MIN_KEY_LINE_BYTES && !line.starts_with("-----"));
                lines
                    .chain(passphrase.iter().map(|passphrase| passphrase.as_str()))
                    .collect()
            }
        };
        Self(
            texts
                .into_iter()
                .filter(|text| !text.is_empty())
                .flat_map(forms)
                .collect(),
        )
    }

    /// With `ends_early`, the output may stop in the middle of the secret.
    pub fn apply(&self, output: &[u8], ends_early: bool) -> Vec<u8> {
        let mut is_secret = vec![false; output.len()];
        for reader in [as_it_is, without_separators, url_escapes, backslash_escapes] {
            let (bytes, sources) = read(output, reader);
            for found in self.0.iter().flat_map(|form| form.find(&bytes, ends_early)) {
                is_secret[sources[found.start].start..sources[found.end - 1].end].fill(true);
            }
        }
        let mut masked = Vec::with_capacity(output.len());
        for (position, byte) in output.iter().enumerate() {
            match (is_secret[position], position > 0 && is_secret[position - 1]) {
                (false, _) => masked.push(*byte),
                (true, false) => masked.extend_from_slice(MASK.as_bytes()),
                (true, true) => {}
            }
        }
        masked
    }
}

impl Form {
    fn find(&self, text: &[u8], ends_early: bool) -> Vec<Range<usize>> {
        let (before, after) = self.margins;
        let finder = memmem::Finder::new(&*self.bytes);
        let (mut found, mut from) = (Vec::new(), 0);
        // Matches may overlap.
        while let Some(start) = finder.find(&text[from..]).map(|offset| from + offset) {
            found.push(
                start.saturating_sub(before)..text.len().min(start + self.bytes.len() + after),
            );
            from = start + 1;
        }
        if ends_early {
            let begun = (MIN_PIECE_BYTES..self.bytes.len())
                .rev()
                .find(|length| text.ends_with(&self.bytes[..*length]));
            found.extend(begun.map(|length| text.len() - length..text.len()));
        }
        found
    }
}

fn forms(secret: &str) -> Vec<Form> {
    let exactly = |bytes: Vec<u8>| Form {
        bytes: bytes.into(),
        margins: (0, 0),
    };
    // A form in a URL has `+` for a space.
    let mut forms = vec![
        exactly(secret.into()),
        exactly(secret.replace(' ', "+").into()),
    ];
    // Windows programs write UTF-16.
    let wide: Vec<u8> = secret.encode_utf16().flat_map(u16::to_le_bytes).collect();
    forms.push(exactly(wide.clone()));
    for bytes in [secret.as_bytes(), &wide] {
        forms.extend(
            [hex::encode(bytes), hex::encode_upper(bytes)].map(|digits| exactly(digits.into())),
        );
        for (offset, engine) in
            (0..3).flat_map(|offset| [(offset, STANDARD_NO_PAD), (offset, URL_SAFE_NO_PAD)])
        {
            // Only the characters whose six bits all come from the secret are the same in any context.
            let encoded = engine.encode([&[0; 2][..offset], bytes].concat());
            let (start, end) = ((offset * 8).div_ceil(6), (offset + bytes.len()) * 8 / 6);
            let margins = (usize::from(offset > 0), usize::from(end < encoded.len()));
            forms.extend((end >= start + MIN_PIECE_BYTES).then(|| Form {
                margins,
                ..exactly(encoded[start..end].into())
            }));
        }
    }
    forms
}

/// The bytes that the output stands for, and the part of the output behind each.
fn read(output: &[u8], reader: Reader) -> (Zeroizing<Vec<u8>>, Vec<Range<usize>>) {
    let (mut bytes, mut sources, mut at) = (
        Zeroizing::new(Vec::with_capacity(output.len())),
        Vec::new(),
        0,
    );
    while at < output.len() {
        let (meant, length) = reader(&output[at..]);
        sources.extend(meant.iter().map(|_| at..at + length));
        bytes.extend(meant);
        at += length;
    }
    (bytes, sources)
}

fn as_it_is(text: &[u8]) -> (Vec<u8>, usize) {
    (vec![text[0]], 1)
}

/// Base64 is wrapped, and hex is grouped.
fn without_separators(text: &[u8]) -> (Vec<u8>, usize) {
    match text {
        [b' ' | b'\t' | b'\r' | b'\n' | b':' | b'-', ..] => (Vec::new(), 1),
        [b'\\', b'n', ..] => (Vec::new(), 2),
        _ => as_it_is(text),
    }
}

fn url_escapes(text: &[u8]) -> (Vec<u8>, usize) {
    let escaped = text
        .strip_prefix(b"%")
        .and_then(|rest| hex::decode(rest.get(..2)?).ok());
    escaped.map_or_else(|| as_it_is(text), |byte| (byte, 3))
}

/// Those of JSON, and of a shell's trace.
fn backslash_escapes(text: &[u8]) -> (Vec<u8>, usize) {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    if let Some(Ok(letter)) =
        char::decode_utf16([unit(0), unit(6)].into_iter().map_while(|unit| unit)).next()
    {
        return (letter.to_string().into(), 6 * letter.len_utf16());
    }
    match text {
        [b'\'', b'\\', b'\'', b'\'', ..] => (vec![b'\''], 4),
        [b'\\', b'b', ..] => (vec![0x08], 2),
        [b'\\', b'f', ..] => (vec![0x0C], 2),
        [b'\\', b'n', ..] => (vec![b'\n'], 2),
        [b'\\', b'r', ..] => (vec![b'\r'], 2),
        [b'\\', b't', ..] => (vec![b'\t'], 2),
        [b'\\', other, ..] => (vec![*other], 2),
        _ => as_it_is(text),
    }
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::STANDARD;
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn masked(secret: &str, output: &str, ends_early: bool) -> String {
        let mask = Mask::of(&LoginSecret::Password(secret.to_owned().into()));
        String::from_utf8(mask.apply(output.as_bytes(), ends_early)).unwrap()
    }

    #[test]
    fn output_that_breaks_off_does_not_show_the_start_of_the_secret() {
        assert_eq!(
            masked("correct horse", "pw=correct ho", true),
            format!("pw={MASK}")
        );
        assert_eq!(
            masked("correct horse", "it is correct", false),
            "it is correct"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_encoding_is_masked_whole(secret in "[ -~é😀]{8,40}") {
            let json = serde_json::to_string(&secret).unwrap();
            let bytes: Vec<_> = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
            for written in [
                secret.clone(),
                hex::encode_upper(&secret),
                bytes.join(" "),
                utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string(),
                json[1..json.len() - 1].replace('/', "\\/"),
                secret.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect(),
            ] {
                prop_assert_eq!(masked(&secret, &format!("«{written}»"), false), format!("«{MASK}»"));
            }
        }

        /// If what is left is the same for two secrets, it tells nothing of either.
        #[test]
        fn base64_tells_nothing_at_any_alignment(secrets in ["[!-~]{13}", "[!-~]{13}"], before in "[a-z]{0,70}", after in "[a-z]{0,5}") {
            let [first, second] = secrets.map(|secret| {
                let encoded = STANDARD.encode(format!("{before}{secret}{after}"));
                let lines: Vec<_> = encoded.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap()).collect();
                masked(&secret, &lines.join("\n"), false).replace('\n', "").replace(&MASK.repeat(2), MASK)
            });
            prop_assert_eq!(first, second);
        }

        #[test]
        fn other_output_is_left_as_it_is(output in "[ -~\n]{0,300}") {
            prop_assert_eq!(masked("Zq7#vLp2$kW9", &output, false), output);
        }
    }
}
