//! A new access request: held to its entitlement and policy, and then stored.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::error::{ApiError, Outcome};
use super::phase::{LIST, enter, follow_the_clock, is_open};
use super::request::Request;
use super::{time, writes};
use crate::store::{Store, items, merge};
use crate::tokens::random_hex;
use crate::wire::text;

const ENTITLEMENTS: &str = "Me/RequestEntitlements";

pub fn entitled<'a>(store: &'a Store, user: &Value) -> &'a [Value] {
    if user["IsRequester"] == true {
        store.rows(ENTITLEMENTS)
    } else {
        &[]
    }
}

pub fn type_of(entitlement: &Value) -> &Value {
    &entitlement["Policy"]["AccessRequestProperties"]["AccessRequestType"]
}

/// The open requests for an entitlement's account and type.
pub fn active<'a>(store: &'a Store, entitlement: &'a Value) -> impl Iterator<Item = &'a Value> {
    store.rows(LIST).iter().filter(move |row| {
        is_open(row)
            && row["AccountId"] == entitlement["Account"]["Id"]
            && row["AccessRequestType"] == *type_of(entitlement)
    })
}

pub fn create(store: &mut Store, request: &Request, body: Value) -> Outcome<Value> {
    let body = writes::validated(request, body)?;
    let kind = body["AccessRequestType"].as_str().unwrap_or("Password");
    let entitlement = entitled(store, request.user)
        .iter()
        .find(|row| {
            row["Account"]["Id"] == body["AccountId"]
                && row["Asset"]["Id"] == body["AssetId"]
                && type_of(row) == kind
        })
        .ok_or_else(|| {
            ApiError::bad_request(90408, "You are not authorized to use this request type.")
        })?;
    let (account, asset, policy) = (
        &entitlement["Account"],
        &entitlement["Asset"],
        &entitlement["Policy"],
    );
    let minutes = check_against(policy, &body)?;
    let is_exclusive = policy["AccessRequestProperties"]["AllowSimultaneousAccess"] != true;
    if is_exclusive && active(store, entitlement).next().is_some() {
        return Err(ApiError::bad_request(
            90001,
            "The request overlaps an existing request for this account.",
        ));
    }

    let needs_approval = body["IsEmergency"] != true
        && store
            .by_id("AccessPolicies", &policy["Id"])
            .is_some_and(|full| full["ApproverProperties"]["RequireApproval"] == true);
    let has_totp = store
        .by_id("AssetAccounts", &account["Id"])
        .is_some_and(|full| full["HasTotpAuthenticator"] == true);
    let start = time::of(&body["RequestedFor"]).unwrap_or_else(Utc::now);
    let mut row = json!({
        "Id": format!("{}-{}-{}-{}", account["Id"], asset["Id"], request.user["Id"], random_hex(11)),
        "AccessRequestType": kind,
        "AccountId": account["Id"],
        "AccountName": account["Name"],
        "AccountDomainName": account["DomainName"],
        "AccountAssetId": account["AssetId"],
        "AccountAssetName": account["AssetName"],
        "AccountHasTotpAuthenticator": has_totp,
        "AssetId": asset["Id"],
        "AssetName": asset["Name"],
        "AssetNetworkAddress": asset["NetworkAddress"],
        "PolicyId": policy["Id"],
        "PolicyName": policy["Name"],
        "RequesterId": request.user["Id"],
        "RequesterUsername": request.user["Name"],
        "RequesterDisplayName": request.user["DisplayName"],
    });
    let terms = json!({
        "CreatedOn": time::now(),
        "RequestedFor": time::stamp(start),
        "ExpiresOn": start.checked_add_signed(TimeDelta::minutes(minutes)).map(time::stamp),
        "DurationInMinutes": minutes,
        "RequestedDurationDays": minutes / 1440,
        "RequestedDurationHours": minutes / 60 % 24,
        "RequestedDurationMinutes": minutes % 60,
        "IsEmergency": body["IsEmergency"] == true,
        "ReasonCode": store.by_id("ReasonCodes", &body["ReasonCodeId"]),
        "ReasonComment": body["ReasonComment"],
        "TicketNumber": body["TicketNumber"],
        "RequiredApprovalCount": u8::from(needs_approval),
        "CurrentApprovalCount": 0,
    });
    merge(&mut row, terms);
    if let Some(stored) = store.by_id("Assets", &asset["Id"]) {
        merge(
            &mut row,
            json!({"AssetNetworkAddress": stored["NetworkAddress"], "AssetSshHostKey": stored["SshHostKey"]["SshHostKey"]}),
        );
    }
    for flag in [
        "NeedsAcknowledgement",
        "WasCancelled",
        "WasCheckedOut",
        "WasDenied",
        "WasExpired",
        "WasRevoked",
    ] {
        row[flag] = json!(false);
    }
    enter(
        &mut row,
        if needs_approval {
            "PendingApproval"
        } else {
            "PendingTimeRequested"
        },
        &[],
    );
    follow_the_clock(&mut row);
    store.edit(LIST, |rows| rows.push(row.clone()));
    Ok(row)
}

/// Holds a new request to its policy, and returns its length in minutes.
fn check_against(policy: &Value, body: &Value) -> Outcome<i64> {
    let rules = &policy["RequesterProperties"];
    for (rule, property) in [
        ("RequireReasonCode", "ReasonCodeId"),
        ("RequireReasonComment", "ReasonComment"),
        ("RequireServiceTicket", "TicketNumber"),
    ] {
        if rules[rule] == true && text(&body[property]).is_empty() {
            return Err(ApiError::invalid(
                property,
                format!("The policy requires {property}."),
            ));
        }
    }
    let codes = items(&policy["ReasonCodes"]);
    if rules["RequireReasonCode"] == true
        && !codes.iter().any(|code| code["Id"] == body["ReasonCodeId"])
    {
        return Err(ApiError::invalid(
            "ReasonCodeId",
            "The policy does not offer this reason code.",
        ));
    }
    if body["IsEmergency"] == true
        && policy["EmergencyAccessProperties"]["AllowEmergencyAccess"] != true
    {
        return Err(ApiError::invalid(
            "IsEmergency",
            "The policy does not allow emergency access.",
        ));
    }
    let default = duration(rules, "DefaultRelease");
    let longest = if rules["AllowCustomDuration"] == true {
        duration(rules, "MaximumRelease")
    } else {
        default
    };
    match duration(body, "Requested") {
        0 => Ok(default),
        asked if asked == default || (rules["AllowCustomDuration"] == true && asked <= longest) => {
            Ok(asked)
        }
        _ => Err(ApiError::invalid(
            "RequestedDurationHours",
            format!(
                "The policy does not allow this duration; its default is {default} minutes, its most {longest}."
            ),
        )),
    }
}

fn duration(holder: &Value, prefix: &str) -> i64 {
    let part = |unit: &str| {
        holder[format!("{prefix}Duration{unit}")]
            .as_i64()
            .unwrap_or(0)
            .clamp(0, 1_000_000)
    };
    (part("Days") * 24 + part("Hours")) * 60 + part("Minutes")
}
