//! `search_logs`: one question, over every page of the four logs of several instances.

mod filter;
mod ranking;
mod row;

use std::cmp::Reverse;

use sallyport_guest::Notice;
use serde_json::{Map, Value};

use self::{
    filter::Filter,
    ranking::{Periods, Ranking},
    row::{LOG_NAMES, LOGS, Log, Row, Stored},
};
use super::common::{
    ACTION, ATTACK_TYPE, EVENT_ID, HOST, INSTANCES, SEARCHED, Tool, empty_window, incomplete,
};
use crate::{
    arguments::{Accepts, Arguments, Parameter},
    console::{Console, Fault},
    exit::{self, Report},
    fields::{
        Field,
        Kind::{self, Integer, List, Object, Text},
        field, optional,
    },
    normalise, pages, time,
};

/// Within these a call stays inside the sandbox's time and memory.
const MAX_ROWS_READ: usize = 300_000;
const MAX_RANKING_BYTES: usize = 48 << 20;
/// What the result may take, leaving room for its notices.
const MAX_BODY_BYTES: usize = exit::MAX_RESULT_BYTES - 4000;
const FEW_ROWS: usize = 10;

pub const TOOL: Tool = Tool {
    name: "search_logs",
    description: "Search, count and rank the logs of several SafeLine instances in one call: attacks, allow and deny rules, \
        rate limits and bot challenges. Use it for a report (group_by, compare), and to learn why a visitor is blocked \
        (ip or event_id). Counts are exact counts of log rows, where `searched` is complete.",
    parameters: &[
        INSTANCES,
        Parameter("logs", Accepts::Words(&LOG_NAMES), "Default: all."),
        Parameter(
            "start",
            Accepts::InstantText,
            "-24h, -7d, RFC 3339 or Unix milliseconds. Default: 24 hours before end, or any time with event_id.",
        ),
        Parameter("end", Accepts::InstantText, "Likewise. Default: now."),
        Parameter(
            "ip",
            Accepts::Normalised(|text| normalise::ip(text, false)),
            "One address, or a CIDR range.",
        ),
        HOST,
        EVENT_ID,
        Parameter("rule_id", Accepts::Text, "The rule that matched."),
        ATTACK_TYPE,
        ACTION,
        Parameter(
            "exclude_ips",
            Accepts::Networks,
            "Addresses or ranges to leave out, such as your own scanners.",
        ),
        Parameter(
            "group_by",
            Accepts::Words(&ranking::FIELDS),
            "One ranking for each.",
        ),
        Parameter(
            "compare",
            Accepts::Flag,
            "Add the counts of the equal period before.",
        ),
        Parameter(
            "limit",
            Accepts::Positive {
                most: Some(100),
                default: Some(10),
            },
            "Rows, and entries in a ranking.",
        ),
    ],
    result: &[
        optional("start", Text),
        optional("end", Text),
        field("total", Integer),
        optional("previous_total", Integer),
        SEARCHED,
        field(
            "groups",
            Kind::Map(&[
                field("distinct", Integer),
                field("top", List(&Object(ENTRY))),
            ]),
        ),
        field("rows", List(&Object(ROW))),
    ],
    run,
};

const ENTRY: &[Field] = &[
    field("key", Text),
    field("count", Integer),
    optional("previous", Integer),
    field("passed", Integer),
    field("ips", Integer),
    field("first", Text),
    field("last", Text),
    field("instance_ids", List(&Text)),
];

const ROW: &[Field] = &[
    field("instance_id", Text),
    field("log", Text),
    field("time", Text),
    field("ip", Text),
    field("host", Text),
    field("action", Text),
    optional("event_id", Text),
    optional("url_path", Text),
    optional("attack_type", Text),
    optional("rule_id", Text),
    optional("reason", Text),
    optional("requests", Integer),
    optional("until", Text),
];

/// What has been found so far.
struct Search<'a> {
    filter: Filter<'a>,
    instances: &'a [String],
    limit: usize,
    rankings: Vec<Ranking<'a>>,
    /// Each with the position of its instance. Cut back to the newest as it grows.
    rows: Vec<(Row, usize, Log)>,
    total: u64,
    previous_total: u64,
    rows_read: usize,
}

fn run(arguments: &Arguments, console: &mut Console) -> Result<Report, Fault> {
    let mut search = Search {
        filter: Filter::of(arguments, console.now)?,
        instances: arguments.list("instance_ids"),
        limit: arguments.number("limit").unwrap_or_default() as usize,
        rankings: arguments
            .list("group_by")
            .iter()
            .map(|field| Ranking::new(field))
            .collect(),
        rows: Vec::new(),
        total: 0,
        previous_total: 0,
        rows_read: 0,
    };
    let wanted = arguments.list("logs");
    let logs = LOGS
        .into_iter()
        .filter(|log| wanted.is_empty() || wanted.iter().any(|name| name == log.name()));

    let mut searched = Vec::new();
    for (position, instance) in search.instances.iter().enumerate() {
        console.instance = Some(instance.clone());
        let mut outcome: Result<(), Fault> = Ok(());
        for log in logs.clone() {
            let before = search.total;
            // A console that is down is not waited for four times.
            if !outcome.as_ref().is_err_and(|fault| fault.is_general) {
                outcome = search.read(console, position, log);
            }
            searched.push(pages::searched(
                instance,
                log.name(),
                search.total - before,
                &outcome,
            ));
        }
    }

    let mut notices = Vec::from_iter(incomplete(&searched));
    if search.total == 0 && notices.is_empty() {
        let window = search.filter.window;
        notices.push(empty_window(
            window.map(|window| window.start),
            window.map(|window| window.end),
            console.now,
        ));
        let message = "A request that nothing stops leaves no row. Nor do a site that is offline, the sign-in gate and the waiting room.";
        notices.push(Notice::new("not_logged", message));
    }
    let body = search.fitted(&searched, &mut notices);
    Ok(Report::new(body, notices))
}

