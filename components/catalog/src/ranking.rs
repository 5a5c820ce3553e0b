//! Ranks operations for a search: word scores first, then a closer look at the leaders.

use crate::{
    bindings::{Method, Service},
    index::{Index, Operation},
    sentence::Sentence,
    terms::{Document, PHRASE_END, SearchIndex, Term},
    words,
};

const LEADERS: usize = 30;
/// Operations scoring under this share of the best are not counted as matches.
const CUTOFF: f32 = 0.35;
const SYNONYM: f32 = 0.35;
/// For the API's own name for a word of the product, as `Role` is for an entitlement.
const SAME: f32 = 1.0;
const REPAIRED: f32 = 0.9;
const COMMONNESS: f32 = 0.09;
const PATH_COVERAGE: f32 = 0.25;
const BEST_PHRASE: f32 = 0.4;
const INTENT: f32 = 0.15;

/// The same, for a search that starts with its verb.
const ORDER: f32 = 0.5;
/// For naming the path's last segment, which is what the operation is about.
const SUBJECT: f32 = 0.25;
/// For saying a segment of several words, such as `AssetGroups`, in that order.
const IN_ORDER: f32 = 0.15;
/// What is left of the score of an audit, report or deleted-items route, unless the search asks for one.
const INDIRECT: f32 = 0.9;

/// What is left of the score of a route below an entity, when its last segment adds no word of the search.
const NESTED: f32 = 0.9;

/// For a path that ends in the noun of the verb's object.
const OBJECT: f32 = 0.07;
/// The same, when that noun is all of the path.
const OBJECT_ALONE: f32 = 0.3;
/// For a path that starts with what follows the object, as `AssetGroups/{id}/Assets` for "the assets of a group".
const OWNER: f32 = 0.3;
/// What is left of the score of a route for one entity, when the object is plural.
const SINGLE: f32 = 0.88;

