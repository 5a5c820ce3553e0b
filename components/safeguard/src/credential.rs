//! `Safeguard_RetrieveCredential`. It asks for a secret and says where it goes, but only ever holds a handle.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, Utc};
use serde_json::{Map, Value, json};

use crate::kinds::{KINDS, Kind, SESSION, kind_names, placeholder};
use sallyport_guest::{Arguments, Block, Method, Outcome, SecretBlock, http, log, whole_number};

use crate::{
    access_request, age,
    context::{Answer, Context},
    failure, listing, target,
};

const REQUEST_ID: &str = "accessRequestId";
/// The arguments that only some kinds take.
const SELECTORS: [&str; 8] = [
    REQUEST_ID,
    "accountId",
    "apiKeyId",
    "id",
    "itemId",
    "startDate",
    "endDate",
    "keyFormat",
];
const MAX_WAIT_SECONDS: u32 = 240;
const KEY_FORMATS: [&str; 3] = ["OpenSsh", "Ssh2", "Putty"];

struct Plan {
    kind: &'static Kind,
    request: http::Request,
    /// The ids and options as they are sent.
    subject: Value,
}

pub fn retrieve(arguments: &Arguments, context: &Context) -> Answer {
    let Plan {
        kind,
        request,
        subject,
    } = plan(arguments, context.now_ms)?;
    if kind.method == Method::Post {
        listing::RETRIEVE.refuse_unknown(arguments)?;
    }
    let seconds = arguments.integer("waitSeconds")?.unwrap_or(0);
    let seconds = u32::try_from(seconds)
        .ok()
        .filter(|seconds| *seconds <= MAX_WAIT_SECONDS);
    let seconds =
        seconds.ok_or_else(|| format!("`waitSeconds` must be from 0 to {MAX_WAIT_SECONDS}."))?;
    if let (1.., Some(id)) = (seconds, subject[REQUEST_ID].as_str()) {
        access_request::await_approval(id, seconds);
    }
    let heading = format!("Credential {} {subject}", kind.name).replace(" {}", "");
    let (status, notices, delivery) = match failure::send(&request)?.body {
        http::Body::Secret(handle) => {
            log::write(
                log::Level::Info,
                &format!("retrieved {} {subject}", kind.name),
            );
            let notices = [
                "The next block is for the person, but this client may have shown it to you too.",
                "Do not repeat, summarise or store it, or pass it to another tool.",
            ];
            (
                "retrieved",
                notices,
                Block::Secret(SecretBlock { handle, heading }),
            )
        }
        http::Body::Link(url) => {
            let notices = [
                "Nothing was fetched yet. Give the person the link in the next block.",
                "They sign in there and see the credential; you cannot.",
            ];
            let web_client = http::signed_in()
                .map(|sign_in| format!(" at https://{}", sign_in.host))
                .unwrap_or_default();
            let text = format!(
                "{heading}\nIf the link below does not open, use the appliance's web client{web_client}.\n\
                 Open this link and sign in to see it: {url}"
            );
            ("link", notices, Block::Text(text))
        }
        http::Body::Empty => {
            return Err(format!(
                "{heading}: the appliance returned no value. None may be stored."
            ));
        }
        http::Body::Withheld(what) | http::Body::Unexpected(what) => {
            return Err(failure::not_json(&what));
        }
        http::Body::Json(_) | http::Body::Text(_) => {
            return Err(failure::not_json("something that is no credential"));
        }
    };
    let ignored = listing::RETRIEVE
        .ignored(arguments)
        .map(|notice| notice.message);
    let notices: Vec<_> = notices
        .into_iter()
        .chain(kind.advice)
        .chain(ignored.as_deref())
        .collect();
    let mut summary = json!({"kind": kind.name, "status": status});
    if matches!(delivery, Block::Secret(_)) {
        let now = i64::try_from(context.now_ms)
            .ok()
            .and_then(DateTime::from_timestamp_millis);
        summary["retrievedAt"] = json!(now.map(timestamp));
        summary["delivery"] =
            json!({"block2_audience": "user", "audience_honored_by_host": "unknown"});
    }
    summary["subject"] = subject;
    summary["notices"] = notices.into();
    Ok(Outcome {
        blocks: vec![Block::ForAssistant(summary.to_string()), delivery],
        structured: None,
        is_error: false,
    })
}