impl Search<'_> {
    fn read(&mut self, console: &mut Console, instance: usize, log: Log) -> Result<(), Fault> {
        if !self.filter.can_match(log) {
            return Ok(());
        }
        let (now, mut timeless) = (console.now, 0);
        pages::read_all(
            console,
            log.path(),
            &self.filter.query(log),
            |stored: Stored| {
                self.check_room()?;
                match Row::of(log, stored, now) {
                    Some(row) => self.add(row, instance, log),
                    None => timeless += 1,
                }
                Ok(())
            },
        )?;
        if timeless > 0 {
            return Err(format!(
                "{timeless} rows have no time that can be read, and are not counted"
            )
            .into());
        }
        Ok(())
    }

    fn check_room(&mut self) -> Result<(), Fault> {
        self.rows_read += 1;
        if self.rows_read > MAX_ROWS_READ {
            return Err(format!("one call reads at most {MAX_ROWS_READ} rows; shorten the period, or ask fewer instances").into());
        }
        if self
            .rankings
            .iter()
            .map(|ranking| ranking.bytes)
            .sum::<usize>()
            > MAX_RANKING_BYTES
        {
            return Err(
                "the rankings have too many keys; shorten the period, or group by fewer fields"
                    .to_owned()
                    .into(),
            );
        }
        Ok(())
    }

    fn add(&mut self, row: Row, instance: usize, log: Log) {
        let Filter {
            window, previous, ..
        } = self.filter;
        let periods = Periods {
            is_current: window.is_none_or(|window| window.includes(&row)),
            is_previous: previous.is_some_and(|previous| previous.includes(&row)),
        };
        if !(periods.is_current || periods.is_previous) || !self.filter.matches(log, &row) {
            return;
        }
        self.total += u64::from(periods.is_current);
        self.previous_total += u64::from(periods.is_previous);
        let period_length = previous.map_or(0, |previous| previous.end + 1 - previous.start);
        for ranking in &mut self.rankings {
            ranking.add(&row, instance, periods, period_length);
        }
        if periods.is_current {
            self.rows.push((row, instance, log));
        }
        if self.rows.len() >= 4 * self.limit {
            self.keep_newest();
        }
    }

    fn keep_newest(&mut self) {
        self.rows.sort_by_key(|(row, ..)| Reverse(row.time));
        self.rows.truncate(self.limit);
    }

    /// Rows go before the entries of a ranking do. No count changes.
    fn fitted(&mut self, searched: &[Value], notices: &mut Vec<Notice>) -> Map<String, Value> {
        self.keep_newest();
        let (mut rows, mut entries) = (self.limit, self.limit);
        let mut body = self.body(searched, rows, entries);
        while exit::size(&body) > MAX_BODY_BYTES && entries > 1 {
            let shrinking = if rows > FEW_ROWS {
                &mut rows
            } else {
                &mut entries
            };
            *shrinking = *shrinking * 7 / 8;
            body = self.body(searched, rows, entries);
        }
        if (rows, entries) != (self.limit, self.limit) {
            let message = format!(
                "To fit the size limit, at most {rows} rows and {entries} entries of each ranking are shown. The counts are whole. \
                 For older rows, set end to the time of the last one. For longer rankings, ask for one at a time."
            );
            notices.push(Notice::new("truncated", message));
        }
        body
    }

    fn body(&self, searched: &[Value], rows: usize, entries: usize) -> Map<String, Value> {
        let Filter {
            window, previous, ..
        } = self.filter;
        let group = |ranking: &Ranking<'_>| {
            (
                ranking.field.to_owned(),
                ranking.shown(entries, self.instances, previous.is_some()),
            )
        };
        let rows = self
            .rows
            .iter()
            .take(rows)
            .map(|(row, instance, log)| row.shown(&self.instances[*instance], *log));
        let members = [
            (
                "start",
                window.map(|window| time::text(window.start).into()),
            ),
            ("end", window.map(|window| time::text(window.end).into())),
            ("total", Some(self.total.into())),
            (
                "previous_total",
                previous.map(|_| self.previous_total.into()),
            ),
            ("searched", Some(searched.into())),
            ("groups", Some(self.rankings.iter().map(group).collect())),
            ("rows", Some(rows.collect())),
        ];
        members
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect()
    }
}
