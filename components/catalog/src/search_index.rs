//! Builds the inverted index: BM25F over each operation's path, summary, schema and vocabulary.
//!
//! An operation that the vocabulary does not know still has the other three, and its family's words.

use foldhash::HashMap;

use crate::{
    index::{Index, Kind, Operation, Property, method_name},
    terms::{Document, PHRASE_END, SearchIndex, Term},
    words,
};

const VOCABULARY: [&str; 7] = [
    include_str!("../vocabulary/access.txt"),
    include_str!("../vocabulary/appliance.txt"),
    include_str!("../vocabulary/assets.txt"),
    include_str!("../vocabulary/audit.txt"),
    include_str!("../vocabulary/partitions.txt"),
    include_str!("../vocabulary/people.txt"),
    include_str!("../vocabulary/system.txt"),
];
const SATURATION: f32 = 1.6;
/// The commonness of an operation that the vocabulary does not rate, on its scale of 0 to 3.
const UNRATED: u8 = 2;

/// A source of words: how much an occurrence counts, the usual length, and how far length dilutes it.
struct Field(f32, f32, f32);

const PATH: Field = Field(2.0, 4.0, 0.6);
const SUMMARY: Field = Field(1.0, 6.0, 0.5);
const PHRASES: Field = Field(1.0, 30.0, 0.35);
const FAMILY: Field = Field(0.6, 12.0, 0.2);
const OUTER_FAMILY: Field = Field(0.2, 12.0, 0.2);
const PROPERTIES: Field = Field(0.12, 30.0, 0.5);

#[derive(Default)]
struct Builder<'a> {
    words: HashMap<&'a str, Option<Term>>,
    stems: HashMap<String, Term>,
    /// The terms of a schema's property names, by its id. Many operations share one schema.
    properties: HashMap<u32, Vec<Term>>,
    postings: Vec<Vec<(u32, f32)>>,
}

impl SearchIndex {
    pub fn build(index: &Index) -> Self {
        let mut builder = Builder::default();
        let mut families = HashMap::default();
        let mut entries = HashMap::default();
        for line in VOCABULARY
            .iter()
            .flat_map(|file| file.lines())
            .filter(|line| !line.starts_with('#'))
        {
            let Some((subject, text)) = line.split_once('|') else {
                continue;
            };
            match subject.trim().split_once(' ') {
                Some(("family", prefix)) => drop(families.insert(prefix, builder.terms(text))),
                Some(operation) => {
                    entries.extend(text.split_once('|').map(|entry| (operation, entry)))
                }
                None => {}
            }
        }
        let documents = (index.operations.iter().zip(0..))
            .map(|(operation, id)| {
                let entry =
                    entries.get(&(method_name(operation.method), operation.template.as_str()));
                builder.document(index, operation, id, entry.copied(), &families)
            })
            .collect();
        let synonyms = builder.synonyms();
        let mut stems: Vec<_> = builder.stems.into_iter().collect();
        stems.sort_unstable();
        let spelt = builder
            .words
            .into_iter()
            .filter_map(|(word, term)| Some((word.to_lowercase(), term?)));
        let mut spellings: Vec<_> = spelt.collect();
        spellings.sort_unstable();
        spellings.dedup();
        let rarity = |postings: &Vec<_>| {
            (1.0 + index.operations.len() as f32 / (postings.len() as f32 + 2.0)).ln()
        };
        Self {
            stems,
            spellings,
            rarities: builder.postings.iter().map(rarity).collect(),
            postings: builder.postings,
            documents,
            synonyms,
        }
    }
}

impl<'a> Builder<'a> {
    fn document(
        &mut self,
        index: &'a Index,
        operation: &'a Operation,
        id: u32,
        entry: Option<(&str, &'a str)>,
        families: &HashMap<&str, Vec<Term>>,
    ) -> Document {
        let literals = operation
            .segments()
            .filter(|segment| !segment.starts_with('{'));
        let (mut path, mut subject_start) = (Vec::new(), 0);
        for segment in literals {
            subject_start = path.len();
            path.extend(self.terms(segment));
        }
        self.post(id, &path, &PATH);

        let mut phrases = self.terms(&operation.summary);
        self.post(id, &phrases, &SUMMARY);
        phrases.push(PHRASE_END);
        let summary_length = phrases.len();
        for phrase in entry.iter().flat_map(|(_, text)| text.split(';')) {
            phrases.extend(self.terms(phrase));
            phrases.push(PHRASE_END);
        }
        self.post(id, &phrases[summary_length..], &PHRASES);

        let template = operation.template.as_str();
        let prefixes = [template]
            .into_iter()
            .chain(template.rmatch_indices('/').map(|(at, _)| &template[..at]));
        for (distance, family) in prefixes
            .filter_map(|prefix| families.get(prefix))
            .enumerate()
        {
            self.post(
                id,
                family,
                if distance == 0 {
                    &FAMILY
                } else {
                    &OUTER_FAMILY
                },
            );
        }

        let kind = operation.body.as_ref().or(operation.reply.as_ref());
        if let Some(schema) = kind.and_then(Kind::schema_id) {
            let known = self.properties.remove(&schema);
            let properties = known.unwrap_or_else(|| self.property_terms(index.fields(kind)));
            self.post(id, &properties, &PROPERTIES);
            self.properties.insert(schema, properties);
        }

        let commonness = entry
            .and_then(|(rating, _)| rating.trim().parse().ok())
            .unwrap_or(UNRATED);
        Document {
            path,
            subject_start,
            phrases,
            commonness,
        }
    }

    fn property_terms(&mut self, fields: &'a [Property]) -> Vec<Term> {
        let mut terms: Vec<_> = fields
            .iter()
            .flat_map(|field| self.terms(&field.name))
            .collect();
        terms.sort_unstable();
        terms.dedup();
        terms
    }

    fn post(&mut self, id: u32, terms: &[Term], Field(weight, usual_length, dilution): &Field) {
        let share = weight / (1.0 - dilution + dilution * terms.len() as f32 / usual_length);
        for term in terms.iter().filter(|term| **term != PHRASE_END) {
            let postings = &mut self.postings[*term as usize];
            let so_far = postings
                .pop_if(|(last, _)| *last == id)
                .map_or(0.0, |(_, held)| SATURATION * held / (1.0 - held));
            postings.push((id, (so_far + share) / (so_far + share + SATURATION)));
        }
    }

    fn synonyms(&mut self) -> Vec<(Term, Term, bool)> {
        let lines = include_str!("../vocabulary/synonyms.txt")
            .lines()
            .filter(|line| !line.starts_with('#'));
        let mut pairs = Vec::new();
        for line in lines {
            let Some((word, meanings)) = line.split_once([':', '=']) else {
                continue;
            };
            let is_same = line.contains('=');
            if let [word] = self.terms(word)[..] {
                pairs.extend(
                    self.terms(meanings)
                        .into_iter()
                        .filter(|meaning| *meaning != word)
                        .map(|meaning| (word, meaning, is_same)),
                );
            }
        }
        pairs.sort_unstable_by_key(|(word, meaning, is_same)| (*word, *meaning, !is_same));
        pairs.dedup_by_key(|(word, meaning, _)| (*word, *meaning));
        pairs
    }

    fn terms(&mut self, text: &'a str) -> Vec<Term> {
        let term = |word: &'a str| {
            *self.words.entry(word).or_insert_with(|| {
                Some(*self.stems.entry(words::stem(word)?).or_insert_with(|| {
                    self.postings.push(Vec::new());
                    self.postings.len() as Term - 1
                }))
            })
        };
        words::split(text).filter_map(term).collect()
    }
}
