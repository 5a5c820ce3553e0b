//! Which of the caller's entitlements an ask falls under, and whether its policy would accept it.
//!
//! The appliance has the last word. An ask is stopped here only if every policy that could apply objects.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::ask::{Ask, UNITS, in_units};
use sallyport_guest::Notice;

const MAX_CHOICES: usize = 20;

pub struct Grant {
    pub asset_id: i64,
    /// The duration to send. None leaves it to the policy.
    pub minutes: Option<i64>,
    pub notice: Option<Notice>,
}

/// `rows` are from `/v4/Me/RequestEntitlements`.
pub fn choose(ask: &Ask, rows: &[Value]) -> Result<Grant, String> {
    let rows = of_account_and_type(ask, rows).map_err(not_submitted)?;
    let asset_id = asset(ask, &rows).map_err(not_submitted)?;
    let mut policies: Vec<_> = rows
        .into_iter()
        .filter(|row| row["Asset"]["Id"] == asset_id)
        .map(|row| &row["Policy"])
        .collect();
    policies.sort_by_key(|policy| {
        ["RolePriority", "Priority"].map(|key| policy[key].as_i64().unwrap_or(i64::MAX))
    });
    if let Some(policy) = policies
        .iter()
        .find(|policy| objections(ask, policy).is_empty())
    {
        let notice = fixed_minutes(policy)
            .filter(|fixed| ask.minutes.is_some_and(|asked| asked != *fixed))
            .map(|fixed| {
                let message = format!(
                    "The policy fixes the duration at {}; ExpiresOn gives the real end.",
                    duration(fixed)
                );
                Notice::new("duration_fixed_by_policy", message)
            });
        let minutes = ask
            .minutes
            .filter(|_| policy["RequesterProperties"]["AllowCustomDuration"] != false);
        return Ok(Grant {
            asset_id,
            minutes,
            notice,
        });
    }
    let policy = policies.first().copied().unwrap_or(&Value::Null);
    Err(not_submitted(format!(
        "Policy {}:\n- {}",
        policy["Name"],
        objections(ask, policy).join("\n- ")
    )))
}

fn not_submitted(why: String) -> String {
    format!("Nothing was submitted. {why}")
}

fn of_account_and_type<'a>(ask: &Ask, rows: &'a [Value]) -> Result<Vec<&'a Value>, String> {
    let request_type = ask.request_type;
    let (account, is_wanted): (_, &dyn Fn(&&Value) -> bool) = match ask.account_id {
        Some(id) => (format!("account {id}"), &move |row| {
            row["Account"]["Id"] == id
        }),
        None => ("an account that you supply".to_owned(), &|row| {
            is_user_supplied(row)
        }),
    };
    let (fitting, others): (Vec<_>, Vec<_>) = (rows.iter().filter(is_wanted))
        .partition(|row| type_of(row).is_none_or(|given| given.eq_ignore_ascii_case(request_type)));
    if !fitting.is_empty() {
        return Ok(fitting);
    }
    let types: BTreeSet<_> = others.into_iter().filter_map(type_of).collect();
    Err(if types.is_empty() {
        format!(
            "You have no entitlement for {account}. GET /v4/Me/RequestEntitlements lists what you may \
             request; a policy administrator can grant more."
        )
    } else {
        let types = Vec::from_iter(types).join(", ");
        format!("You have no {request_type} entitlement for {account}. Its types are: {types}.")
    })
}

fn is_user_supplied(row: &Value) -> bool {
    row["Policy"]["AccessRequestProperties"]["SessionAccessAccountType"] == "UserSupplied"
        || row["Account"]["Id"].as_i64().is_none_or(|id| id <= 0)
}

fn type_of(row: &Value) -> Option<&str> {
    row["Policy"]["AccessRequestProperties"]["AccessRequestType"].as_str()
}

