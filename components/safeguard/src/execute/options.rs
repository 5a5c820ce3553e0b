//! Query options. The appliance ignores one it does not know and returns every row, so none passes in silence.

use serde_json::Value;

use super::{
    call::{ARGUMENTS, Call},
    query::{SHAPING, from_value, one_of_each, value_text},
    route::Route,
};
use sallyport_guest::{Arguments, Notice};

use crate::{
    age, failure,
    target::{self, Pairs},
};

const COMMON: [&str; 9] = [
    "filter",
    "fields",
    "orderby",
    "page",
    "limit",
    "count",
    "q",
    "startDate",
    "endDate",
];
const FOREIGN: [(&str, &str); 21] = [
    ("where", "filter"),
    ("select", "fields"),
    ("sort", "orderby"),
    ("sortby", "orderby"),
    ("order", "orderby"),
    ("top", "limit"),
    ("take", "limit"),
    ("pagesize", "limit"),
    ("perpage", "limit"),
    ("search", "q"),
    ("since", "startDate"),
    ("from", "startDate"),
    ("after", "startDate"),
    ("start", "startDate"),
    ("fromdate", "startDate"),
    ("starttime", "startDate"),
    ("until", "endDate"),
    ("to", "endDate"),
    ("before", "endDate"),
    ("end", "endDate"),
    ("todate", "endDate"),
];
const MAX_LISTED_BYTES: usize = 300;
/// Arguments under which callers bundle their options.
const BUNDLES: [&str; 5] = [
    "parameters",
    "params",
    "queryParameters",
    "queryParams",
    "odata",
];

/// Refuses a filter in the wrong form, and whatever a write would ignore. The rest is sent, with notices.
pub fn check(
    call: &Call,
    route: &Route,
    arguments: &Arguments,
    row_properties: impl Fn() -> Vec<String>,
) -> Result<Vec<Notice>, String> {
    let accepted = route.options();
    let known: Vec<_> = accepted.iter().flatten().copied().chain(COMMON).collect();
    let (mut corrected, mut faults, mut notices) = (Pairs::new(), Vec::new(), Vec::new());
    let (mut given, mut unused) = (call.query.clone(), Vec::new());

    for name in arguments.unknown(&ARGUMENTS) {
        let value = arguments.value(name).unwrap_or(&Value::Null);
        if BUNDLES
            .iter()
            .any(|bundle| bundle.eq_ignore_ascii_case(name))
        {
            given.extend(from_value(value)?);
        } else if option_meant(name, &known).is_some() {
            given.push((name.to_owned(), value_text(value)));
        } else if let Some(meant) = nearest(name, &ARGUMENTS) {
            // Ignoring `dry_run` would send the write.
            return Err(format!(
                "There is no argument `{name}`; nothing was sent. Did you mean `{meant}`?"
            ));
        } else {
            unused.push(name);
            continue;
        }
        faults.push(format!(
            "`{name}` is not an argument: options belong in `query`."
        ));
    }
    if !call.is_read() && !unused.is_empty() {
        return Err(format!(
            "Nothing was sent: there is no argument named {}. To preview a write, pass `dryRun`: true. \
             The arguments are: {}.",
            unused.join(", "),
            ARGUMENTS.join(", ")
        ));
    }
    notices.extend(Notice::ignored_arguments(&unused));
    notices.extend(left_out(call, &known)?);

    for (written, value) in given {
        let name = option_meant(&written, &known).unwrap_or(&written);
        if !name.eq_ignore_ascii_case(&written) {
            faults.push(format!(
                "`{written}` is not a query option; the name is `{name}`."
            ));
        }
        if !route.takes(name).unwrap_or(!name.starts_with('$')) {
            // An ignored option would leave a total over other rows than were asked for.
            let must_apply = !call.is_read() || call.counts() || call.jq.is_some();
            if !SHAPING.contains(&name)
                && (must_apply || picks_rows(name, &value, &row_properties()))
            {
                return Err(not_an_option(name, accepted.as_deref().unwrap_or(&COMMON)));
            }
            let message = format!(
                "This operation has no `{name}` option, so the appliance may have ignored it."
            );
            notices.push(
                Notice::new("option_not_supported", message)
                    .suggest("Filter or shape the reply with `jq`."),
            );
        }
        check_value(name, &value)?;
        corrected.push((name.to_owned(), value));
    }
    if faults.is_empty() {
        return Ok(notices);
    }
    let corrected = target::call_arguments(call.method, &call.path, &one_of_each(corrected)?.0);
    Err(format!(
        "{} Nothing was sent.\n{}",
        faults.join(" "),
        failure::corrected_call(&corrected)
    ))
}

