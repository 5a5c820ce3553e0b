//! The arguments of `Safeguard_OpenAccessRequest`, checked together so that one retry can mend them all.

use chrono::{DateTime, SecondsFormat};
use serde_json::{Value, json};

use sallyport_guest::Arguments;
use sallyport_guest::first_utf16_units;

use crate::kinds::{self, REQUEST_TYPES};

/// The parts of a duration as the API's names end, with the minutes in each.
pub const UNITS: [(&str, i64); 3] = [("Days", 24 * 60), ("Hours", 60), ("Minutes", 1)];

const MAX_MINUTES: i64 = 31 * 24 * 60;
const MAX_REASON_UNITS: usize = 1000;

#[derive(Debug, Default)]
pub struct Ask {
    /// None for a session whose account the user supplies.
    pub account_id: Option<i64>,
    pub asset_id: Option<i64>,
    pub request_type: &'static str,
    pub credential_kind: &'static str,
    /// None for the policy's default.
    pub minutes: Option<i64>,
    pub reason: String,
    pub reason_code_id: Option<i64>,
    pub ticket: Option<String>,
    pub is_emergency: bool,
    pub in_browser: bool,
    /// In UTC. None for now.
    pub start: Option<String>,
}

impl Ask {
    pub fn read(arguments: &Arguments) -> Result<Self, String> {
        let mut problems = Vec::new();
        let (request_type, credential_kind) = noting(&mut problems, request_type(arguments));
        let ask = Self {
            account_id: noting(&mut problems, account_id(arguments, credential_kind)),
            asset_id: noting(&mut problems, id(arguments, "assetId")),
            request_type,
            credential_kind,
            minutes: noting(&mut problems, minutes(arguments)),
            reason: noting(&mut problems, reason(arguments)),
            reason_code_id: noting(&mut problems, id(arguments, "reasonCodeId")),
            ticket: noting(&mut problems, arguments.text("ticketNumber")),
            is_emergency: noting(&mut problems, arguments.flag("isEmergency")),
            in_browser: noting(&mut problems, arguments.flag("inBrowser")),
            start: noting(&mut problems, start(arguments)),
        };
        if problems.is_empty() {
            Ok(ask)
        } else {
            Err(format!(
                "Nothing was submitted:\n- {}",
                problems.join("\n- ")
            ))
        }
    }

    /// `minutes` is the duration to send, which the policy may rule out.
    pub fn body(&self, asset_id: i64, minutes: Option<i64>) -> Value {
        let mut body = json!({
            "AccountId": self.account_id,
            "AssetId": asset_id,
            "AccessRequestType": self.request_type,
            "IsEmergency": self.is_emergency,
            "ReasonComment": self.reason,
        });
        if let (None, Some(members)) = (self.account_id, body.as_object_mut()) {
            members.shift_remove("AccountId");
        }
        if self.in_browser {
            body["AllowSraSessionLaunch"] = true.into();
        }
        if let Some(id) = self.reason_code_id {
            body["ReasonCodeId"] = id.into();
        }
        if let Some(ticket) = &self.ticket {
            body["TicketNumber"] = json!(ticket);
        }
        if let Some(start) = &self.start {
            body["RequestedFor"] = json!(start);
        }
        for (unit, amount) in in_units(minutes.unwrap_or(0)) {
            body[format!("RequestedDuration{unit}")] = amount.into();
        }
        body
    }
}

/// The parts that are not zero. The appliance takes 1 hour and 30 minutes, but not 90 minutes.
pub fn in_units(mut minutes: i64) -> impl Iterator<Item = (&'static str, i64)> {
    UNITS.into_iter().filter_map(move |(unit, length)| {
        let amount = minutes / length;
        minutes %= length;
        (amount > 0).then_some((unit, amount))
    })
}

fn noting<T: Default>(problems: &mut Vec<String>, result: Result<T, String>) -> T {
    result.unwrap_or_else(|problem| {
        problems.push(problem);
        T::default()
    })
}

/// Models send 0 for an id that they do not have.
fn id(arguments: &Arguments, name: &str) -> Result<Option<i64>, String> {
    match arguments.integer(name)? {
        Some(..0) => Err(format!("`{name}` must be a positive id.")),
        id => Ok(id.filter(|id| *id > 0)),
    }
}

