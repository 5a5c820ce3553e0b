//! Picks the hint for a rejected call: the most specific cause that fits.

use crate::{
    bindings::{Attempt, Hint, Method, Rejection, catalog},
    enum_hint, paths, query_hint,
};

/// The status of a query that the policy refused.
const NOT_SENT: u16 = 0;
const INVALID_INPUT: u32 = 70000;
const INVALID_VALUE: u32 = 70010;

pub fn explain(attempt: &Attempt, operation: Option<u32>, rejection: &Rejection) -> Option<Hint> {
    let specific = match rejection.status {
        404 | 405 if operation.is_none() => wrong_method(attempt).or_else(|| wrong_path(attempt)),
        NOT_SENT => query_hint::explain(attempt, operation, rejection),
        405 => wrong_method(attempt),
        400 if rejection.code == Some(INVALID_VALUE) => enum_hint::explain(attempt),
        400 | 404 => query_hint::explain(attempt, operation, rejection)
            .or_else(|| word_as_id(attempt, operation)),
        _ => None,
    };
    specific
        .or_else(|| known_code(rejection))
        .or_else(|| by_status(attempt, operation, rejection))
}

fn hint(text: impl Into<String>) -> Hint {
    Hint {
        text: text.into(),
        corrected: None,
        recipe: None,
    }
}

fn method_name(method: Method) -> String {
    format!("{method:?}")
        .trim_start_matches("Method::")
        .to_uppercase()
}

fn wrong_method(attempt: &Attempt) -> Option<Hint> {
    let operations = catalog::route(&attempt.path);
    let template = &operations.first()?.template;
    let methods: Vec<_> = operations
        .iter()
        .filter(|op| op.template == *template)
        .map(|op| op.method)
        .collect();
    let names: Vec<_> = methods.iter().map(|method| method_name(*method)).collect();
    let mut text = format!("{template} supports {}.", names.join(", "));
    let is_edit = matches!(attempt.method, Method::Put | Method::Patch | Method::Delete);
    if is_edit
        && operations
            .iter()
            .any(|op| op.template == *template && op.method == Method::Get && op.returns_list)
    {
        text.push_str(" To change or delete one item of a list, add its id to the path.");
    }
    let corrected = match methods[..] {
        // A read does not do what a write was meant to.
        [Method::Get] if is_edit => None,
        [method] if method != Method::Delete => Some(Attempt {
            method,
            ..attempt.clone()
        }),
        _ => None,
    };
    Some(Hint {
        corrected,
        ..hint(text)
    })
}

fn wrong_path(attempt: &Attempt) -> Option<Hint> {
    let nearest = paths::nearest(&attempt.path, &catalog::templates(attempt.method));
    let Some(best) = nearest.first() else {
        let found = catalog::search(
            &attempt.path.join(" "),
            None,
            Some(attempt.method),
            0,
            3,
            false,
        )
        .operations;
        let found: Vec<_> = found
            .into_iter()
            .map(|operation| operation.template)
            .collect();
        let related = if found.is_empty() {
            String::new()
        } else {
            format!(" Related: {}.", found.join(", "))
        };
        return Some(hint(format!(
            "This path is not in the catalog.{related} Search with Safeguard_Discover."
        )));
    };
    let shown: Vec<_> = nearest
        .iter()
        .map(|path| format!("/v4/{}", path.join("/")))
        .collect();
    // A call with a placeholder in it cannot be made as it stands.
    let is_whole = !best.iter().any(|segment| segment.starts_with('{'));
    let corrected = is_whole.then(|| Attempt {
        path: best.clone(),
        ..attempt.clone()
    });
    Some(Hint {
        corrected,
        ..hint(format!(
            "This path is not in the catalog. Did you mean {}?",
            shown.join(", ")
        ))
    })
}

/// `/Users/alice` fits `/Users/{id}`, but is a name or a misspelt route.
fn word_as_id(attempt: &Attempt, operation: Option<u32>) -> Option<Hint> {
    let operation = catalog::route(&attempt.path)
        .into_iter()
        .find(|found| Some(found.id) == operation)?;
    let (_, word) = operation
        .template
        .split('/')
        .skip(2)
        .zip(&attempt.path)
        .find(|(expected, given)| {
            let is_number = |p: &catalog::Parameter| {
                p.kind == "integer" && *expected == format!("{{{}}}", p.name)
            };
            operation.parameters.iter().any(is_number) && given.parse::<i64>().is_err()
        })?;
    let mut templates = catalog::templates(attempt.method);
    templates.retain(|template| *template != operation.template);
    let near = paths::nearest(&attempt.path, &templates)
        .into_iter()
        .find(|path| path.len() == attempt.path.len());
    let text = format!(
        "`{word}` stands where {} takes a numeric id. To find an id, list with filter=Name eq '{word}'.",
        operation.template
    );
    Some(Hint {
        corrected: near.map(|path| Attempt {
            path,
            ..attempt.clone()
        }),
        ..hint(text)
    })
}

