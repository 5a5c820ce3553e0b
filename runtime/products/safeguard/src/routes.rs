//! The effects of every known operation, and the cautious guess for any other.
//!
//! The table is ours, not the appliance's: a changed or forged OpenAPI file cannot loosen it.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use sallyport_policy::{Effects, Method, Operation, Route, Segment, Target, fold};

use crate::names::is_secret_name;

/// Each API's name and root.
pub const SERVICES: [(&str, &str); 3] = [
    ("Core", "/service/core/v4"),
    ("Appliance", "/service/appliance/v4"),
    ("Notification", "/service/notification/v4"),
];

/// Last segments that make a write dangerous even where the table does not know the route.
const DANGEROUS_ENDINGS: [&str; 7] = [
    "FactoryReset",
    "Reset",
    "Reboot",
    "Shutdown",
    "Restore",
    "Install",
    "Purge",
];

const NO_RESTORE: &str = "This cannot be undone: the appliance has no Restore for it.";
const BATCH_DELETE: &str = "This deletes several things at once.";
const FORCED: &str = "This is a forced delete, which goes ahead even where the object is in use.";
const DANGEROUS: &str = "This can take the appliance down or cut it off, and may not be undone.";

/// The table's words for what a person confirms by default, each with its reason.
const CAUTIONS: [(&str, &str); 5] = [
    ("dangerous", DANGEROUS),
    (
        "audit",
        "This changes what the appliance records, or where its records go.",
    ),
    (
        "sign-in",
        "This changes a setting that can decide who signs in, and how.",
    ),
    (
        "shares",
        "This gives someone else a personal password or certificate.",
    ),
    (
        "regenerates",
        "This replaces the key. Whatever uses the present one stops working.",
    ),
];

/// The table's words that are neither an effect nor a caution.
const OTHER_WORDS: [&str; 3] = ["restorable", "list", "never"];

/// One line of `data/routes.tsv`, whose head defines its words.
#[derive(Debug)]
pub struct Row {
    pub method: Method,
    pub service: &'static str,
    pub template: &'static str,
    pub effects: Effects,
    /// How many segments the template has below `/v4`.
    length: usize,
    words: &'static str,
    /// The placeholders that take text. The others take a whole number.
    text_placeholders: &'static str,
}

impl Row {
    /// `known` has the effects of the words met so far, which most rows share.
    fn parse(
        line: &'static str,
        known: &mut BTreeMap<&'static str, Option<Effects>>,
    ) -> Option<Self> {
        let mut columns = line.split('\t');
        let method = columns.next()?.parse().ok()?;
        let (service, template, words) = (columns.next()?, columns.next()?, columns.next()?);
        let effects = (*known.entry(words).or_insert_with(|| effects_of(words)))?;
        let text_placeholders = columns.next().unwrap_or_default();
        Some(Self {
            method,
            service,
            template,
            effects,
            length: template.bytes().filter(|byte| *byte == b'/').count() - 1,
            words,
            text_placeholders,
        })
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.split(',').any(|own| own == word)
    }

    /// The template's segments below `/v4`.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &'static str> {
        self.template.trim_start_matches("/v4/").split('/')
    }

    pub fn operation(&self) -> Operation {
        let segment = |part: &'static str| match part
            .strip_prefix('{')
            .map(|name| name.trim_end_matches('}'))
        {
            None => Segment::Literal(part),
            Some("operation") => Segment::OneOf(&["Add", "Remove"]),
            Some(name) if self.text_placeholders.split(',').any(|text| text == name) => {
                Segment::Text
            }
            Some(_) => Segment::Number,
        };
        Operation {
            method: self.method,
            segments: self.segments().map(segment).collect(),
        }
    }

    /// What one request to this operation does.
    pub(crate) fn route(&self, target: &Target) -> Route {
        let mut route = Route {
            template: Some(self.template),
            effects: self.effects,
            cautions: Vec::new(),
        };
        let edits_list = self.template.ends_with("/{operation}");
        let adds = edits_list && target.path.last().eq_ignore_ascii_case("Add");
        let removes = edits_list && target.path.last().eq_ignore_ascii_case("Remove");
        if adds {
            route.effects.remove(Effects::DELETE);
        }
        for (word, reason) in CAUTIONS {
            // Taking a share away gives nobody anything.
            if self.has(word) && !(word == "shares" && removes) {
                route.caution(reason);
            }
        }
        // What a list loses, Add puts back.
        let is_restorable = self.has("restorable") || self.has("list") || edits_list;
        caution_deletes(&mut route, target, is_restorable);
        route
    }

    /// How closely a folded path fits: a bit for each literal segment, earlier ones worth more.
    fn closeness(&self, path: &[String]) -> Option<u32> {
        if path.len() != self.length {
            return None;
        }
        let mut segments = self.segments();
        let mut bits = 0;
        for given in path {
            let expected = segments.next()?;
            let is_literal = !expected.starts_with('{');
            if is_literal && !given.eq_ignore_ascii_case(expected) {
                return None;
            }
            bits = bits << 1 | u32::from(is_literal);
        }
        Some(bits)
    }
}