/// The call that does what `Safeguard_Execute` was asked to do on a secret route.
pub fn next_call(method: Method, path: &[String], query: &[(String, String)]) -> Option<Value> {
    let kind = KINDS.iter().find(|kind| kind.fits(method, path))?;
    let mut arguments = json!({"kind": kind.name});
    for (part, given) in kind.template.split('/').zip(path) {
        if let Some(name) = placeholder(part) {
            let number = given.parse::<i64>().ok().filter(|_| name != REQUEST_ID);
            arguments[name] = number.map_or_else(|| json!(given), Value::from);
        }
    }
    for (name, value) in query {
        if let Some(option) = kind
            .options
            .iter()
            .find(|option| option.eq_ignore_ascii_case(name))
        {
            arguments[*option] = json!(value);
        }
    }
    Some(json!({"tool": "Safeguard_RetrieveCredential", "arguments": arguments}))
}

fn plan(arguments: &Arguments, now_ms: u64) -> Result<Plan, String> {
    let name = arguments.text("kind")?.unwrap_or_default();
    let kind = (KINDS
        .iter()
        .find(|kind| kind.name.eq_ignore_ascii_case(&name)))
    .ok_or_else(|| format!("`kind` must be one of: {}.", kind_names().join(", ")))?;
    check_selectors(kind, arguments)?;

    let mut request = target::core_request(
        kind.method,
        &[],
        &[],
        (kind.method == Method::Post).then(|| kind.body.into()),
    );
    if kind.name == SESSION {
        request.body = Some(session_options(arguments)?.to_string());
    }
    let mut subject = Map::new();
    for part in kind.template.split('/') {
        let Some(name) = placeholder(part) else {
            request.path.push(part.into());
            continue;
        };
        let id = match name {
            REQUEST_ID => json!(access_request::request_id(arguments, name)?),
            _ => json!(arguments.integer(name)?),
        };
        request
            .path
            .push(id.as_str().map_or_else(|| id.to_string(), str::to_owned));
        subject.insert(name.into(), id);
    }
    request.query = options(kind, arguments, now_ms)?;
    subject.extend(
        request
            .query
            .iter()
            .map(|(name, value)| (name.clone(), json!(value))),
    );
    Ok(Plan {
        kind,
        request,
        subject: subject.into(),
    })
}

/// The person types the password of an account that they supply, on their page.
fn session_options(arguments: &Arguments) -> Result<Value, String> {
    let mut body = json!({});
    if let Some(account) = arguments.text("accountName")? {
        let down_level = account
            .split_once('\\')
            .map(|(domain, name)| (name, domain));
        let (name, domain) = down_level
            .or(account.rsplit_once('@'))
            .unwrap_or((&account, ""));
        body["SessionAccessAccountName"] = name.into();
        if !domain.is_empty() {
            body["SessionAccessAccountDomainName"] = domain.into();
        }
        body["SessionAccessAccountPassword"] = "$ask".into();
    }
    if arguments.flag("inBrowser")? {
        body["UseSra"] = true.into();
    }
    Ok(body)
}

/// An id that the kind does not use is refused too: it suggests that another credential was meant.
fn check_selectors(kind: &Kind, arguments: &Arguments) -> Result<(), String> {
    let ids: Vec<_> = kind.ids().collect();
    // Models fill the numbers that they have no use for with 0.
    let is_given = |name: &str| {
        arguments
            .value(name)
            .is_some_and(|value| ids.contains(&name) || whole_number(value) != Some(0))
    };
    let mut problems: Vec<_> = (SELECTORS.iter())
        .filter_map(|name| match (is_given(name), ids.contains(name)) {
            (false, true) => Some(format!("add `{name}`")),
            (true, false) if !kind.options.contains(name) => Some(format!("remove `{name}`")),
            _ => None,
        })
        .collect();
    if kind.name != SESSION && (is_given("accountName") || arguments.flag("inBrowser")?) {
        problems.push("remove `accountName` and `inBrowser`".into());
    }
    if problems.is_empty() {
        return Ok(());
    }
    Err(format!(
        "Kind {} reads /v4/{}: {}.",
        kind.name,
        kind.template,
        problems.join(", ")
    ))
}

