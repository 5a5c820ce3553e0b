//! `Safeguard_Discover`: the catalog's ranking as a short page, led by a recipe when one clearly fits.

use sallyport_guest::{
    Arguments, Method,
    catalog::{self, Operation, Parameter, Upload},
    clip, http,
};

use crate::{
    context::{Answer, Context, Settings},
    kinds,
    library::{self, Document},
    listing, target,
};

const DEFAULT_ROWS: i64 = 10;
const MAX_ROWS: i64 = 200;
const DEFAULT_BYTES: usize = 2900;
const MAX_BYTES: usize = 18 << 10;
/// Kept free for the lines around the rows.
const FRAME_BYTES: usize = 200;
const SUMMARY_BYTES: usize = 110;
const MAX_RECIPES: usize = 2;

pub fn run(arguments: &Arguments, context: &Context) -> Answer {
    let service = arguments
        .text("service")?
        .as_deref()
        .map(target::parse_service)
        .transpose()?;
    let method = arguments
        .text("method")?
        .as_deref()
        .map(target::parse_method)
        .transpose()?;
    let verbose = arguments.flag("verbose")?;
    let limit = arguments.integer("limit")?.filter(|limit| *limit != 0);
    let offset = u32::try_from(arguments.integer("offset")?.unwrap_or(0))
        .map_err(|_| "`offset` must be 0 or more.")?;
    let (search, alias) = (arguments.text("search")?, arguments.text("query")?);

    let mut text = String::new();
    if search.is_some() && alias.is_some() && search != alias {
        text.push_str("Notice: `search` and `query` differ; `search` was used.\n");
    }
    let search = search.or(alias).unwrap_or_default();
    if offset == 0 {
        text.push_str(&recipe_lead(&library::strong_matches(&search)));
    }
    let known = catalog::status().map_err(|why| format!("{why}\n{text}"))?;
    if search.is_empty() && service.is_none() && method.is_none() {
        return Ok(listing::DISCOVER.reply(arguments, usage(known)));
    }

    let take = limit.unwrap_or(DEFAULT_ROWS).clamp(1, MAX_ROWS) as u32;
    let hits = catalog::search(&search, service, method, offset, take, verbose);
    if search.to_lowercase().contains("batch")
        && !hits
            .operations
            .iter()
            .any(|hit| hit.template.contains("Batch"))
    {
        text.push_str("No batch operation is among these. Safeguard_Apply repeats any operation over many rows.\n");
    }
    if hits.total == 0 {
        text.insert_str(
            0,
            "No endpoints matched. Try other words, or drop `service` and `method`. \
            Safeguard_Reference topic=terminology maps the product's terms to the API's.\n",
        );
        return Ok(listing::DISCOVER.reply(arguments, text));
    }
    let cap = if verbose || limit.is_some() {
        MAX_BYTES
    } else {
        DEFAULT_BYTES
    };
    let budget = cap
        .min(context.settings.max_response_chars)
        .saturating_sub(text.len() + FRAME_BYTES);
    let rows = hits.operations.iter().map(|operation| {
        let details = if verbose {
            details(operation, &context.settings)
        } else {
            String::new()
        };
        format!("{}{}\n{details}", row(operation), mark(operation))
    });
    text.push_str(&page(rows, offset as usize, hits.total as usize, budget));
    Ok(listing::DISCOVER.reply(arguments, text))
}

pub fn row(operation: &Operation) -> String {
    let (method, service) = (
        target::method_name(operation.method),
        target::service_name(operation.service),
    );
    let body = if matches!(operation.takes, Upload::Nothing) {
        ""
    } else {
        "  [body]"
    };
    format!(
        "{method:<7}{service:<13}{}{body}  -- {}",
        operation.template,
        clip(&operation.summary, SUMMARY_BYTES)
    )
}

/// What the policy would say to `Safeguard_Execute`, for ids in general.
pub fn verdict(operation: &Operation) -> http::Verdict {
    let path: Vec<_> = segments(operation)
        .map(|part| if part.starts_with('{') { "0" } else { part })
        .collect();
    let request = target::core_request(operation.method, &path, &[], None);
    http::judge(
        "Safeguard_Execute",
        &http::Request {
            service: operation.service,
            ..request
        },
    )
}

/// The call that stands in for Execute on a secret route.
pub fn credential_call(operation: &Operation) -> String {
    let path: Vec<_> = segments(operation).map(str::to_owned).collect();
    let kind = kinds::kind_of(operation.method, &path).map(|kind| format!(" kind={kind}"));
    format!("Safeguard_RetrieveCredential{}", kind.unwrap_or_default())
}

