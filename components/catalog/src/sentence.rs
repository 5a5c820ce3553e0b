//! Reads a search as a sentence: what it wants done, and which of its words are the subject.

use crate::{bindings::Method, index::Operation, words};

const MAX_WORDS: usize = 32;
/// How much the words count after "that" or "which", where they only describe the subject.
const IN_CLAUSE: f32 = 0.4;

/// They say where or how, which is the same for every operation.
const FILLERS: [&[&str]; 14] = [
    &["safeguard", "web", "api"],
    &["web", "api"],
    &["rest", "api"],
    &["via"],
    &["existing"],
    &["one", "or", "more"],
    &["managed", "by", "safeguard"],
    &["in", "safeguard"],
    &["inside", "safeguard"],
    &["from", "safeguard"],
    &["for", "safeguard"],
    &["by", "safeguard"],
    &["to", "safeguard"],
    &["a", "safeguard"],
];
const CLAUSE_OPENERS: [&str; 3] = ["that", "which", "as"];
/// A first word that only says what to do, and the word that the API has for it.
const PLAIN_VERBS: [(&str, &str); 2] = [("search find lookup", "list"), ("edit modify", "update")];

#[derive(Clone, Copy, PartialEq)]
enum Intent {
    Read,
    Add,
    Act,
    Edit,
    Switch,
    Remove,
}

const VERBS: [(&str, Intent); 6] = [
    (
        "get list show find view search which what who when where why is are did does see read lookup count",
        Intent::Read,
    ),
    ("add assign", Intent::Add),
    (
        "create new register onboard make run start trigger",
        Intent::Act,
    ),
    ("update edit modify set rename configure", Intent::Edit),
    ("change enable disable turn upload install", Intent::Switch),
    ("delete remove drop purge erase", Intent::Remove),
];

pub(crate) struct Sentence<'a> {
    /// Each with how much it counts, from 0 to 1.
    pub words: Vec<(&'a str, f32)>,
    intent: Option<Intent>,
    /// It starts with its verb, as an order does.
    pub is_order: bool,
    /// As in "add X to Y" and "remove X from Y".
    moves_members: bool,
}

impl<'a> Sentence<'a> {
    pub(crate) fn read(text: &'a str) -> Self {
        let all: Vec<_> = words::split(text).take(MAX_WORDS).collect();
        let mut kept = Some(without_fillers(&all))
            .filter(|kept| kept.len() > 1)
            .unwrap_or(all);
        let verb = kept.iter().take(4).enumerate().find_map(|(at, word)| {
            let (_, intent) = VERBS.iter().find(|(verbs, _)| is_among(word, verbs))?;
            Some((at, *intent))
        });
        let is_order = verb.is_some_and(|(at, _)| at == 0);
        let is_plural_noun = kept.len() <= 3
            && kept
                .last()
                .is_some_and(|word| word.ends_with('s') && !word.ends_with("ss"));
        let opens_clause = |word: &&str| CLAUSE_OPENERS.contains(word);
        let clause = kept
            .iter()
            .position(opens_clause)
            .filter(|at| *at > 2)
            .unwrap_or(kept.len());
        let weight = |at: usize| if at < clause { 1.0 } else { IN_CLAUSE };
        if let [first, _, ..] = &mut kept[..]
            && let Some((_, usual)) = PLAIN_VERBS.iter().find(|(verbs, _)| is_among(first, verbs))
        {
            *first = usual;
        }
        Self {
            words: kept
                .iter()
                .enumerate()
                .map(|(at, word)| (*word, weight(at)))
                .collect(),
            intent: verb
                .map(|(_, intent)| intent)
                .or(is_plural_noun.then_some(Intent::Read)),
            is_order,
            moves_members: kept[..clause]
                .iter()
                .any(|word| ["to", "from"].contains(word)),
        }
    }

    /// How well the operation does what the verb asks for, from 0 to 1.
    pub(crate) fn fit(&self, operation: &Operation) -> f32 {
        let changes_members = operation.template.ends_with("{operation}");
        match (self.intent, operation.method) {
            (None, Method::Get) => 0.4,
            (Some(Intent::Add | Intent::Remove), _) if changes_members => {
                if self.moves_members {
                    1.0
                } else {
                    0.6
                }
            }
            (Some(Intent::Add), Method::Post) | (Some(Intent::Remove), Method::Delete)
                if self.moves_members =>
            {
                0.7
            }
            (Some(Intent::Read), Method::Get)
            | (Some(Intent::Add | Intent::Act), Method::Post)
            | (Some(Intent::Edit), Method::Put)
            | (Some(Intent::Switch), Method::Put | Method::Post)
            | (Some(Intent::Remove), Method::Delete) => 1.0,
            (Some(Intent::Edit | Intent::Remove), Method::Post)
            | (Some(Intent::Add | Intent::Remove), Method::Put) => 0.5,
            _ => 0.0,
        }
    }
}

fn without_fillers<'a>(mut rest: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    while let Some(first) = rest.first() {
        let starts_here = |filler: &&[&str]| {
            filler.len() <= rest.len()
                && filler
                    .iter()
                    .zip(rest)
                    .all(|(wanted, word)| wanted.eq_ignore_ascii_case(word))
        };
        let filler = FILLERS.into_iter().find(starts_here);
        kept.extend(filler.is_none().then_some(*first));
        rest = &rest[filler.map_or(1, <[_]>::len)..];
    }
    kept
}

/// Also in the third person, as in "gets".
fn is_among(word: &str, verbs: &str) -> bool {
    let lower = word.to_lowercase();
    verbs
        .split(' ')
        .any(|verb| verb == lower || lower.strip_suffix('s') == Some(verb))
}