fn account_id(arguments: &Arguments, credential_kind: &str) -> Result<Option<i64>, String> {
    let may_be_supplied =
        credential_kind == kinds::SESSION && id(arguments, "assetId").is_ok_and(|id| id.is_some());
    match id(arguments, "accountId")? {
  None if !may_be_supplied => Err("`accountId` is required: take Account.Id from GET /v4/Me/RequestEntitlements. A session whose account the user supplies needs `assetId` instead.".into()),
  id => Ok(id),
 }
}

fn request_type(arguments: &Arguments) -> Result<(&'static str, &'static str), String> {
    let given = arguments.text("accessRequestType")?.unwrap_or_default();
    (REQUEST_TYPES
        .into_iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(&given)))
    .ok_or_else(|| {
        format!(
            "`accessRequestType` must be one of {}.",
            REQUEST_TYPES.map(|(name, _)| name).join(", ")
        )
    })
}

fn minutes(arguments: &Arguments) -> Result<Option<i64>, String> {
    let mut total: i64 = 0;
    for (unit, length) in UNITS {
        let name = format!("duration{unit}");
        match arguments.integer(&name)?.unwrap_or(0) {
            ..0 => return Err(format!("`{name}` cannot be negative.")),
            amount => total = total.saturating_add(amount.saturating_mul(length)),
        }
    }
    match total {
        0 => Ok(None),
        1..=MAX_MINUTES => Ok(Some(total)),
        _ => Err("The duration cannot be over 31 days.".into()),
    }
}

/// A time with no offset could be the person's own or UTC, and the two are hours apart.
fn start(arguments: &Arguments) -> Result<Option<String>, String> {
    let Some(text) = arguments.text("requestedFor")? else {
        return Ok(None);
    };
    let time = DateTime::parse_from_rfc3339(&text).map_err(
        |_| "`requestedFor` must be a time with its offset, such as 2027-01-09T22:00:00Z.",
    )?;
    Ok(Some(
        time.to_utc().to_rfc3339_opts(SecondsFormat::Secs, true),
    ))
}

fn reason(arguments: &Arguments) -> Result<String, String> {
    let reason = arguments
        .text("reasonComment")?
        .ok_or("`reasonComment` is required: give the person's reason.")?;
    if first_utf16_units(&reason, MAX_REASON_UNITS).len() < reason.len() {
        return Err(format!(
            "`reasonComment` is over {MAX_REASON_UNITS} characters; shorten it."
        ));
    }
    Ok(reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(arguments: &Value) -> Result<Ask, String> {
        Ask::read(&Arguments::parse(&arguments.to_string())?)
    }

    #[test]
    fn the_body_has_the_canonical_type_and_durations_in_range() {
        let arguments = json!({"accountId": "7", "accessRequestType": "sshkey", "durationHours": 24,
            "durationMinutes": 90, "reasonComment": "patching", "reasonCodeId": 0, "ticketNumber": 42});
        assert_eq!(
            read(&arguments)
                .map(|ask| ask.body(3, ask.minutes))
                .unwrap(),
            json!({"AccountId": 7, "AssetId": 3, "AccessRequestType": "SshKey", "IsEmergency": false,
                "ReasonComment": "patching", "TicketNumber": "42", "RequestedDurationDays": 1,
                "RequestedDurationHours": 1, "RequestedDurationMinutes": 30})
        );
    }

    #[test]
    fn all_problems_are_listed_at_once() {
        for (arguments, expected) in [
            (
                json!({"accessRequestType": "RDP"}),
                vec!["RemoteDesktop", "`accountId`", "`reasonComment`"],
            ),
            (
                json!({"assetId": -1, "durationHours": -1}),
                vec!["`assetId`", "`durationHours` cannot be negative"],
            ),
            (
                json!({"durationDays": i64::MAX, "reasonComment": "x".repeat(1001)}),
                vec!["31 days", "over 1000"],
            ),
        ] {
            let error = read(&arguments).unwrap_err();
            assert!(expected.iter().all(|part| error.contains(part)), "{error}");
        }
    }
}
