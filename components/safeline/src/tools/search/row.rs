//! The four logs, and their rows in one form.

use std::net::IpAddr;

use sallyport_guest::{clip, whole_number};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    codes::{self, ACTIONS, ATTACK_TYPES},
    normalise,
    pages::Listed,
    time,
};

pub const LOG_NAMES: [&str; 4] = ["attack", "rule", "rate_limit", "challenge"];
pub const LOGS: [Log; 4] = [Log::Attack, Log::Rule, Log::RateLimit, Log::Challenge];
const MAX_SHOWN_BYTES: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Log {
    Attack,
    Rule,
    RateLimit,
    Challenge,
}

/// A row of any log, as the console has it. Numbers and strings stand for each other between its versions.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Stored {
    id: Value,
    event_id: Value,
    timestamp: Value,
    started_at: Value,
    created_at: Value,
    updated_at: Value,
    valid_before: Value,
    src_ip: Value,
    ip: Value,
    country: Value,
    host: Value,
    site_server_names: Value,
    url_path: Value,
    action: Value,
    result: Value,
    status: Value,
    attack_type: Value,
    rule_id: Value,
    policy_name: Value,
    reason: Value,
    count: Value,
    period: Value,
    denied_count: Value,
    trigger_count: Value,
    pass_count: Value,
}

/// An empty text is a field that this log does not have.
#[derive(Default)]
pub struct Row {
    pub time: i64,
    /// When a ban ends.
    pub until: Option<i64>,
    pub ip: String,
    pub address: Option<IpAddr>,
    /// The one that was asked for, or all names of the site.
    pub hosts: Vec<String>,
    pub action: Option<i64>,
    pub attack_type: Option<i64>,
    pub event_id: String,
    pub url_path: String,
    pub rule_id: String,
    pub country: String,
    reason: String,
    requests: Option<i64>,
}

impl Log {
    pub fn name(self) -> &'static str {
        LOG_NAMES[self as usize]
    }

    pub fn path(self) -> &'static [&'static str] {
        match self {
            Self::Attack => &["open", "records"],
            Self::Rule => &["open", "records", "rule"],
            Self::RateLimit => &["open", "records", "acl"],
            Self::Challenge => &["open", "records", "challenge"],
        }
    }

    /// Whether its rows are single requests, and not bans or runs of challenges.
    pub fn has_requests(self) -> bool {
        matches!(self, Self::Attack | Self::Rule)
    }
}

impl Listed for Stored {
    fn id(&self) -> Option<String> {
        let number = whole_number(&self.id)
            .filter(|number| *number > 0)
            .map(|number| number.to_string());
        let id = number.unwrap_or_default() + self.event_id.as_str().unwrap_or_default();
        (!id.is_empty()).then(|| format!("{id} {}", self.timestamp))
    }
}

impl Row {
    /// None if it has no time.
    pub fn of(log: Log, stored: Stored, now: i64) -> Option<Self> {
        let time = [&stored.timestamp, &stored.started_at, &stored.created_at]
            .into_iter()
            .find_map(instant)?;
        let ip = text(if log.has_requests() {
            &stored.src_ip
        } else {
            &stored.ip
        });
        let address = normalise::address(&ip);
        let common = Self {
            time,
            ip: address.map_or(ip, |address| address.to_string()),
            address,
            hosts: stored
                .site_server_names
                .as_array()
                .into_iter()
                .flatten()
                .map(|name| text(name).to_lowercase())
                .collect(),
            event_id: text(&stored.event_id),
            rule_id: text(&stored.rule_id),
            country: text(&stored.country),
            ..Self::default()
        };
        Some(match log {
            Log::Attack | Log::Rule => Self {
                hosts: vec![normalise::without_port(&text(&stored.host)).to_lowercase()],
                action: whole_number(&stored.action),
                attack_type: whole_number(&stored.attack_type),
                url_path: text(&stored.url_path),
                reason: Some(text(&stored.policy_name))
                    .filter(|name| !name.is_empty())
                    .unwrap_or_else(|| text(&stored.reason)),
                ..common
            },
            Log::RateLimit => common.ban(&stored, now),
            Log::Challenge => Self {
                action: Some((whole_number(&stored.pass_count).unwrap_or_default() == 0).into()),
                requests: whole_number(&stored.trigger_count),
                ..common
            },
        })
    }

    fn ban(self, stored: &Stored, now: i64) -> Self {
        let planned_end = instant(&stored.valid_before).unwrap_or(self.time);
        let last_change = instant(&stored.updated_at)
            .unwrap_or(now)
            .clamp(self.time, now.max(self.time));
        let was_lifted = whole_number(&stored.status) == Some(0) && last_change < planned_end;
        let counted = match text(&stored.reason).as_str() {
            "req" => "requests".to_owned(),
            "attack" => "attacks".to_owned(),
            "error" => "errors".to_owned(),
            other => other.to_owned(),
        };
        let measure = Some(text(&stored.result))
            .filter(|result| !result.is_empty())
            .unwrap_or_else(|| text(&stored.action));
        let lifted = if was_lifted { ", lifted" } else { "" };
        Self {
            until: Some(if was_lifted { last_change } else { planned_end }),
            action: Some(1),
            reason: format!(
                "{} {counted} in {} s: {measure}{lifted}",
                text(&stored.count),
                text(&stored.period)
            ),
            requests: whole_number(&stored.denied_count),
            ..self
        }
    }

    pub fn host(&self) -> &str {
        self.hosts.first().map_or("", String::as_str)
    }

    pub fn has_passed(&self) -> bool {
        self.action == Some(0)
    }

    pub fn type_name(&self) -> String {
        self.attack_type
            .map(|code| codes::name(ATTACK_TYPES, code))
            .unwrap_or_default()
    }

    pub fn shown(&self, instance: &str, log: Log) -> Value {
        let action = self
            .action
            .map(|code| codes::name(ACTIONS, code))
            .unwrap_or_default();
        let mut shown = json!({
            "instance_id": instance, "log": log.name(), "time": time::text(self.time),
            "ip": shortened(&self.ip), "host": shortened(self.host()), "action": action,
        });
        let texts = [
            ("event_id", &self.event_id),
            ("url_path", &self.url_path),
            ("attack_type", &self.type_name()),
            ("rule_id", &self.rule_id),
            ("reason", &self.reason),
        ];
        for (name, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            shown[name] = shortened(text).into();
        }
        if let Some(requests) = self.requests {
            shown["requests"] = requests.into();
        }
        if let Some(until) = self.until {
            shown["until"] = time::text(until).into();
        }
        shown
    }
}

/// `get_attack_record` has the whole text.
pub fn shortened(text: &str) -> String {
    clip(text, MAX_SHOWN_BYTES)
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

/// A time that was never set is 0, or in the year 1.
fn instant(value: &Value) -> Option<i64> {
    whole_number(value)
        .map(time::of_number)
        .or_else(|| time::of_rfc3339(value.as_str()?))
        .filter(|instant| *instant > 0)
}
