//! The hint for a filter that compares an enum with a value that it lacks.

use crate::{
    bindings::{Attempt, Hint, catalog},
    paths,
};

const MAX_VALUES: usize = 30;

pub fn explain(attempt: &Attempt) -> Option<Hint> {
    let (_, filter) = attempt
        .query
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case("filter"))?;
    // Between quotes lie values, and before each its property.
    let parts: Vec<_> = filter.split('\'').collect();
    let mut property = "";
    let text = parts.chunks_exact(2).find_map(|pair| {
        let mut words = pair[0]
            .split([' ', '(', '[', ','])
            .filter(|word| !word.is_empty());
        property = words.nth_back(1).unwrap_or(property);
        advise(&attempt.path, property, pair[1])
    })?;
    Some(Hint {
        text,
        corrected: None,
        recipe: None,
    })
}

fn advise(path: &[String], property: &str, wrong: &str) -> Option<String> {
    let name = enum_of(path, property.rsplit('.').next()?)?;
    let mut values = catalog::enumeration(&name);
    if values.iter().any(|value| value.eq_ignore_ascii_case(wrong)) {
        return None;
    }
    // Those that hold the wrong word come first, in case the list is cut.
    values.sort_by_key(|value| !value.to_lowercase().contains(&wrong.to_lowercase()));
    let rest = match values.len() > MAX_VALUES {
        true => format!(" Safeguard_Reference topic=enum name={name} lists the rest."),
        false => String::new(),
    };
    values.truncate(MAX_VALUES);
    Some(format!(
        "'{wrong}' is no value of {property}. It takes: {}.{rest}",
        values.join(", ")
    ))
}

/// The API names an enum after its property, with the entity in front where that is not enough.
fn enum_of(path: &[String], property: &str) -> Option<String> {
    let entities = path
        .iter()
        .filter(|segment| !paths::is_id(segment))
        .map(|segment| segment.trim_end_matches('s'));
    let known = catalog::enumerations();
    let mut guesses = entities
        .chain([""])
        .map(|entity| format!("{entity}{property}"));
    guesses.find_map(|guess| {
        known
            .iter()
            .find(|name| name.eq_ignore_ascii_case(&guess))
            .cloned()
    })
}
