//! Finds what to mask in the texts of one record.

use super::{
    attack,
    escapes::{Decoded, Escapes},
    formats,
    leaf::{Leaf, Spans, offset},
    loose, names, shapes,
};

/// A value may hold a URL that holds JSON, and so on.
const MAX_DEPTH: usize = 5;
/// A shorter secret would be found again by chance.
const MIN_REPEATED_BYTES: usize = 4;
const MAX_REMEMBERED: usize = 64;

#[derive(Default)]
pub(super) struct Finder {
    /// What the firewall matched.
    payload: String,
    /// It did so inside a cookie, a password or the like.
    is_payload_in_secret: bool,
    /// Those met so far, with their escapes undone.
    secrets: Vec<String>,
    reads_prose: bool,
}

impl Finder {
    pub fn new(payload: &str, location: &str) -> Self {
        Self {
            payload: payload.to_owned(),
            is_payload_in_secret: !payload.is_empty() && names::is_secret(location),
            ..Self::default()
        }
    }

    pub fn headers(&mut self, text: &str) -> Spans {
        self.reads_prose = true;
        self.leaves(text, formats::headers(text), 0)
    }

    pub fn text(&mut self, text: &str, reads_prose: bool) -> Spans {
        self.reads_prose = reads_prose;
        self.search(text, 0)
    }

    /// Call it after the request's texts.
    pub fn payload(&mut self, text: &str) -> Spans {
        if !self.is_payload_in_secret {
            return self.text(text, true);
        }
        let decoded = Decoded::of(text, Escapes::Url);
        attack::other_words(&decoded.text)
            .into_iter()
            .map(|span| decoded.source_of(span))
            .collect()
    }

    /// Where a text repeats one of the secrets so far.
    pub fn repeats(&self, text: &str) -> Spans {
        let mut spans = Spans::new();
        for decoded in
            [Escapes::None, Escapes::Url, Escapes::Json].map(|escapes| Decoded::of(text, escapes))
        {
            for secret in &self.secrets {
                let hidden = self.hidden_parts(secret);
                for (start, _) in decoded.text.match_indices(secret.as_str()) {
                    spans.extend(
                        hidden
                            .iter()
                            .map(|part| decoded.source_of(start + part.start..start + part.end)),
                    );
                }
            }
        }
        spans
    }

    /// Where the attack is, in a text that is too long to show whole.
    pub fn attack_in(&self, text: &str) -> Option<usize> {
        let readings =
            [Escapes::None, Escapes::Url, Escapes::Json].map(|escapes| Decoded::of(text, escapes));
        let place = |find: &dyn Fn(&str) -> Option<usize>| {
            readings.iter().find_map(|decoded| {
                find(&decoded.text).map(|start| decoded.source_of(start..start).start)
            })
        };
        // A long payload may be mostly padding itself.
        let is_telling = (1..=2000).contains(&self.payload.len());
        place(&|text| text.find(&self.payload).filter(|_| is_telling))
            .or_else(|| place(&attack::find))
    }

    fn search(&mut self, text: &str, depth: usize) -> Spans {
        let has_structure = text.bytes().any(|byte| b"=:%<[".contains(&byte));
        let parsed = (has_structure && depth < MAX_DEPTH)
            .then(|| formats::parse(text))
            .flatten();
        let mut leaves = parsed.unwrap_or_else(|| {
            let mut leaves = loose::secrets(text, self.reads_prose);
            leaves.extend(
                (text.contains('%') && depth < MAX_DEPTH)
                    .then(|| Leaf::new(text, Escapes::Url, false)),
            );
            leaves
        });
        leaves.extend(
            shapes::find(text)
                .into_iter()
                .map(|range| Leaf::new(&text[range], Escapes::None, true)),
        );
        self.leaves(text, leaves, depth)
    }

    fn leaves(&mut self, text: &str, leaves: Vec<Leaf<'_>>, depth: usize) -> Spans {
        let mut spans = Spans::new();
        for leaf in leaves
            .into_iter()
            .filter(|leaf| !matches!(leaf.text, "" | "true" | "false" | "null"))
        {
            let decoded = Decoded::of(leaf.text, leaf.escapes);
            let found = if leaf.is_secret {
                self.secret(leaf.text, &decoded.text)
            } else {
                self.search(&decoded.text, depth + 1)
            };
            let start = offset(text, leaf.text);
            spans.extend(
                found
                    .into_iter()
                    .map(|span| decoded.source_of(span))
                    .map(|span| start + span.start..start + span.end),
            );
        }
        spans
    }

    fn secret(&mut self, written: &str, meant: &str) -> Spans {
        for form in [written, meant] {
            self.is_payload_in_secret |= self.holds_payload(form);
            let is_new =
                form.len() >= MIN_REPEATED_BYTES && !self.secrets.iter().any(|known| known == form);
            if is_new && self.secrets.len() < MAX_REMEMBERED {
                self.secrets.push(form.to_owned());
            }
        }
        self.hidden_parts(meant)
    }

    fn holds_payload(&self, secret: &str) -> bool {
        !self.payload.is_empty() && secret.contains(&self.payload)
    }

    /// All of it, unless it holds an attack.
    fn hidden_parts(&self, secret: &str) -> Spans {
        let is_attack = self.holds_payload(secret)
            || attack::find(secret).is_some()
            || attack::find(&Decoded::of(secret, Escapes::Url).text).is_some();
        if is_attack {
            attack::other_words(secret)
        } else {
            std::iter::once(0..secret.len()).collect()
        }
    }
}
