//! The inverted index that a search reads.

use serde::{Deserialize, Serialize};

pub type Term = u32;

#[derive(Default, Serialize, Deserialize)]
pub struct SearchIndex {
    /// Each stem with its term, sorted.
    pub stems: Vec<(String, Term)>,
    /// The words as written, for repairing typos, which stems would hide.
    pub spellings: Vec<(String, Term)>,
    /// For each term, the operations that have it and how strongly, from 0 to 1.
    pub postings: Vec<Vec<(u32, f32)>>,
    /// For each term, its inverse document frequency.
    pub rarities: Vec<f32>,
    pub documents: Vec<Document>,
    /// A word, one of its meanings, and whether that is the API's own name for it.
    pub synonyms: Vec<(Term, Term, bool)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Document {
    pub path: Vec<Term>,
    /// Where the terms of the last segment that is no placeholder begin in `path`.
    pub subject_start: usize,
    /// The summary and each vocabulary phrase, ended by [`PHRASE_END`].
    pub phrases: Vec<Term>,
    pub commonness: u8,
}

pub const PHRASE_END: Term = Term::MAX;