/// One word of the search: the terms that it may mean, each with a confidence.
struct Word {
    readings: Vec<(Term, f32)>,
    rarity: f32,
    /// How much it counts, by its place in the sentence.
    weight: f32,
    /// Where it first stands among the sentence's words.
    place: usize,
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
        let sentence = Sentence::read(text);
        let words = self.terms.read(&sentence);
        let (scores, said) = (self.terms.score(&words), self.terms.confidences(&words));
        let mut ranked: Vec<_> = ((0..scores.len()).filter(|id| scores[*id] > 0.0 && wanted(id)))
            .map(|id| {
                (
                    id,
                    scores[id] * prior(&self.operations[id], &self.terms.documents[id], &sentence),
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
        let (up_to_object, after_object) =
            words.split_at(words.partition_point(|word| word.place < sentence.object.end));
        let noun = up_to_object
            .last()
            .filter(|word| sentence.object.contains(&word.place));
        let leaders = ranked.len().min(LEADERS);
        for (id, score) in &mut ranked[..leaders] {
            let document = &self.terms.documents[*id];
            let template = &self.operations[*id].template;
            let (above, subject) = document.path.split_at(document.subject_start);
            let is_said_in_order = subject.len() > 1
                && words
                    .windows(subject.len())
                    .any(|run| run.iter().map(|word| &word.readings[0].0).eq(subject));
            let explained = recall(&words, &document.path);
            let is_named = named
                .iter()
                .any(|path| template.to_lowercase().ends_with(&path.to_lowercase()));
            *score *= 1.0
                + PATH_COVERAGE * self.terms.coverage(&said, &document.path).powi(2)
                + BEST_PHRASE * self.terms.best_phrase(&words, &said, document)
                + SUBJECT * explained * self.terms.coverage(&said, subject).powi(2)
                + IN_ORDER * explained * f32::from(u8::from(is_said_in_order))
                + if document.path.len() == 1 {
                    OBJECT_ALONE
                } else {
                    OBJECT
                } * noun.zip(subject.last()).map_or(0.0, |(noun, last)| {
                    recall(std::slice::from_ref(noun), &[*last])
                })
                + OWNER * recall(after_object, above) * self.terms.coverage(&said, above)
                + f32::from(u8::from(is_named));
            if sentence.is_object_plural
                && template.ends_with('}')
                && !template.ends_with("{operation}")
            {
                *score *= SINGLE;
            }
            let own_terms: Vec<_> = subject
                .iter()
                .copied()
                .filter(|term| !above.contains(term))
                .collect();
            if template.contains("}/") && self.terms.coverage(&said, &own_terms) == 0.0 {
                *score *= NESTED;
            }
            let is_indirect = ["/v4/AuditLog", "/v4/Reports", "/v4/Deleted"]
                .iter()
                .any(|root| template.starts_with(root));
            if is_indirect && self.terms.coverage(&said, &document.path[..1]) == 0.0 {
                *score *= INDIRECT;
            }
        }
        ranked[..leaders].sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().map(|(id, _)| id).collect()
    }
}

fn prior(operation: &Operation, document: &Document, sentence: &Sentence<'_>) -> f32 {
    let verb = if sentence.is_order { ORDER } else { INTENT };
    (1.0 + COMMONNESS * f32::from(document.commonness)) * (1.0 + verb * sentence.fit(operation))
}

/// `f32::max` is a library call in WebAssembly.
fn raise(held: &mut f32, value: f32) {
    if value > *held {
        *held = value;
    }
}

/// The share of the search, by rarity, that `terms` mention.
fn recall(words: &[Word], terms: &[Term]) -> f32 {
    let confidence = |word: &Word| {
        let reading = word.readings.iter().find(|(term, _)| terms.contains(term));
        reading.map_or(0.0, |(_, confidence)| *confidence)
    };
    let share = |word: &Word| word.weight * word.rarity;
    let found: f32 = words
        .iter()
        .map(|word| share(word) * confidence(word))
        .sum();
    found / words.iter().map(share).sum::<f32>().max(f32::EPSILON)
}

impl SearchIndex {
    fn read(&self, sentence: &Sentence<'_>) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        for (place, &(written, weight)) in sentence.words.iter().enumerate() {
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
                    &self.synonyms[self.synonyms.partition_point(|(word, ..)| *word < term)..];
                let synonyms = synonyms.iter().take_while(|(word, ..)| *word == term);
                let synonyms = synonyms.map(|(_, meaning, is_same)| {
                    (*meaning, confidence * if *is_same { SAME } else { SYNONYM })
                });
                let readings = [(term, confidence)].into_iter().chain(synonyms);
                words.push(Word {
                    readings: readings.collect(),
                    rarity: self.rarity(term),
                    weight,
                    place,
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
                let weight = word.weight * confidence * self.rarity(*term).min(word.rarity);
                for (id, strength) in &self.postings[*term as usize] {
                    raise(&mut best[*id as usize], weight * strength);
                }
            }
            totals
                .iter_mut()
                .zip(best)
                .for_each(|(total, best)| *total += best);
        }
        totals
    }

    /// For each term, how surely the search means it.
    fn confidences(&self, words: &[Word]) -> Vec<f32> {
        let mut said = vec![0.0; self.rarities.len()];
        for (term, confidence) in words.iter().flat_map(|word| &word.readings) {
            raise(&mut said[*term as usize], *confidence);
        }
        said
    }

    /// The share of `terms`, by rarity, that the search mentions. `said` is its [`Self::confidences`].
    fn coverage(&self, said: &[f32], terms: &[Term]) -> f32 {
        let (found, all) = terms
            .iter()
            .fold((0.0, f32::EPSILON), |(found, all), term| {
                let rarity = self.rarity(*term);
                (found + rarity * said[*term as usize], all + rarity)
            });
        found / all
    }

    /// How nearly one phrase says what the search says, in both directions.
    fn best_phrase(&self, words: &[Word], said: &[f32], document: &Document) -> f32 {
        let is_touched = |phrase: &&[Term]| phrase.iter().any(|term| said[*term as usize] > 0.0);
        let likeness = |phrase: &[Term]| recall(words, phrase) * self.coverage(said, phrase).sqrt();
        document
            .phrases
            .split(|term| *term == PHRASE_END)
            .filter(is_touched)
            .map(likeness)
            .fold(0.0, f32::max)
    }
}
