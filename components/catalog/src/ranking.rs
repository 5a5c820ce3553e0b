//! Ranks operations for a search: word scores first, then a closer look at the leaders.

use crate::{
    bindings::{Method, Service},
    index::{Index, Operation},
    terms::{Document, PHRASE_END, SearchIndex, Term},
    words,
};

const MAX_WORDS: usize = 32;
const LEADERS: usize = 30;
/// Operations scoring under this share of the best are not counted as matches.
const CUTOFF: f32 = 0.35;
const SYNONYM: f32 = 0.6;
const REPAIRED: f32 = 0.9;
const COMMONNESS: f32 = 0.09;
const PATH_COVERAGE: f32 = 0.25;
const BEST_PHRASE: f32 = 0.5;
const INTENT: f32 = 0.12;

const VERBS: [(&str, &[Method]); 4] = [
    (
        "get list show find view which what who when where why is are did does see read lookup count",
        &[Method::Get],
    ),
    (
        "create add new register onboard make run start trigger",
        &[Method::Post],
    ),
    (
        "update edit modify set rename configure change enable disable turn",
        &[Method::Put, Method::Post],
    ),
    ("delete remove drop purge erase", &[Method::Delete]),
];

/// One word of the search: the terms that it may mean, each with a confidence.
struct Word {
    readings: Vec<(Term, f32)>,
    rarity: f32,
}

impl Index {
    /// Operation ids, best first.
    pub fn search(
        &self,
        text: &str,
        service: Option<Service>,
        method: Option<Method>,
    ) -> Vec<usize> {
        let wanted = |id: &usize| {
            let operation = &self.operations[*id];
            service.is_none_or(|service| service == operation.service)
                && method.is_none_or(|m| m == operation.method)
        };
        if text.trim().is_empty() {
            return (0..self.operations.len()).filter(wanted).collect();
        }
        let words = self.terms.read(text);
        let intent = intent(text);
        let scores = self.terms.score(&words);
        let mut ranked: Vec<_> = ((0..scores.len()).filter(|id| scores[*id] > 0.0 && wanted(id)))
            .map(|id| {
                (
                    id,
                    scores[id] * prior(&self.operations[id], &self.terms.documents[id], intent),
                )
            })
            .collect();
        let least = ranked.iter().map(|(_, score)| *score).fold(0.0, f32::max) * CUTOFF;
        ranked.retain(|(_, score)| *score >= least);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));

        let named: Vec<_> = text
            .split_whitespace()
            .filter(|word| word.contains('/'))
            .collect();
        let leaders = ranked.len().min(LEADERS);
        for (id, score) in &mut ranked[..leaders] {
            let document = &self.terms.documents[*id];
            let template = &self.operations[*id].template;
            let is_named = named
                .iter()
                .any(|path| template.to_lowercase().ends_with(&path.to_lowercase()));
            *score *= 1.0
                + PATH_COVERAGE * self.terms.coverage(&words, &document.path).powi(2)
                + BEST_PHRASE * self.terms.best_phrase(&words, document)
                + f32::from(u8::from(is_named));
        }
        ranked[..leaders].sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().map(|(id, _)| id).collect()
    }
}

fn intent(text: &str) -> &'static [Method] {
    let lower = text.to_lowercase();
    let first_verb = words::split(&lower).take(4).find_map(|word| {
        VERBS
            .iter()
            .find(|(verbs, _)| verbs.split(' ').any(|verb| verb == word))
    });
    first_verb.map_or(&[], |(_, methods)| methods)
}

fn prior(operation: &Operation, document: &Document, intent: &[Method]) -> f32 {
    let fits = match intent {
        [] if operation.method == Method::Get => 0.4,
        _ => f32::from(u8::from(intent.contains(&operation.method))),
    };
    (1.0 + COMMONNESS * f32::from(document.commonness)) * (1.0 + INTENT * fits)
}

