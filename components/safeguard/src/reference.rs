//! `Safeguard_Reference`: the part of a text, the recipe, or the enum values that a caller asks for.

use sallyport_guest::{Arguments, Method, catalog, clip, hints};

use crate::{
    context::{Answer, Context},
    library::{self, Document},
    listing, schema, target,
};

const DEFAULT_ENUM_VALUES: i64 = 50;
const CUT: &str = "\nCut at the size cap; narrow it with `search`, `pattern` or `limit`.";
const TOPICS: &str = "Pass one of these as `topic`:
- workflows: step-by-step recipes. `id` gives one; `search` filters the list.
- query-syntax: filter, fields, orderby, paging, counting and jq. `path` lists an endpoint's fields.
- enum: enum names. `name` gives the values of one, narrowed by `pattern` and `limit`.
- terminology: the product's words and the API's.
- overview: services, endpoint families and how objects relate.
- common-patterns: lookups, edits, batches, errors, access requests and credential kinds.
A text returns its headings; `search` returns the matching sections, and search=* all of it.";

pub fn run(arguments: &Arguments, context: &Context) -> Answer {
    let search = arguments.text("search")?;
    let search = search.as_deref();
    let implied = [
        ("id", "workflows"),
        ("name", "enum"),
        ("path", "query-syntax"),
    ]
    .into_iter()
    .find_map(|(argument, topic)| arguments.value(argument).map(|_| topic.to_owned()));
    let topic = arguments.text("topic")?.or(implied).unwrap_or_default();
    let text = match topic.to_lowercase().trim_start_matches("safeguard://") {
        "workflows" | "workflow" | "recipes" => match arguments.text("id")? {
            Some(id) => library::document(&id).map_or_else(|| no_such_recipe(&id), str::to_owned),
            None => recipe_table(search),
        },
        "enum" | "enums" => enumeration(arguments)?,
        "query-syntax" | "query" | "filter" => match arguments.text("path")? {
            Some(path) => format!("{}\n\n{}", fields(&path)?, guide("query-syntax", search)),
            None => guide("query-syntax", search),
        },
        "terminology" | "terms" => guide("terminology", search),
        "overview" | "api-overview" => guide("api-overview", search),
        "common-patterns" | "patterns" => guide("common-patterns", search),
        other => library::document(other).unwrap_or(TOPICS).to_owned(),
    };
    let cap = context.settings.max_response_chars;
    let text = if text.len() > cap {
        clip(&text, cap.saturating_sub(CUT.len())) + CUT
    } else {
        text
    };
    Ok(listing::REFERENCE.reply(arguments, text))
}

fn guide(id: &str, search: Option<&str>) -> String {
    let Some(guide) = library::GUIDES.iter().find(|guide| guide.id == id) else {
        return TOPICS.into();
    };
    let mut text = format!("# {}", guide.title());
    if let Some(search) = search {
        if search == "*" {
            return guide.text.into();
        }
        let named = guide
            .sections()
            .find(|(heading, _)| heading.eq_ignore_ascii_case(search));
        let found: Vec<_> = match named {
            Some(section) => vec![section],
            None => guide
                .sections()
                .filter(|(_, section)| mentions(section, search))
                .collect(),
        };
        if !found.is_empty() {
            text.extend(
                found
                    .into_iter()
                    .flat_map(|(_, section)| ["\n\n## ", section]),
            );
            return text;
        }
        text.push_str("\nNo section has all those words.");
    }
    text.push_str("\nPass a heading or other words as `search`, or * for the whole text.");
    text.extend(guide.sections().flat_map(|(heading, _)| ["\n## ", heading]));
    text
}

fn mentions(text: &str, search: &str) -> bool {
    let text = text.to_lowercase();
    search
        .to_lowercase()
        .split(|letter: char| letter.is_whitespace() || ",;/-_".contains(letter))
        .all(|word| text.contains(word))
}

fn recipe_table(search: Option<&str>) -> String {
    let search = search.filter(|search| *search != "*").unwrap_or_default();
    let mut found = library::strong_matches(search);
    for recipe in library::RECIPES {
        if !found.iter().any(|listed| listed.id == recipe.id)
            && mentions(&[recipe.id, recipe.text].join(" "), search)
        {
            found.push(recipe);
        }
    }
    let mut text = String::new();
    if found.is_empty() {
        text.push_str("No recipe has all those words; these are all of them. ");
        found.extend(library::RECIPES);
    }
    text.push_str("Pass an `id` for the steps.\n| id | name | description |\n|---|---|---|");
    let row = |recipe: &Document| {
        format!(
            "\n| {} | {} | {} |",
            recipe.id,
            recipe.title(),
            recipe.description()
        )
    };
    text.extend(found.into_iter().map(row));
    text
}