fn effects_of(words: &str) -> Option<Effects> {
    let mut effects = Effects::empty();
    for word in words.split(',') {
        let is_caution = CAUTIONS.iter().any(|(caution, _)| *caution == word);
        if !is_caution && !OTHER_WORDS.contains(&word) {
            effects |= Effects::from_name(&word.to_ascii_uppercase().replace('-', "_"))?;
        }
    }
    Some(effects)
}

/// For a route that the table lacks.
pub(crate) fn cautious_route(target: &Target) -> Route {
    let mut route = Route {
        effects: Effects::HOLDS_SECRET,
        ..Route::default()
    };
    if target.method == Method::Get {
        route.effects |= Effects::READ;
        return route;
    }
    let last = fold(target.path.last());
    let is_delete = target.method == Method::Delete;
    route.effects |= Effects::WRITE | Effects::SECRET_BODY;
    route.effects.set(
        Effects::DELETE,
        is_delete || last.ends_with("delete") || last == "remove",
    );
    route
        .effects
        .set(Effects::SETS_SECRET, !is_delete && is_secret_name(&last));
    if DANGEROUS_ENDINGS
        .iter()
        .any(|ending| ending.eq_ignore_ascii_case(&last))
    {
        route.caution(DANGEROUS);
    }
    caution_deletes(&mut route, target, last == "remove");
    route
}

fn caution_deletes(route: &mut Route, target: &Target, is_restorable: bool) {
    if !route.effects.contains(Effects::DELETE) {
        return;
    }
    if fold(target.path.last()).starts_with("batch") {
        route.caution(BATCH_DELETE);
    }
    let forces = |(name, value): &(String, String)| {
        option_name(name) == "forcedelete" && !value.trim().eq_ignore_ascii_case("false")
    };
    if target.query.iter().any(forces) {
        route.caution(FORCED);
    }
    if !is_restorable {
        route.caution(NO_RESTORE);
    }
}

/// The appliance's binder ignores case, and may ignore decoration such as `filter[0]`.
pub(crate) fn option_name(written: &str) -> String {
    fold(written)
        .chars()
        .filter(char::is_ascii_alphabetic)
        .collect()
}

/// Every known operation.
pub fn table() -> &'static [Row] {
    static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
        let mut known = BTreeMap::new();
        table_lines()
            .filter_map(|line| Row::parse(line, &mut known))
            .collect()
    });
    &ROWS
}

fn table_lines() -> impl Iterator<Item = &'static str> {
    include_str!("../data/routes.tsv")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The row that the appliance would pick. Naming another service does not hide its effects.
pub(crate) fn find(service: &str, method: Method, path: &[String]) -> Option<&'static Row> {
    static BY_FIRST_SEGMENT: LazyLock<HashMap<String, Vec<&Row>>> = LazyLock::new(|| {
        let mut families = HashMap::<_, Vec<_>>::new();
        for row in table() {
            let first = row.segments().next().unwrap_or_default();
            families
                .entry(first.to_ascii_lowercase())
                .or_default()
                .push(row);
        }
        families
    });
    let folded: Vec<String> = path.iter().map(|segment| fold(segment)).collect();
    let family = BY_FIRST_SEGMENT.get(folded.first()?)?;
    let fitting = family.iter().filter(|row| row.method == method);
    let ranked =
        fitting.filter_map(|row| Some((row.closeness(&folded)?, row.service == service, *row)));
    let (_, _, closest) = ranked.max_by_key(|(closeness, is_own, _)| (*closeness, *is_own))?;
    Some(closest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_is_read_and_has_one_main_effect() {
        assert_eq!(table().len(), table_lines().count());
        for row in table() {
            let main = row.effects & (Effects::READ | Effects::REQUEST | Effects::WRITE);
            assert_eq!(main.iter().count(), 1, "{}", row.template);
        }
    }

    #[test]
    fn each_row_is_found_by_its_own_path() {
        for row in table() {
            let path: Vec<_> = row
                .segments()
                .map(|part| if part.starts_with('{') { "7" } else { part }.to_owned())
                .collect();
            let found = find(row.service, row.method, &path);
            assert_eq!(
                found.map(|found| found.words),
                Some(row.words),
                "{}",
                row.template
            );
        }
    }
}
