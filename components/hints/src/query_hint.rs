//! The hint for a rejected query. The appliance names one fault at a time; the corrected call mends them all.

use crate::{
    bindings::{Attempt, Hint, Rejection, catalog},
    names, query_repair,
};

const MAX_REPAIRS: usize = 6;
const OPERATORS: &str =
    "eq ne gt ge lt le contains sw ew ieq icontains isw iew, in [..], and, or, not";

/// The property paths of one operation's rows.
struct Properties<'a> {
    paths: Vec<String>,
    /// What a row is, such as `Users`.
    subject: &'a str,
}

pub fn explain(attempt: &Attempt, operation: Option<u32>, rejection: &Rejection) -> Option<Hint> {
    let blamed_option = blamed_option(rejection)?;
    let blamed_name = rejection
        .message
        .split('\'')
        .nth(1)
        .unwrap_or_default()
        .trim_start_matches('-');
    let subject = attempt
        .path
        .iter()
        .rfind(|segment| !crate::paths::is_id(segment))
        .map_or("", String::as_str);
    let properties = Properties {
        paths: operation.map(catalog::properties).unwrap_or_default(),
        subject,
    };
    let (mut corrected, mut notes, mut is_mended) = (attempt.clone(), Vec::new(), true);

    for (option, value) in &mut corrected.query {
        let option = option.to_lowercase();
        let (rewritten, rule) = match option.as_str() {
            "filter" => (
                query_repair::operators(value),
                format!("Filters use {OPERATORS}, and single quotes."),
            ),
            "orderby" => (
                query_repair::directions(value),
                "Sort descending with a leading -, not desc.".into(),
            ),
            "fields" => (None, String::new()),
            _ => continue,
        };
        if let Some(rewritten) = rewritten {
            notes.push(rule);
            *value = rewritten;
        }
        let is_wrong = |name: &String| {
            (option == blamed_option && name.eq_ignore_ascii_case(blamed_name))
                || properties.lacks(name)
        };
        for wrong in query_repair::properties(value)
            .into_iter()
            .filter(is_wrong)
            .take(MAX_REPAIRS)
        {
            let (note, right) = properties.advise(&option, &wrong);
            notes.push(note);
            match right {
                Some(right) => *value = query_repair::rename(value, &wrong, &right),
                None => is_mended = false,
            }
        }
    }
    (!notes.is_empty()).then(|| Hint {
        text: notes.join(" "),
        corrected: is_mended.then_some(corrected),
        recipe: None,
    })
}

fn blamed_option(rejection: &Rejection) -> Option<&'static str> {
    let message = rejection.message.to_lowercase();
    match rejection.code {
        Some(70001) => Some("orderby"),
        Some(70002) => Some("fields"),
        Some(70003 | 70009) => Some("filter"),
        _ if message.contains("order by property") => Some("orderby"),
        _ if message.contains("field property") => Some("fields"),
        _ => message.contains("filter").then_some("filter"),
    }
}

impl Properties<'_> {
    fn has(&self, name: &str) -> bool {
        self.paths
            .iter()
            .any(|path| path.eq_ignore_ascii_case(name))
    }

    /// The catalog lists nothing inside an array, so it cannot judge such a name.
    fn lacks(&self, name: &str) -> bool {
        !self.paths.is_empty() && !self.has(name) && self.array_around(name).is_none()
    }

    fn array_around<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.match_indices('.')
            .map(|(at, _)| &name[..at])
            .find(|outer| self.has(&format!("{outer}.Count")))
    }

    fn is_object(&self, name: &str) -> bool {
        let mut members = self
            .paths
            .iter()
            .filter_map(|path| path.strip_prefix(name)?.strip_prefix('.'));
        members.any(|member| member != "Count")
    }

    /// What to say of a wrong name, and the name to put in its place.
    fn advise(&self, option: &str, wrong: &str) -> (String, Option<String>) {
        if let Some(array) = self.array_around(wrong).filter(|_| !self.has(wrong)) {
            let advice =
                format!("Ask for fields={array} and pick with `jq`, or list the sub-resource.");
            return (
                format!("`{wrong}` reaches into the array {array}. {advice}"),
                None,
            );
        }
        let mut ranked = names::ranked(self.subject, wrong, &self.paths);
        ranked.retain(|(_, name)| {
            *name != wrong && !(option == "fields" && name.ends_with(".Count"))
        });
        // An object cannot be compared or sorted; its members can. It is still named if it is the best match.
        let is_usable = |name: &str| option == "fields" || !self.is_object(name);
        let object = names::shortlist(ranked.first().copied())
            .pop()
            .filter(|best| !is_usable(best));
        let mut found = names::shortlist(ranked.into_iter().filter(|(_, name)| is_usable(name)));
        let right = found.first().cloned();
        if let Some(object) = object {
            found.truncate(2);
            found.push(object);
        }
        let note = match found.as_slice() {
            [] => format!(
                "`{wrong}` is no property here. Safeguard_Schema with method GET lists the real ones."
            ),
            _ => format!(
                "`{wrong}` cannot be used in {option}. Did you mean {}?",
                found.join(", ")
            ),
        };
        (note, right)
    }
}
