//! `Safeguard_Schema`: picks the operation that a path means. The catalog writes its description.

use sallyport_guest::{
    Arguments, Method,
    catalog::{self, Operation},
    http::{Rule, Verdict},
};

use crate::{
    context::{Answer, Context},
    discover, listing,
    target::{self, method_name, service_name},
};

const SUGGESTIONS: u32 = 3;

pub fn run(arguments: &Arguments, context: &Context) -> Answer {
    let (path, _) = target::parse_path(&arguments.required_text("path")?)?;
    let method = arguments
        .text("method")?
        .as_deref()
        .map(target::parse_method)
        .transpose()?;
    let service = arguments
        .text("service")?
        .as_deref()
        .map(target::parse_service)
        .transpose()?;
    let depth = arguments.integer("depth")?.unwrap_or(1).clamp(1, 3) as u32;
    catalog::status()?;

    let mut fitting = catalog::route(&path);
    fitting.retain(|operation| service.is_none_or(|service| service == operation.service));
    let Some(operation) = choose(&fitting, method) else {
        return Ok(listing::SCHEMA.reply(arguments, unavailable(&path, &fitting)));
    };
    let mut notes = alternatives(&fitting, operation, method);
    match discover::verdict(operation) {
        Verdict::Allowed => {}
        Verdict::NeedsConfirmation => notes.push("A person must confirm this call.".into()),
        Verdict::Refused(refusal) if refusal.rule == Rule::SecretRoute => notes.push(format!(
            "It returns a secret: use {}.",
            discover::credential_call(operation)
        )),
        Verdict::Refused(refusal) => {
            notes.push(format!("Safeguard_Execute would answer: {}", refusal.text))
        }
    }
    let notes = notes.join("\n");
    let budget = context
        .settings
        .max_response_chars
        .saturating_sub(notes.len() + 1);
    let described = catalog::describe(
        operation.id,
        depth,
        u32::try_from(budget).unwrap_or(u32::MAX),
    );
    Ok(listing::SCHEMA.reply(
        arguments,
        format!("{}\n{notes}", described.trim_end())
            .trim_end()
            .to_owned(),
    ))
}

/// Says that the catalog lacks an operation, and what it has instead.
pub fn unavailable(path: &[String], fitting: &[Operation]) -> String {
    let rows = |operations: &[Operation]| {
        operations
            .iter()
            .map(discover::row)
            .collect::<Vec<_>>()
            .join("\n")
    };
    let shown = target::path_text(path);
    if !fitting.is_empty() {
        return format!(
            "No schema is available for that method on {shown}. The path has:\n{}",
            rows(fitting)
        );
    }
    let nearest = catalog::search(&path.join(" "), None, None, 0, SUGGESTIONS, false).operations;
    let nearest = if nearest.is_empty() {
        String::new()
    } else {
        format!(" Nearest:\n{}", rows(&nearest))
    };
    format!("No schema is available for {shown}. Safeguard_Discover finds paths.{nearest}")
}

/// `fitting` is closest first.
fn choose(fitting: &[Operation], method: Option<Method>) -> Option<&Operation> {
    let with = |method: Method| {
        fitting
            .iter()
            .find(move |operation| operation.method == method)
    };
    let closest = fitting.first()?;
    match method {
        Some(Method::Patch) => {
            with(Method::Patch).or_else(|| with(Method::Get).and(with(Method::Put)))
        }
        Some(method) => with(method),
        None => ([Method::Post, Method::Get].into_iter().filter_map(with))
            .find(|operation| operation.template == closest.template)
            .or(Some(closest)),
    }
}

/// What else the caller may have meant.
fn alternatives(fitting: &[Operation], chosen: &Operation, asked: Option<Method>) -> Vec<String> {
    let mut notes = Vec::new();
    if asked == Some(Method::Patch) && chosen.method == Method::Put {
        notes.push("With PATCH, send only the properties to change; none is required.".to_owned());
    }
    let mut methods = Vec::new();
    for other in fitting
        .iter()
        .filter(|other| other.template == chosen.template && other.id != chosen.id)
    {
        if other.service == chosen.service {
            methods.push(method_name(other.method));
        } else if other.method == chosen.method {
            notes.push(format!(
                "Another service has this path too: pass service={}.",
                service_name(other.service)
            ));
        }
    }
    if asked.is_none() && !methods.is_empty() {
        notes.push(format!(
            "Pass `method` for this path's other operations: {}.",
            methods.join(", ")
        ));
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;
    use sallyport_guest::Service;

    fn operation((method, template): (Method, &str)) -> Operation {
        Operation {
            id: 0,
            service: Service::Core,
            method,
            template: template.into(),
            summary: String::new(),
            takes: catalog::Upload::Nothing,
            returns_list: false,
            parameters: Vec::new(),
            role: String::new(),
        }
    }

    #[test]
    fn the_method_defaults_to_what_the_closest_path_has() {
        use Method::{Delete, Get, Patch, Post, Put};
        let list = [(Get, "/v4/Users"), (Post, "/v4/Users")];
        let entity = [(Put, "/v4/Users/{id}"), (Get, "/v4/Users/{id}")];
        let shadowed = [(Delete, "/v4/Things/All"), (Get, "/v4/Things/{id}")];
        for (fitting, asked, expected) in [
            (list, None, Some(Post)),
            (list, Some(Get), Some(Get)),
            (list, Some(Patch), None),
            (entity, None, Some(Get)),
            (entity, Some(Patch), Some(Put)),
            (entity, Some(Post), None),
            (shadowed, None, Some(Delete)),
        ] {
            let chosen = choose(&fitting.map(operation), asked).map(|chosen| chosen.method);
            assert_eq!(chosen, expected, "{fitting:?} {asked:?}");
        }
    }
}