fn asset(ask: &Ask, rows: &[&Value]) -> Result<i64, String> {
    let assets = names_by_id(rows.iter().map(|row| &row["Asset"]));
    let allowed = || choices("AssetId", &assets);
    match (ask.asset_id, assets.keys().next()) {
        (_, None) => {
            Err("The entitlement names no asset; see GET /v4/Me/RequestEntitlements.".into())
        }
        (Some(id), _) if assets.contains_key(&id) => Ok(id),
        (Some(id), _) => Err(format!(
            "You may not request this account on asset {id} (the appliance would answer 90408). Allowed: {}.",
            allowed()
        )),
        (None, Some(only)) if assets.len() == 1 => Ok(*only),
        (None, _) => Err(format!(
            "This account can be requested on several assets; pass `assetId`: {}.",
            allowed()
        )),
    }
}

fn objections(ask: &Ask, policy: &Value) -> Vec<String> {
    let rules = &policy["RequesterProperties"];
    let mut objections = Vec::new();
    if ask.is_emergency && policy["EmergencyAccessProperties"]["AllowEmergencyAccess"] == false {
        objections.push("It does not allow emergency access; leave `isEmergency` out.".to_owned());
    }
    let codes = names_by_id(policy["ReasonCodes"].as_array().into_iter().flatten());
    let needs_code = match ask.reason_code_id {
        Some(id) => !codes.is_empty() && !codes.contains_key(&id),
        None => rules["RequireReasonCode"] == true,
    };
    if needs_code {
        let known = if codes.is_empty() {
            "see GET /v4/ReasonCodes".into()
        } else {
            choices("reasonCodeId", &codes)
        };
        objections.push(format!(
            "It needs one of its own reason codes as `reasonCodeId`: {known}."
        ));
    }
    // Whether an emergency waives the ticket is the appliance's call: a guess must not hold one up.
    if rules["RequireServiceTicket"] == true && ask.ticket.is_none() && !ask.is_emergency {
        objections.push("It needs `ticketNumber`. Ask the person; never invent one.".to_owned());
    }
    let longest = fixed_minutes(policy)
        .or_else(|| minutes(rules, "Maximum").filter(|_| rules["AllowCustomDuration"] == true));
    if let Some(longest) = longest.filter(|longest| ask.minutes > Some(*longest)) {
        objections.push(format!(
            "The longest duration it allows is {}.",
            duration(longest)
        ));
    }
    objections
}

fn fixed_minutes(policy: &Value) -> Option<i64> {
    let rules = &policy["RequesterProperties"];
    minutes(rules, "Default").filter(|_| rules["AllowCustomDuration"] == false)
}

/// The `Default` or `Maximum` release duration, if one is set.
fn minutes(rules: &Value, which: &str) -> Option<i64> {
    let part = |(unit, length): (&str, i64)| {
        rules[format!("{which}ReleaseDuration{unit}")]
            .as_i64()
            .unwrap_or(0)
            .saturating_mul(length)
    };
    Some(UNITS.into_iter().map(part).fold(0, i64::saturating_add)).filter(|total| *total > 0)
}

/// As the arguments that ask for it.
fn duration(minutes: i64) -> String {
    in_units(minutes)
        .map(|(unit, amount)| format!("duration{unit}={amount}"))
        .collect::<Vec<_>>()
        .join(" ")
}

fn names_by_id<'a>(entities: impl Iterator<Item = &'a Value>) -> BTreeMap<i64, &'a str> {
    entities
        .filter_map(|entity| {
            Some((
                entity["Id"].as_i64()?,
                entity["Name"].as_str().unwrap_or("unnamed"),
            ))
        })
        .collect()
}

