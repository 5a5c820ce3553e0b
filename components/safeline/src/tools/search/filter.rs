//! Which rows a search means. The console's own filters match loosely, so each row is tested again here.

use ipnet::IpNet;

use super::row::{Log, Row};
use crate::{arguments::Arguments, normalise, time};

pub struct Filter<'a> {
    arguments: &'a Arguments,
    /// None for a search by id at any time.
    pub window: Option<Window>,
    /// The equal period before it, if the two are compared.
    pub previous: Option<Window>,
    network: Option<IpNet>,
    excluded: Vec<IpNet>,
    attack_types: Vec<i64>,
    action: Option<i64>,
}

/// In Unix milliseconds. Both ends are included.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: i64,
    pub end: i64,
}

impl Window {
    /// A ban counts for as long as it is in force.
    pub fn includes(self, row: &Row) -> bool {
        row.time <= self.end && row.until.unwrap_or(row.time) >= self.start
    }
}

impl<'a> Filter<'a> {
    pub fn of(arguments: &'a Arguments, now: i64) -> Result<Self, String> {
        let (start, end) = (arguments.number("start"), arguments.number("end"));
        let is_timeless = start.or(end).is_none() && !arguments.text("event_id").is_empty();
        let end = end.unwrap_or(now);
        // Records count whole seconds.
        let start = start.unwrap_or(end - time::DAY).max(0) / 1000 * 1000;
        if start > end {
            return Err(format!(
                "invalid arguments: start is in the future; it is now {}",
                time::text(now)
            ));
        }
        let compares = !arguments.text("compare").is_empty();
        if compares && is_timeless {
            return Err(
                "invalid arguments: compare needs a period; give start, or leave event_id out"
                    .into(),
            );
        }
        let length = (end - start) / 1000 * 1000;
        Ok(Self {
            arguments,
            window: (!is_timeless).then_some(Window { start, end }),
            previous: compares.then_some(Window {
                start: (start - length).max(0),
                end: start - 1,
            }),
            network: normalise::network(arguments.text("ip")),
            excluded: arguments
                .list("exclude_ips")
                .iter()
                .filter_map(|text| normalise::network(text))
                .collect(),
            attack_types: arguments
                .list("attack_type")
                .iter()
                .filter_map(|code| code.parse().ok())
                .collect(),
            action: arguments.number("action"),
        })
    }

    /// False if the log's rows lack a field that is asked for.
    pub fn can_match(&self, log: Log) -> bool {
        let asks_for = |name| !self.arguments.text(name).is_empty();
        let wants_request = asks_for("attack_type")
            || (log == Log::RateLimit && (asks_for("event_id") || asks_for("rule_id")));
        log.has_requests() || !wants_request
    }

    /// What the console can narrow down itself. A range is not sent: it might be matched as text, and find nothing.
    pub fn query(&self, log: Log) -> Vec<(String, String)> {
        let (names, times): (&[&str], _) = match log {
            Log::Attack | Log::Rule => (
                &["ip", "host", "event_id", "attack_type", "action"],
                Some(["start", "end"]),
            ),
            // A ban that is in force may have begun weeks ago.
            Log::RateLimit => (&["ip"], None),
            Log::Challenge => (&["ip"], Some(["started_at_begin", "started_at_end"])),
        };
        let mut query = self.arguments.query();
        query.retain(|(name, value)| names.contains(&name.as_str()) && !value.contains('/'));
        if let (Some([start, end]), Some(window)) = (times, self.window) {
            query.push((
                start.to_owned(),
                self.previous.unwrap_or(window).start.to_string(),
            ));
            query.push((end.to_owned(), window.end.to_string()));
        }
        query
    }

    /// By everything but the time.
    pub fn matches(&self, log: Log, row: &Row) -> bool {
        let is_within = |network: &IpNet| {
            row.address
                .is_some_and(|address| network.contains(&address))
        };
        let equals = |name: &str, own: &str| [own, ""].contains(&self.arguments.text(name));
        self.network.as_ref().is_none_or(is_within)
            && !self.excluded.iter().any(is_within)
            && self.matches_host(log, row)
            && equals("event_id", &row.event_id)
            && equals("rule_id", &row.rule_id)
            && (self.attack_types.is_empty()
                || row
                    .attack_type
                    .is_some_and(|code| self.attack_types.contains(&code)))
            && (self.action.is_none() || row.action == self.action)
    }

    fn matches_host(&self, log: Log, row: &Row) -> bool {
        let wanted = self.arguments.text("host");
        if wanted.is_empty() || log.has_requests() {
            return wanted.is_empty() || row.host() == wanted;
        }
        // A site may have a name such as `*.example.com`, and a ban that names no site may hold on any.
        let serves = |name: &String| {
            name.strip_prefix('*')
                .map_or(name == wanted, |ending| wanted.ends_with(ending))
        };
        row.hosts.is_empty() || row.hosts.iter().any(serves)
    }
}