impl SearchIndex {
    fn read(&self, text: &str) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        for written in words::split(text).take(MAX_WORDS) {
            let Some(stem) = words::stem(written) else {
                continue;
            };
            let meant = match self.term(&stem) {
                Some(term) => vec![(term, 1.0)],
                None => self
                    .repair(&written.to_lowercase())
                    .into_iter()
                    .map(|term| (term, REPAIRED))
                    .collect(),
            };
            for (term, confidence) in meant {
                if words.iter().any(|word| word.readings[0].0 == term) {
                    continue;
                }
                let synonyms =
                    &self.synonyms[self.synonyms.partition_point(|(word, _)| *word < term)..];
                let synonyms = synonyms.iter().take_while(|(word, _)| *word == term);
                let readings = [(term, confidence)]
                    .into_iter()
                    .chain(synonyms.map(|(_, m)| (*m, confidence * SYNONYM)));
                words.push(Word {
                    readings: readings.collect(),
                    rarity: self.rarity(term),
                });
            }
        }
        words
    }

    fn term(&self, stem: &str) -> Option<Term> {
        self.stems
            .binary_search_by(|(known, _)| known.as_str().cmp(stem))
            .ok()
            .map(|at| self.stems[at].1)
    }

    /// An unknown word as a typo of a known one, or else as two run together.
    fn repair(&self, word: &str) -> Vec<Term> {
        if !(4..=40).contains(&word.len()) || !word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return Vec::new();
        }
        let allowed = if word.len() < 8 { 1 } else { 2 };
        let same_start = &self.spellings[self
            .spellings
            .partition_point(|(known, _)| known.as_str() < &word[..1])..];
        let nearest = (same_start
            .iter()
            .take_while(|(known, _)| known.starts_with(&word[..1])))
        .filter(|(known, _)| known.len().abs_diff(word.len()) <= allowed)
        .map(|(known, term)| (strsim::osa_distance(known, word), *term))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, term)| {
            (
                *distance,
                std::cmp::Reverse(self.postings[*term as usize].len()),
            )
        });
        nearest
            .map(|(_, term)| vec![term])
            .or_else(|| self.compound(word, 3))
            .unwrap_or_default()
    }

    fn compound(&self, word: &str, parts: usize) -> Option<Vec<Term>> {
        let spelt = |word: &str| {
            self.spellings
                .binary_search_by(|(known, _)| known.as_str().cmp(word))
                .ok()
                .map(|at| self.spellings[at].1)
        };
        spelt(word).map(|term| vec![term]).or_else(|| {
            (3..word.len().saturating_sub(2))
                .rev()
                .filter(|_| parts > 1)
                .find_map(|at| {
                    Some(
                        [
                            vec![spelt(&word[..at])?],
                            self.compound(&word[at..], parts - 1)?,
                        ]
                        .concat(),
                    )
                })
        })
    }

    fn rarity(&self, term: Term) -> f32 {
        self.rarities[term as usize]
    }

    /// Each word adds its best reading, so that synonyms do not count twice.
    fn score(&self, words: &[Word]) -> Vec<f32> {
        let mut totals = vec![0.0; self.documents.len()];
        for word in words {
            let mut best = vec![0.0_f32; totals.len()];
            for (term, confidence) in &word.readings {
                let weight = confidence * self.rarity(*term).min(word.rarity);
                for (id, strength) in &self.postings[*term as usize] {
                    best[*id as usize] = best[*id as usize].max(weight * strength);
                }
            }
            totals
                .iter_mut()
                .zip(best)
                .for_each(|(total, best)| *total += best);
        }
        totals
    }

    /// The share of `terms`, by rarity, that the search mentions.
    fn coverage(&self, words: &[Word], terms: &[Term]) -> f32 {
        let confidence = |term: Term| {
            let readings = words.iter().flat_map(|word| &word.readings);
            readings
                .filter(|(reading, _)| *reading == term)
                .map(|(_, confidence)| *confidence)
                .fold(0.0, f32::max)
        };
        let (found, all) = terms
            .iter()
            .fold((0.0, f32::EPSILON), |(found, all), term| {
                let rarity = self.rarity(*term);
                (found + rarity * confidence(*term), all + rarity)
            });
        found / all
    }

    /// How nearly one phrase says what the search says, in both directions.
    fn best_phrase(&self, words: &[Word], document: &Document) -> f32 {
        let all: f32 = words.iter().map(|word| word.rarity).sum();
        let likeness = |phrase: &[Term]| {
            let found = |word: &Word| {
                word.readings
                    .iter()
                    .find(|(term, _)| phrase.contains(term))
                    .map_or(0.0, |r| r.1)
            };
            match words
                .iter()
                .map(|word| word.rarity * found(word))
                .sum::<f32>()
                / all
            {
                0.0 => 0.0,
                recall => recall * self.coverage(words, phrase).sqrt(),
            }
        };
        document
            .phrases
            .split(|term| *term == PHRASE_END)
            .map(likeness)
            .fold(0.0, f32::max)
    }
}