fn left_out(call: &Call, known: &[&str]) -> Result<Option<Notice>, String> {
    for (name, value) in call.left_out.iter().filter(|_| !call.is_read()) {
        if !value.is_empty() {
            return Err(format!(
                "`{name}` is given twice; nothing was sent. Keep the value that you mean."
            ));
        }
        // Leaving out a bare `dryRun` would send the write.
        if option_meant(name, known).is_none() {
            return Err(format!(
                "This operation has no query option `{name}`; nothing was sent."
            ));
        }
    }
    Ok((!call.left_out.is_empty()).then(|| {
        let options = sallyport_guest::clip(&target::query_text(&call.left_out), MAX_LISTED_BYTES);
        Notice::new(
            "options_left_out",
            format!("Not sent, being empty or replaced by a later value: {options}"),
        )
        .suggest("Give each option once. Join filters with `and`, and lists with commas.")
    }))
}

/// Whether an unknown option was meant as a filter, as in Name=ana, assetId=7 or last=-7d.
fn picks_rows(name: &str, value: &str, properties: &[String]) -> bool {
    name.starts_with('$')
        || name.ends_with("Id")
        || name.ends_with("Ids")
        || name.ends_with("Date")
        || age::time_of(value, 0).is_some()
        || properties
            .iter()
            .any(|property| letters(property) == letters(name))
}

/// The known name that `written` is, but for case, punctuation or a slip of the keys.
pub fn nearest<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let written = letters(written);
    let slips = match written.len() {
        0..=3 => 0,
        4..=7 => 1,
        _ => 2,
    };
    let distances = known
        .iter()
        .map(|name| (strsim::osa_distance(&written, &letters(name)), *name));
    distances
        .filter(|(distance, _)| *distance <= slips)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

fn option_meant<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let exact = known
        .iter()
        .copied()
        .find(|name| name.eq_ignore_ascii_case(written));
    let foreign = || {
        FOREIGN
            .iter()
            .find(|(theirs, _)| *theirs == letters(written))
            .map(|(_, ours)| *ours)
    };
    exact.or_else(foreign).or_else(|| nearest(written, known))
}

fn letters(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

fn not_an_option(name: &str, accepted: &[&str]) -> String {
    let accepted = if accepted.is_empty() {
        "none".into()
    } else {
        accepted.join(", ")
    };
    format!(
        "This operation has no query option `{name}`, and would answer as if it were not there; nothing was sent. \
         Its options: {accepted}. Match a property with `filter` where offered (filter=Name eq 'x'), else with `jq`."
    )
}

fn check_value(name: &str, value: &str) -> Result<(), String> {
    let value = value.trim();
    let expected = match name {
        "page" | "limit" if value.parse::<u32>().is_err() => "a whole number, from 0",
        "count" if value.to_ascii_lowercase().parse::<bool>().is_err() => "true or false",
        // An age under a wrong name, which the corrected call repeats.
        "startDate" | "endDate" if age::time_of(value, 0).is_some() => return Ok(()),
        "startDate" | "endDate"
            if !value.contains(['-', '/']) || value.starts_with(['-', '\'']) =>
        {
            "a time such as 2026-06-01T00:00:00Z, or an age such as -30m, -12h, -7d, -2w or -3mo, with no quotes"
        }
        _ => return Ok(()),
    };
    Err(format!("`{name}` in the query must be {expected}."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::execute::route::tests::route;

    fn checked(members: &str, options: Option<&[&str]>) -> Result<Vec<&'static str>, String> {
        let arguments = Arguments::parse(&format!(
            r#"{{"method":"GET","path":"/v4/Users",{members}}}"#
        ))?;
        let call = Call::read(&arguments)?;
        Ok(check(&call, &route(&call, options), &arguments, || {
            vec!["Name".into()]
        })?
        .iter()
        .map(|notice| notice.kind)
        .collect())
    }

    #[test]
    fn a_misplaced_or_misspelt_option_gives_the_corrected_call() {
        for members in [
            r#""filter":"Id eq 1""#,
            r#""params":{"$filter":"Id eq 1"}"#,
            r#""query":"$filter=Id eq 1""#,
            r#""query":"fliter=Id eq 1""#,
        ] {
            for options in [Some(&COMMON[..]), None] {
                assert!(
                    checked(members, options)
                        .unwrap_err()
                        .ends_with(r#""query":"filter=Id eq 1"}"#),
                    "{members}"
                );
            }
        }
    }

    #[test]
    fn nothing_is_ignored_in_silence() {
        for (members, named) in [
            (r#""query":"Name=ana""#, "no query option `Name`"),
            (r#""query":"assetId=7""#, "no query option `assetId`"),
            (r#""query":"page=2.5""#, "`page`"),
            (r#""dry_run":true"#, "`dryRun`"),
        ] {
            assert!(
                checked(members, Some(&COMMON)).unwrap_err().contains(named),
                "{members}"
            );
        }
        assert_eq!(
            checked(r#""query":"FILTER=Id eq 1&limit=""#, Some(&COMMON)),
            Ok(vec!["options_left_out"])
        );
        assert_eq!(
            checked(r#""query":"fields=Id""#, Some(&[])),
            Ok(vec!["option_not_supported"])
        );
        assert_eq!(
            checked(r#""reason":"audit","query":"newOption=1""#, None),
            Ok(vec!["arguments_ignored"])
        );
    }
}
