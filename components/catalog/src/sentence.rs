//! Reads a search as a sentence: what it wants done, and which of its words are the subject.

use std::ops::Range;

use crate::{bindings::Method, index::Operation, words};

const MAX_WORDS: usize = 32;
/// How much the words count that only describe the subject: after "that" or "which", or as in "a report of".
const IN_CLAUSE: f32 = 0.4;

/// They say where or how, which is the same for every operation.
const FILLERS: [&[&str]; 19] = [
    &["this", "safeguard", "instance"],
    &["a", "safeguard", "core"],
    &["safeguard", "core"],
    &["one", "identity"],
    &["safeguard", "web", "api"],
    &["web", "api"],
    &["rest", "api"],
    &["via"],
    &["csv"],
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
/// Phrases for which the API has one word.
const PHRASES: [(&[&str], &str); 4] = [
    (&["log", "out"], "logout"),
    (&["logged", "in", "user"], "me"),
    (&["signed", "in", "user"], "me"),
    (&["current", "user"], "me"),
];
const OBJECT_ENDERS: &str =
    "of for to from in on with by that which as at into assigned associated using and or";
/// In "a list of users", the object is the users.
const QUANTITIES: &str = "list set report information detail all few properties summary";
const CLAUSE_OPENERS: [&str; 6] = ["that", "which", "as", "without", "when", "using"];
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
        "get list show find view search which what who when where why is are did does see read lookup count export",
        Intent::Read,
    ),
    ("add assign import", Intent::Add),
    (
        "create new register onboard make run start trigger copy generate",
        Intent::Act,
    ),
    ("update edit modify set rename configure", Intent::Edit),
    ("change enable disable turn upload install", Intent::Switch),
    (
        "delete remove drop purge erase unassign unjoin",
        Intent::Remove,
    ),
];

pub(crate) struct Sentence<'a> {
    /// Each with how much it counts, from 0 to 1.
    pub words: Vec<(&'a str, f32)>,
    /// Where the verb's object stands in `words`: "assets" in "add assets to a group".
    pub object: Range<usize>,
    pub is_object_plural: bool,
    intent: Option<Intent>,
    /// It starts with its verb, as an order does.
    pub is_order: bool,
    /// As in "add X to Y" and "remove X from Y".
    moves_members: bool,
}

impl<'a> Sentence<'a> {
    pub(crate) fn read(text: &'a str) -> Self {
        let all = with_api_words(Vec::from_iter(words::split(text).take(MAX_WORDS)));
        let mut kept = Some(without_fillers(&all))
            .filter(|kept| kept.len() > 1)
            .unwrap_or(all);
        if let [first, "report", ..] | [first, "a", "report", ..] = &mut kept[..]
            && is_among(first, "generate create make")
        {
            *first = "get";
        }
        let verb = kept.iter().take(4).enumerate().find_map(|(at, word)| {
            let (_, intent) = VERBS.iter().find(|(verbs, _)| is_among(word, verbs))?;
            Some((at, *intent))
        });
        let is_order = verb.is_some_and(|(at, _)| at == 0);
        let is_plural_noun = kept.len() <= 3 && ends_in_plural(&kept);
        let after_verb = verb.map_or(0, |(at, _)| at + 1);
        let object = object_of(&kept, after_verb);
        let clause = clause_start(&kept);

        if let [first, _, ..] = &mut kept[..]
            && let Some((_, usual)) = PLAIN_VERBS.iter().find(|(verbs, _)| is_among(first, verbs))
        {
            *first = usual;
        }
        let weight = |at: usize| {
            if at >= clause || (after_verb..object.start).contains(&at) {
                IN_CLAUSE
            } else {
                1.0
            }
        };
        Self {
            words: kept
                .iter()
                .enumerate()
                .map(|(at, word)| (*word, weight(at)))
                .collect(),
            intent: verb
                .map(|(_, intent)| intent)
                .or(is_plural_noun.then_some(Intent::Read)),
            is_object_plural: ends_in_plural(&kept[object.clone()]),
            object: object.clone(),
            is_order,
            moves_members: kept[..clause]
                .iter()
                .any(|word| ["to", "from"].contains(word)),
        }
    }

    /// How well the operation does what the verb asks for, from 0 to 1.
    pub(crate) fn fit(&self, operation: &Operation) -> f32 {
        match (self.intent, operation.method) {
            (None, Method::Get) => 0.4,
            (Some(Intent::Add | Intent::Remove), _)
                if operation.template.ends_with("{operation}") =>
            {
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
            (Some(Intent::Add | Intent::Remove), Method::Put) if self.moves_members => 0.8,
            (Some(Intent::Edit | Intent::Remove), Method::Post)
            | (Some(Intent::Add | Intent::Remove), Method::Put) => 0.5,
            _ => 0.0,
        }
    }
}

/// The words from `start` up to the next preposition.
fn object_of(words: &[&str], start: usize) -> Range<usize> {
    let is_end = |word: &&str| OBJECT_ENDERS.split(' ').any(|ender| ender == *word);
    let end = words[start..]
        .iter()
        .position(is_end)
        .map_or(words.len(), |length| start + length);
    let is_quantity =
        words.get(end) == Some(&"of") && (end == start || is_among(words[end - 1], QUANTITIES));
    if is_quantity {
        object_of(words, end + 1)
    } else {
        start..end
    }
}

fn clause_start(words: &[&str]) -> usize {
    let opener = words.iter().position(|word| CLAUSE_OPENERS.contains(word));
    opener.filter(|at| *at > 2).unwrap_or(words.len())
}

fn ends_in_plural(words: &[&str]) -> bool {
    words
        .last()
        .is_some_and(|word| word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us"))
}

fn starts_with(words: &[&str], phrase: &[&str]) -> bool {
    let mut pairs = phrase.iter().zip(words);
    phrase.len() <= words.len() && pairs.all(|(wanted, word)| wanted.eq_ignore_ascii_case(word))
}

fn with_api_words(mut words: Vec<&str>) -> Vec<&str> {
    for (phrase, word) in PHRASES {
        if let Some(at) = (0..words.len()).find(|at| starts_with(&words[*at..], phrase)) {
            words.splice(at..at + phrase.len(), [word]);
        }
    }
    words
}

fn without_fillers<'a>(mut rest: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    while let Some(first) = rest.first() {
        let filler = FILLERS.into_iter().find(|filler| starts_with(rest, filler));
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