fn segments(operation: &Operation) -> impl Iterator<Item = &str> {
    operation.template.split('/').skip(2)
}

fn mark(operation: &Operation) -> String {
    match verdict(operation) {
        http::Verdict::Allowed => String::new(),
        http::Verdict::NeedsConfirmation => "  [a person must confirm]".into(),
        http::Verdict::Refused(refusal) if refusal.rule == http::Rule::SecretRoute => {
            format!("  [use {}]", credential_call(operation))
        }
        http::Verdict::Refused(_) => "  [refused by policy]".into(),
    }
}

fn usage(known: u32) -> String {
    format!(
        "The appliance has {known} endpoints. Give `search` (keywords or a question), `service` (Core, Appliance or \
         Notification) or `method`. Examples:\n\
         {{\"search\":\"unlock a user\"}}\n\
         {{\"search\":\"why did a password change fail\",\"verbose\":true}}\n\
         {{\"service\":\"Appliance\",\"method\":\"GET\",\"limit\":50}}\n\
         Safeguard_Reference topic=workflows lists the recipes."
    )
}

fn recipe_lead(recipes: &[&Document]) -> String {
    let Some((best, others)) = recipes.split_first() else {
        return String::new();
    };
    let mut lead = format!(
        "Strong recipe match: {0} -- {1}\n  Safeguard_Reference {{\"topic\":\"workflows\",\"id\":\"{0}\"}}\n",
        best.id,
        best.description()
    );
    lead.extend(
        best.header("tools")
            .map(|tools| format!("  Tools: {tools}\n")),
    );
    lead.extend(best.header("tags").map(|tags| format!("  Tags: {tags}\n")));
    lead.extend(
        others
            .iter()
            .take(MAX_RECIPES)
            .map(|other| format!("Related recipe: {}\n", other.id)),
    );
    lead + "\n"
}

/// As many rows as fit, at least one, and the offset of the first that is not shown.
fn page(rows: impl Iterator<Item = String>, offset: usize, total: usize, budget: usize) -> String {
    let (mut shown, mut end) = (String::new(), offset);
    for row in rows {
        if end > offset && shown.len() + row.len() > budget {
            break;
        }
        shown.push_str(&row);
        end += 1;
    }
    if end == offset {
        return format!("Only {total} endpoints match; lower `offset`.");
    }
    let more =
        (end < total).then(|| format!("More: repeat with offset={end}, or a larger limit. "));
    format!(
        "Endpoints {} to {end} of {total}:\n{shown}{}Safeguard_Schema gives bodies and fields.",
        offset + 1,
        more.unwrap_or_default()
    )
}

fn details(operation: &Operation, settings: &Settings) -> String {
    let (mut preferred, mut other, mut in_path, mut defaults) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for parameter in &operation.parameters {
        let Parameter { name, kind, .. } = parameter;
        if parameter.in_path {
            in_path.push(format!("{name} ({kind})"));
        } else if parameter.preferred {
            preferred.push(format!("{name} ({kind}) [preferred]"));
        } else {
            other.push(format!(
                "{name}{}",
                if parameter.required { "*" } else { "" }
            ));
        }
        match name.as_str() {
            "limit" if operation.method == Method::Get && settings.auto_inject_limit => {
                defaults.push(format!("limit={}", settings.default_limit));
            }
            "startDate" => {
                defaults.push("the last day only, unless startDate is sent".to_owned());
            }
            _ => {}
        }
    }
    [
        ("Preferred params", preferred),
        ("Other params", other),
        ("Path params", in_path),
        ("Defaults", defaults),
    ]
    .into_iter()
    .filter(|(_, items)| !items.is_empty())
    .fold(String::new(), |text, (label, items)| {
        format!("{text}    {label}: {}\n", items.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_offset_is_the_first_row_left_out() {
        for (offset, total, budget, expected) in [
            (
                0,
                3,
                100,
                "Endpoints 1 to 3 of 3:\nrow\nrow\nrow\nSafeguard_Schema",
            ),
            (
                10,
                40,
                9,
                "Endpoints 11 to 12 of 40:\nrow\nrow\nMore: repeat with offset=12,",
            ),
            (
                0,
                3,
                0,
                "Endpoints 1 to 1 of 3:\nrow\nMore: repeat with offset=1,",
            ),
        ] {
            let text = page(
                std::iter::repeat_n("row\n".to_owned(), 3),
                offset,
                total,
                budget,
            );
            assert!(text.starts_with(expected), "{text}");
        }
        assert!(page(std::iter::empty(), 50, 3, 100).contains("lower `offset`"));
    }
}