fn options(kind: &Kind, arguments: &Arguments, now_ms: u64) -> Result<target::Pairs, String> {
    let mut query = Vec::new();
    if kind.options.contains(&"startDate") {
        // With no start, the appliance would return one day of history.
        let start = date(arguments, "startDate", now_ms)?.unwrap_or(DateTime::UNIX_EPOCH);
        let end = date(arguments, "endDate", now_ms)?;
        if end.is_some_and(|end| end < start) {
            return Err("`endDate` is before `startDate`.".into());
        }
        query.push(("startDate".to_owned(), timestamp(start)));
        query.extend(end.map(|end| ("endDate".to_owned(), timestamp(end))));
    }
    if let Some(given) = arguments.text("keyFormat")? {
        let format = KEY_FORMATS
            .into_iter()
            .find(|format| format.eq_ignore_ascii_case(&given));
        query.push((
            "keyFormat".to_owned(),
            format
                .ok_or("`keyFormat` must be OpenSsh, Ssh2 or Putty.")?
                .to_owned(),
        ));
    }
    Ok(query)
}

/// A time with no offset is UTC.
fn date(arguments: &Arguments, name: &str, now_ms: u64) -> Result<Option<DateTime<Utc>>, String> {
    let Some(text) = arguments.text(name)? else {
        return Ok(None);
    };
    if let Some(time) = age::time_of(&text, now_ms) {
        return Ok(Some(time));
    }
    (DateTime::parse_from_rfc3339(&text).map(|moment| moment.naive_utc()))
        .or_else(|_| text.parse::<NaiveDateTime>())
        .or_else(|_| text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN)))
        .map(|moment| Some(moment.and_utc()))
        .map_err(|_| {
            format!("`{name}` must be a date such as 2026-06-01 or 2026-06-01T08:00:00Z, or an age such as -7d.")
        })
}

fn timestamp(moment: DateTime<Utc>) -> String {
    moment.to_rfc3339_opts(SecondsFormat::Secs, true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planned(arguments: &Value) -> Result<http::Request, String> {
        plan(&Arguments::parse(&arguments.to_string())?, 0).map(|plan| plan.request)
    }

    #[test]
    fn every_secret_route_has_a_next_call_that_reaches_it() {
        let table = include_str!("../../../runtime/products/safeguard/data/routes.tsv");
        let routes: Vec<_> = table
            .lines()
            .filter(|line| line.contains(",reveals") && !line.contains(",never"))
            .collect();
        assert_eq!(routes.len(), KINDS.len());
        for route in routes {
            let columns: Vec<_> = route.split('\t').collect();
            let method = target::parse_method(columns[0]).unwrap();
            let path: Vec<_> = (columns[2].split('/').enumerate().skip(2))
                .map(|(place, part)| {
                    if part.starts_with('{') {
                        place.to_string()
                    } else {
                        part.to_owned()
                    }
                })
                .collect();
            let request =
                planned(&next_call(method, &path, &[]).expect(route)["arguments"]).expect(route);
            assert_eq!((request.method, request.path), (method, path), "{route}");
        }
    }

    #[test]
    fn history_covers_everything_unless_dates_are_given() {
        let path = ["assetaccounts", "7", "SshKeys"].map(String::from);
        for (query, expected) in [
            ("", "startDate=1970-01-01T00:00:00Z"),
            (
                "STARTDATE=2026-06-01&keyFormat=putty",
                "startDate=2026-06-01T00:00:00Z&keyFormat=Putty",
            ),
            (
                "endDate=2026-06-01T08:00:00+02:00",
                "startDate=1970-01-01T00:00:00Z&endDate=2026-06-01T06:00:00Z",
            ),
        ] {
            let call = next_call(Method::Get, &path, &target::parse_query(query).unwrap()).unwrap();
            assert_eq!(
                target::query_text(&planned(&call["arguments"]).unwrap().query),
                expected
            );
        }
    }

    #[test]
    fn wrong_arguments_are_named_before_anything_is_sent() {
        for (arguments, advice) in [
            (
                json!({"kind": "password"}),
                "one of: access-request-password",
            ),
            (
                json!({"kind": "Access-Request-Password", "accountId": 7}),
                "add `accessRequestId`, remove `accountId`",
            ),
            (
                json!({"kind": "access-request-file", "accessRequestId": "../Users/17/Unlock?"}),
                "`accessRequestId`",
            ),
            (
                json!({"kind": "personal-vault-password", "accountId": "7/8"}),
                "whole number",
            ),
            (
                json!({"kind": "generated-password", "keyFormat": "Putty"}),
                "remove `keyFormat`",
            ),
            (
                json!({"kind": "personal-vault-password-history", "accountId": 7, "endDate": "today"}),
                "must be a date",
            ),
        ] {
            assert!(
                planned(&arguments)
                    .err()
                    .is_some_and(|error| error.contains(advice)),
                "{arguments}"
            );
        }
    }
}
