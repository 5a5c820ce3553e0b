//! Counts rows by one field. Its memory grows with the distinct keys, and not with the rows.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    net::IpAddr,
};

use ipnet::IpNet;
use serde_json::{Value, json};

use super::row::{Row, shortened};
use crate::time;

pub const FIELDS: [&str; 8] = [
    "ip",
    "network",
    "host",
    "attack_type",
    "rule_id",
    "url_path",
    "country",
    "hour",
];
/// What a key takes beside its text, and what one of its addresses takes, with the room that their tables keep free.
const KEY_BYTES: usize = 250;
const ADDRESS_BYTES: usize = 60;

pub struct Ranking<'a> {
    pub field: &'a str,
    keys: HashMap<String, Tally>,
    /// Each key's number with each of its addresses.
    addresses: HashSet<(usize, IpAddr)>,
    /// Roughly what it holds.
    pub bytes: usize,
}

#[derive(Default)]
struct Tally {
    number: usize,
    count: u64,
    previous: u64,
    passed: u64,
    ips: u64,
    first: i64,
    last: i64,
    /// Positions among the call's instances.
    instances: Vec<usize>,
}

/// The periods that a row falls in. A ban can be in both.
#[derive(Clone, Copy)]
pub struct Periods {
    pub is_current: bool,
    pub is_previous: bool,
}

impl<'a> Ranking<'a> {
    pub fn new(field: &'a str) -> Self {
        Self {
            field,
            keys: HashMap::new(),
            addresses: HashSet::new(),
            bytes: 0,
        }
    }

    /// A row that lacks the field is left out.
    pub fn add(&mut self, row: &Row, instance: usize, periods: Periods, period_length: i64) {
        // An hour is compared with the same hour of the period before.
        if self.field == "hour" && periods.is_previous && row.until.is_none() {
            self.tally(hour(row.time + period_length)).previous += 1;
            return;
        }
        let key = self.key(row);
        if key.is_empty() {
            return;
        }
        let tally = self.tally(key.clone());
        tally.previous += u64::from(periods.is_previous);
        if !periods.is_current {
            return;
        }
        tally.first = if tally.count == 0 {
            row.time
        } else {
            tally.first.min(row.time)
        };
        tally.last = tally.last.max(row.time);
        tally.count += 1;
        tally.passed += u64::from(row.has_passed());
        if !tally.instances.contains(&instance) {
            tally.instances.push(instance);
        }
        let number = tally.number;
        if row
            .address
            .is_some_and(|address| self.addresses.insert((number, address)))
        {
            self.bytes += ADDRESS_BYTES;
            self.tally(key).ips += 1;
        }
    }

    pub fn shown(&self, limit: usize, instances: &[String], compares: bool) -> Value {
        let mut ranked: Vec<_> = self
            .keys
            .iter()
            .filter(|(_, tally)| tally.count > 0)
            .collect();
        ranked.sort_unstable_by_key(|(key, tally)| (Reverse(tally.count), *key));
        let entry = |(key, tally): &(&String, &Tally)| {
            let mut entry = json!({"key": shortened(key), "count": tally.count});
            if compares {
                entry["previous"] = tally.previous.into();
            }
            entry["passed"] = tally.passed.into();
            entry["ips"] = tally.ips.into();
            entry["first"] = time::text(tally.first).into();
            entry["last"] = time::text(tally.last).into();
            entry["instance_ids"] = tally
                .instances
                .iter()
                .map(|position| instances[*position].as_str())
                .collect();
            entry
        };
        json!({"distinct": ranked.len(), "top": ranked.iter().take(limit).map(entry).collect::<Value>()})
    }

    fn tally(&mut self, key: String) -> &mut Tally {
        let number = self.keys.len();
        self.keys.entry(key).or_insert_with_key(|key| {
            self.bytes += KEY_BYTES + key.len();
            Tally {
                number,
                ..Tally::default()
            }
        })
    }

    fn key(&self, row: &Row) -> String {
        match self.field {
            "ip" => row.ip.clone(),
            "network" => row.address.and_then(network).unwrap_or_default(),
            "host" => row.host().to_owned(),
            "attack_type" => row.type_name(),
            "rule_id" => row.rule_id.clone(),
            "url_path" => row
                .url_path
                .split('?')
                .next()
                .unwrap_or_default()
                .to_owned(),
            "country" => row.country.clone(),
            _ => hour(row.time),
        }
    }
}

fn hour(instant: i64) -> String {
    time::text(instant / time::HOUR * time::HOUR)
}

/// What one customer of a provider usually has.
fn network(address: IpAddr) -> Option<String> {
    Some(
        IpNet::new(address, if address.is_ipv4() { 24 } else { 64 })
            .ok()?
            .trunc()
            .to_string(),
    )
}