fn known_code(rejection: &Rejection) -> Option<Hint> {
    let message = &rejection.message;
    let blocker = message
        .split_once("referenced by AccessRequest")
        .and_then(|(_, rest)| rest.split_whitespace().next());
    let code = if message.contains("not authorized to use this request type") {
        90408
    } else {
        rejection.code?
    };
    let (text, recipe) = match (code, blocker) {
        (50104, Some(id)) => {
            let text = format!(
                "An open access request blocks this. Call Safeguard_CloseAccessRequest with requestId \"{id}\", \
                 then try again. For many objects use BatchDelete."
            );
            return Some(Hint {
                recipe: Some("bulk-asset-operations".into()),
                ..hint(text)
            });
        }
        (90408, _) => (
            "Usually the right account on the wrong asset. Take both ids from one row of \
             GET /v4/Me/RequestEntitlements, or let Safeguard_OpenAccessRequest do so.",
            Some("password-access-request"),
        ),
        (90001, _) => (
            "A request for this account overlaps. Find it with GET /v4/AccessRequests, and use or close it.",
            Some("password-access-request"),
        ),
        (90114, _) => (
            "Nothing is checked out yet. Safeguard_CloseAccessRequest picks the right action.",
            None,
        ),
        (60417 | 60418, _) => (
            "This node is a replica or not online, so it takes no changes. GET /v4/Status/Availability names the primary.",
            Some("cluster-operations"),
        ),
        (60350..=60353 | 60382 | 60383, _) => (
            "The schedule lacks a property that its type needs.",
            Some("partition-schedule-update"),
        ),
        (60102, _) => (
            "The Id in the body must equal the one in the path. PATCH takes care of that.",
            None,
        ),
        (60202, _) => (
            "A directory service account goes by id, not by name. Set ConnectionProperties.ServiceAccountId, and leave its name and domain out. \
 Find it with GET /v4/AssetAccounts?filter=Name ieq 'NAME' and DomainName ieq 'DOMAIN'&fields=Id,Name,DomainName.",
            None,
        ),
        (INVALID_VALUE, _) => (
            "A value in the filter does not fit its property. Safeguard_Schema with method GET gives each type, and Safeguard_Reference topic=enum an enum's values.",
            None,
        ),
        (60247, _) => (
            "Let the appliance choose the password: POST .../ChangePassword.",
            Some("set-initial-account-password"),
        ),
        (60264, _) => (
            "startDate must lie before endDate, both like 2026-01-31T00:00:00Z.",
            None,
        ),
        (70019, _) => (
            "This property cannot be sorted by the appliance. Sort with `jq` instead.",
            None,
        ),
        _ => return None,
    };
    Some(Hint {
        recipe: recipe.map(str::to_owned),
        ..hint(text)
    })
}

fn by_status(attempt: &Attempt, operation: Option<u32>, rejection: &Rejection) -> Option<Hint> {
    let role = || {
        catalog::route(&attempt.path)
            .into_iter()
            .find(|found| Some(found.id) == operation)
            .map(|op| op.role)
    };
    let advice = match rejection.status {
        400 if rejection.names_fields => "Correct the fields listed above.".into(),
        400 | 422 => "Check names, types and required properties with Safeguard_Schema.".into(),
        401 => "The sign-in is no longer valid. Call Safeguard_Connect; over HTTP, renew the client's sign-in.".into(),
        403 => format!("{} GET /v4/Me?fields=AdminRoles shows this user's roles.", role().unwrap_or_default()),
        404 if !attempt.path.iter().any(|segment| paths::is_id(segment)) => "The catalog has this path, but the appliance does not serve it. It may need another version, licence or node.".into(),
 404 => "The path is right, so check the id: list the collection with a filter on Name.".into(),
        409 => "Something changed meanwhile. Read the entity again, then retry.".into(),
        429 => "The appliance is busy. Wait before trying again.".into(),
        503 => "The appliance may be in maintenance. GET /v4/Status answers even then.".into(),
        _ => String::new(),
    };
    // The spec gives the code for any invalid input many texts, each about another field.
    let code = rejection
        .code
        .filter(|code| *code != INVALID_INPUT && !rejection.names_fields);
    let documented = code.and_then(|code| catalog::error_text(operation, code));
    let documented = documented.filter(|text| !rejection.message.contains(text.as_str()));
    let text = documented.map_or(String::new(), |text| format!("This code means: {text} "))
        + advice.trim();
    (!text.is_empty()).then(|| hint(text))
}
