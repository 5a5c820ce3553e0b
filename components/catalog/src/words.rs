//! Text to search terms, the same way for the specs, the vocabulary and a search.

use std::sync::LazyLock;

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};

const STOP_WORDS: &str = "a an and any are as at be been by can could did do does for from had has have how i if in \
    into is it its of on or our please s should so some t that the their them there these they this those to us was \
    we were will with would you your v4 id given specified specific particular want need just right";

static STOP_WORD_SET: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());

/// Splits at punctuation and at the humps of `CamelCase`; `A2A` and `IPv4` stay whole.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_alphanumeric());
        let bytes = rest.as_bytes();
        let lower_at = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
        let is_hump =
            |at: usize| at > 0 && (lower_at(at - 1) || (lower_at(at + 1) && lower_at(at + 2)));
        let end = rest.char_indices().find(|&(at, letter)| {
            !letter.is_alphanumeric() || (letter.is_ascii_uppercase() && is_hump(at))
        });
        let word;
        (word, rest) = rest.split_at(end.map_or(rest.len(), |(at, _)| at));
        (!word.is_empty()).then_some(word)
    })
}

/// None for a word that carries no meaning.
pub fn stem(word: &str) -> Option<String> {
    let lower = word.to_lowercase();
    match lower.as_str() {
        "my" | "mine" => Some("me".into()),
        // The stemmer would merge these with `set` and `general`.
        "setting" | "settings" => Some("setting".into()),
        // What has been deleted has routes of its own, on which DELETE is for good.
        "deleted" => Some(lower),
        _ if STOP_WORD_SET.contains(lower.as_str()) => None,
        _ => Some(
            Stemmer::create(Algorithm::English)
                .stem(&lower)
                .into_owned(),
        ),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn api_names_split_into_words() {
        let words: Vec<_> = super::split("/v4/A2ARegistrations/{id}/SSHKeys IPs").collect();
        assert_eq!(
            words,
            ["v4", "A2A", "Registrations", "id", "SSH", "Keys", "IPs"]
        );
    }
}