fn choices(label: &str, names: &BTreeMap<i64, &str>) -> String {
    let mut listed: Vec<_> = names
        .iter()
        .take(MAX_CHOICES)
        .map(|(id, name)| format!("{label}={id} ({name})"))
        .collect();
    if names.len() > MAX_CHOICES {
        listed.push(format!(
            "and {} more in GET /v4/Me/RequestEntitlements",
            names.len() - MAX_CHOICES
        ));
    }
    listed.join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ask() -> Ask {
        Ask {
            account_id: Some(7),
            request_type: "Password",
            minutes: Some(120),
            ..Ask::default()
        }
    }

    fn row(asset: i64, request_type: &str, rules: Value) -> Value {
        json!({"Account": {"Id": 7}, "Asset": {"Id": asset, "Name": format!("web{asset}")}, "Policy": {
            "Name": "Ops",
            "AccessRequestProperties": {"AccessRequestType": request_type},
            "EmergencyAccessProperties": {"AllowEmergencyAccess": false},
            "ReasonCodes": [{"Id": 5, "Name": "Patching"}],
            "RequesterProperties": rules,
        }})
    }

    fn outcome(ask: &Ask, rows: &[Value]) -> String {
        match choose(ask, rows) {
            Ok(grant) => format!(
                "granted {} {:?}",
                grant.asset_id,
                grant.notice.map(|notice| notice.kind)
            ),
            Err(error) => error,
        }
    }

    #[test]
    fn account_asset_and_type_come_from_one_row() {
        let rows = [(1, "Password"), (1, "Password"), (2, "Ssh"), (3, "Ssh")]
            .map(|(id, kind)| row(id, kind, json!({})));
        for (ask, expected) in [
            (ask(), "granted 1 None"),
            (
                Ask {
                    request_type: "Ssh",
                    asset_id: Some(3),
                    ..ask()
                },
                "granted 3 None",
            ),
            (
                Ask {
                    request_type: "Ssh",
                    ..ask()
                },
                "pass `assetId`: AssetId=2 (web2), AssetId=3 (web3)",
            ),
            (
                Ask {
                    asset_id: Some(2),
                    ..ask()
                },
                "90408). Allowed: AssetId=1 (web1).",
            ),
            (
                Ask {
                    request_type: "File",
                    ..ask()
                },
                "types are: Password, Ssh.",
            ),
            (
                Ask {
                    account_id: Some(8),
                    ..ask()
                },
                "no entitlement for account 8",
            ),
        ] {
            assert!(outcome(&ask, &rows).contains(expected), "{ask:?}");
        }
    }

    #[test]
    fn the_policy_s_rules_are_checked_before_submitting() {
        let custom =
            |hours: i64| json!({"AllowCustomDuration": true, "MaximumReleaseDurationHours": hours});
        let fixed = |hours: i64| json!({"AllowCustomDuration": false, "DefaultReleaseDurationHours": hours});
        for (ask, rules, expected) in [
            (
                ask(),
                json!({"RequireReasonCode": true}),
                "reasonCodeId=5 (Patching)",
            ),
            (
                Ask {
                    reason_code_id: Some(6),
                    ..ask()
                },
                json!({}),
                "reasonCodeId=5 (Patching)",
            ),
            (
                Ask {
                    reason_code_id: Some(5),
                    ..ask()
                },
                json!({"RequireReasonCode": true}),
                "granted",
            ),
            (
                ask(),
                json!({"RequireServiceTicket": true}),
                "`ticketNumber`",
            ),
            (
                Ask {
                    ticket: Some("T1".into()),
                    ..ask()
                },
                json!({"RequireServiceTicket": true}),
                "granted",
            ),
            (
                Ask {
                    is_emergency: true,
                    ..ask()
                },
                json!({}),
                "does not allow emergency",
            ),
            (ask(), custom(1), "allows is durationHours=1"),
            (ask(), custom(2), "granted 1 None"),
            (ask(), fixed(1), "allows is durationHours=1"),
            (ask(), fixed(2), "granted 1 None"),
            (ask(), fixed(3), "duration_fixed_by_policy"),
        ] {
            let outcome = outcome(&ask, &[row(1, "Password", rules)]);
            assert!(outcome.contains(expected), "{ask:?}: {outcome}");
        }
    }

    #[test]
    fn one_willing_policy_is_enough() {
        let rows = [
            row(1, "Password", json!({"RequireServiceTicket": true})),
            row(1, "Password", json!({})),
        ];
        assert_eq!(outcome(&ask(), &rows), "granted 1 None");
    }
}
