//! What the catalog says of a request's body. The appliance drops a property that it does not know
//! and reports success, so a write that has one is not sent.

use sallyport_guest::{
    Method,
    catalog::{Operation, Upload},
    clip,
    http::BodySchema,
};
use serde_json::Value;

use super::{
    body_check::{self, Extent, Problem, ProblemKind},
    body_type::BodyType,
    call::{Call, QUOTE_IT},
    exchange::{Exchange, Stop},
    options, read_only,
    route::Route,
};

#[derive(Default)]
pub struct Checked {
    pub problems: Vec<Problem>,
    /// For a write that replaces or edits an entity.
    pub schema: Option<BodySchema>,
}

/// Also turns a lone comment or password into the JSON string that the operation takes.
pub fn check(call: &mut Call, route: &Route) -> Result<Checked, String> {
    let operation = route.operation.as_ref().filter(|_| !call.is_read());
    let mut body_type = operation.and_then(BodyType::of);
    let takes_text = body_type.as_ref().is_some_and(BodyType::is_text);
    // A password or comment such as 123456 is valid JSON by accident.
    if let Some(body) = call
        .body
        .as_mut()
        .filter(|body| takes_text && !body.starts_with(['{', '[', '"', 'n']))
    {
        *body = Value::from(body.as_str()).to_string();
    }
    if call.body_was_quoted && !takes_text {
        return Err(format!(
            "`body` is not JSON; Safeguard_Schema shows an example. {QUOTE_IT}"
        ));
    }

    let Some(operation) = operation else {
        return Ok(Checked::default());
    };
    let body = call.parsed_body();
    let problems = match (operation.takes, &mut body_type) {
        _ if call.with_file && call.body.is_none() => Vec::new(),
        // The gate refuses the uploads that it knows. This is for those of a later appliance.
        (Upload::Binary, _) if !route.is_refused(call) => {
            return Err("Nothing was sent: this operation takes a file. A person can upload it in the web client.".into());
        }
        (Upload::Nothing, _) => {
            let names = body
                .as_object()
                .into_iter()
                .flat_map(|members| members.keys());
            names
                .map(|name| {
                    problem(
                        name,
                        format!(
                            "`{}` would be ignored: this operation takes no body.",
                            clip(name, 100)
                        ),
                    )
                })
                .collect()
        }
        // A comment may be left out. Any other missing body lacks whatever an empty one does.
        (_, Some(body_type)) if !(takes_text && body.is_null()) => {
            let extent = extent(call, operation, body_type);
            let empty = Value::Object(Default::default());
            body_check::check(
                body_type,
                if call.body.is_none() { &empty } else { &body },
                extent,
            )
        }
        _ => Vec::new(),
    };
    let Some(body_type) = &mut body_type else {
        return Ok(Checked {
            problems,
            schema: None,
        });
    };
    read_only::check_create(call, &body, body_type)?;
    Ok(Checked {
        problems,
        schema: read_only::schema(call, body_type),
    })
}

pub fn extent(call: &Call, operation: &Operation, body_type: &BodyType) -> Extent {
    // A list of references takes `{"Id":n}` for entities whose other properties are required.
    let is_by_reference = body_type.root.arrays > 0 && !operation.template.contains("/Batch");
    if call.method == Method::Patch || is_by_reference || call.with_file {
        Extent::Partial
    } else {
        Extent::Whole
    }
}

/// The error for a body with properties that the appliance would ignore.
pub fn unknown_names(
    call: &Call,
    route: &Route,
    problems: &[Problem],
    exchange: &mut Exchange,
) -> Result<Option<String>, Stop> {
    let mut unknown: Vec<_> = problems
        .iter()
        .filter(|problem| problem.kind == ProblemKind::UnknownName)
        .collect();
    let edits_blind = call.method == Method::Patch && route.operation.is_none();
    let replaces =
        matches!(call.method, Method::Put | Method::Patch) && route.methods.contains(&Method::Get);
    let mut lines = String::new();
    if edits_blind || (replaces && !unknown.is_empty()) {
        // An entity may have properties that its schema leaves out, and a body may repeat those.
        let entity = match exchange.send(&route.plain_read(call)) {
            Ok(received) => serde_json::from_str(&received.data).unwrap_or_default(),
            Err(stop) if edits_blind => return Err(stop),
            Err(_) => Value::Null,
        };
        let body = call.parsed_body();
        unknown.retain(|problem| {
            at(&entity, &problem.path).is_none_or(|own| Some(own) != at(&body, &problem.path))
        });
        if edits_blind {
            lines = near_misses("", &entity, &body);
        }
    }
    lines.push_str(&listed(unknown));
    Ok((!lines.is_empty()).then(|| {
        format!("Nothing was sent: the appliance would ignore part of the body.{lines}\nSafeguard_Schema lists the properties.")
    }))
}

pub fn listed<'a>(problems: impl IntoIterator<Item = &'a Problem>) -> String {
    problems
        .into_iter()
        .flat_map(|problem| ["\n- ", problem.text.as_str()])
        .collect()
}

/// The value at a dotted path. Names match in any case, as on the appliance.
pub fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |outer, name| {
        let (_, inner) = outer
            .as_object()?
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        Some(inner)
    })
}

fn problem(path: &str, text: String) -> Problem {
    Problem {
        path: path.to_owned(),
        text,
        kind: ProblemKind::UnknownName,
    }
}

/// Without a schema, a name counts as misspelt if the entity lacks it and has one that is nearly the same.
fn near_misses(prefix: &str, entity: &Value, patch: &Value) -> String {
    let (Some(members), Some(edits)) = (entity.as_object(), patch.as_object()) else {
        return String::new();
    };
    let known: Vec<_> = members.keys().map(String::as_str).collect();
    let lines = edits
        .iter()
        .filter_map(|(name, edit)| match at(entity, name) {
            Some(inner) => Some(near_misses(&format!("{prefix}{name}."), inner, edit)),
            None => options::nearest(name, &known)
                .map(|meant| format!("\n- `{prefix}{name}`: did you mean {meant}?")),
        });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_misspelling_is_found_without_a_schema() {
        let found = near_misses(
            "",
            &json!({"A": {"NetworkAddress": 1}}),
            &json!({"a": {"NetworkAdress": 2, "New": 3}}),
        );
        assert_eq!(found, "\n- `a.NetworkAdress`: did you mean NetworkAddress?");
    }
}