fn no_such_recipe(id: &str) -> String {
    format!("No recipe has that id. {}", recipe_table(Some(id)))
}

fn enumeration(arguments: &Arguments) -> Result<String, String> {
    let pattern = arguments
        .text("pattern")?
        .or(arguments.text("search")?)
        .unwrap_or_default();
    let limit = usize::try_from(
        arguments
            .integer("limit")?
            .filter(|limit| *limit != 0)
            .unwrap_or(DEFAULT_ENUM_VALUES)
            .max(1),
    )
    .unwrap_or(usize::MAX);
    catalog::status()?;
    let names = catalog::enumerations();
    let Some(asked) = arguments.text("name")? else {
        return Ok(selection(
            "Enums (pass one as `name`)",
            &names,
            &pattern,
            usize::MAX,
        ));
    };
    Ok(
        match names.iter().find(|name| name.eq_ignore_ascii_case(&asked)) {
            Some(name) => selection(name, &catalog::enumeration(name), &pattern, limit),
            None => match hints::similar(&asked, &names).as_slice() {
                [] => "No enum has that name. Leave `name` out to list them.".into(),
                similar => format!(
                    "No enum has that name. Did you mean {}?",
                    similar.join(" or ")
                ),
            },
        },
    )
}

fn selection(label: &str, values: &[String], pattern: &str, limit: usize) -> String {
    let pattern = pattern.trim_matches('*').to_lowercase();
    let mut matching: Vec<_> = values
        .iter()
        .map(String::as_str)
        .filter(|value| value.to_lowercase().contains(&pattern))
        .collect();
    let narrowed = if pattern.is_empty() {
        String::new()
    } else {
        format!(", {} matching", matching.len())
    };
    let more = matching.len().saturating_sub(limit);
    matching.truncate(limit);
    let mut text = format!(
        "{label}: {} in total{narrowed}.\n{}",
        values.len(),
        matching.join(", ")
    );
    text.extend(
        (more > 0).then(|| format!("\n{more} more: raise `limit` or narrow with `pattern`.")),
    );
    text
}

/// The properties that an endpoint's `fields`, `filter` and `orderby` can name.
fn fields(path: &str) -> Result<String, String> {
    let path = match target::parse_path(path) {
        Ok((path, _)) => path,
        Err(correction) => return Ok(correction),
    };
    catalog::status()?;
    let fitting = catalog::route(&path);
    let Some(operation) = fitting
        .iter()
        .find(|operation| operation.method == Method::Get)
    else {
        return Ok(schema::unavailable(&path, &fitting));
    };
    let (nested, top): (Vec<_>, Vec<_>) = catalog::properties(operation.id)
        .into_iter()
        .partition(|name| name.contains('.'));
    if top.is_empty() {
        return Ok(format!(
            "The reply of GET {} has no named fields.",
            operation.template
        ));
    }
    let mut text = format!("Fields of GET {}: {}", operation.template, top.join(", "));
    text.extend((!nested.is_empty()).then(|| format!("\nNested: {}", nested.join(", "))));
    if operation.template.contains("/AuditLog/") && top.iter().any(|name| name == "LogTime") {
        text.push_str(
            "\nAudit logs cover the last day unless you send startDate. Sort with orderby=-LogTime. \
             The actor is UserProperties.UserName.",
        );
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_gives_its_headings_until_a_search_picks_sections() {
        for (search, has, lacks) in [
            (None, "## Counting", "meta.count"),
            (Some("zebra"), "## Counting", "meta.count"),
            (Some("counting"), "meta.count", "## Filter operators"),
            (Some("icontains, iew"), "## Filter operators", "## Counting"),
            (Some("*"), "meta.count", "Pass a heading"),
        ] {
            let text = guide("query-syntax", search);
            assert!(
                text.contains(has) && !text.contains(lacks),
                "{search:?}: {text}"
            );
        }
    }

    #[test]
    fn a_recipe_search_lists_the_strong_match_first() {
        let table = recipe_table(Some("break glass"));
        assert!(
            table
                .lines()
                .nth(3)
                .unwrap()
                .starts_with("| emergency-access |"),
            "{table}"
        );
        assert_eq!(
            recipe_table(None).lines().count(),
            3 + library::RECIPES.len()
        );
    }

    #[test]
    fn a_cut_enum_says_how_many_values_are_left() {
        let values = ["UserCreated", "UserDeleted", "AssetCreated"].map(String::from);
        assert_eq!(
            selection("EventName", &values, "CREATED", 1),
            "EventName: 3 in total, 2 matching.\nUserCreated\n1 more: raise `limit` or narrow with `pattern`."
        );
    }
}
