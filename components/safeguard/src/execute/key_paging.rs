//! Reads a list by its key: each page asks for the rows after the last one seen.
//!
//! Numbered pages shift when a row comes or goes meanwhile, and then miss or repeat another.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use sallyport_guest::log;
use serde_json::{Map, Value, value::RawValue};

use super::{
    array,
    call::Call,
    exchange::{Exchange, Stop},
    pages::{Pages, Unfinished},
    query,
    route::Route,
};
use crate::target::{self, Pairs};

pub struct KeyPaging<'a> {
    pub call: &'a Call,
    pub route: &'a Route,
    /// The caller's own, with the key as the last property in `orderby`.
    pub query: &'a Pairs,
    pub key: &'a str,
    pub size: u32,
}

impl KeyPaging<'_> {
    /// `first_page` answers `query`. None if the appliance cannot page this list by its key.
    pub fn read(&self, first_page: &str, exchange: &mut Exchange) -> Option<Pages> {
        let order = query::get(self.query, "orderby").unwrap_or_default();
        let is_key_order = order.trim_start_matches('-').eq_ignore_ascii_case(self.key);
        let lacks_key = array::rows(first_page)?
            .last()
            .and_then(|row| self.key_of(row))
            .is_none();
        let operator = if is_key_order && order.starts_with('-') {
            "lt"
        } else {
            "gt"
        };

        let mut base = self.query.clone();
        base.retain(|(name, _)| !name.eq_ignore_ascii_case("page"));
        query::set(&mut base, "limit", self.size);
        if !is_key_order {
            query::set(&mut base, "orderby", self.key);
        }
        let mut page = match is_key_order && !lacks_key {
            true => Cow::Borrowed(first_page),
            false => self.fetch(base.clone(), lacks_key, exchange).ok()?.into(),
        };

        let (mut found, mut keys, mut last_key) = (Pages::default(), Vec::new(), None);
        loop {
            let rows = array::rows(&page)?;
            let Some(last_row) = rows.last() else { break };
            let key = self.key_of(last_row)?;
            // The same page again: the appliance has ignored the condition.
            if last_key
                .replace(key.clone())
                .is_some_and(|previous| previous == key)
            {
                return None;
            }
            if !is_key_order {
                keys.extend(rows.iter().map(|row| self.key_of(row)));
            }
            match lacks_key {
                true => found.add(
                    &rows
                        .iter()
                        .map(|row| self.without_key(row))
                        .collect::<Option<Vec<_>>>()?,
                ),
                false => found.add(&rows),
            }
            if rows.len() < self.size as usize {
                break;
            }

            let mut next = base.clone();
            query::add_filter(&mut next, &format!("{} {operator} {key}", self.key));
            log::progress(&format!("{} rows read", found.rows));
            let following = match found.limit_reached() {
                Some(limits) => Err(Stop::Failed(limits)),
                None => self.fetch(next.clone(), lacks_key, exchange),
            };
            page = match following {
                Ok(page) => page.into(),
                Err(Stop::Rejected(400, _)) if found.count() == 1 => return None,
                Err(stop) => {
                    let order = if is_key_order {
                        String::new()
                    } else {
                        format!(" The rows are in the order of {}.", self.key)
                    };
                    return Some(found.stopped(stop.text() + &order, target::query_text(&next)));
                }
            };
        }
        Some(if is_key_order {
            found
        } else {
            self.in_callers_order(found, &keys, exchange)
        })
    }

    /// Only the appliance knows how it sorts, so it is asked once more, for the keys alone.
    fn in_callers_order(
        &self,
        mut found: Pages,
        keys: &[Option<String>],
        exchange: &mut Exchange,
    ) -> Pages {
        let mut ranks = HashMap::new();
        let mut query = self.query.clone();
        query::set(&mut query, "fields", self.key);
        query::set(&mut query, "limit", self.size);
        for number in 0..=found.count() {
            query::set(&mut query, "page", number);
            let page = match self.fetch(query.clone(), false, exchange) {
                Ok(page) => page,
                Err(stop) => {
                    let why = format!(
                        "They could not be sorted, and are in the order of {}. {}",
                        self.key,
                        stop.text()
                    );
                    return Pages {
                        unfinished: Some(Unfinished { why, next: None }),
                        ..found
                    };
                }
            };
            let rows = array::rows(&page).unwrap_or_default();
            for row in &rows {
                let rank = ranks.len();
                ranks.entry(self.key_of(row)).or_insert(rank);
            }
            if rows.len() < self.size as usize {
                break;
            }
        }
        let whole = found.take_array();
        let mut rows: Vec<_> = keys
            .iter()
            .zip(array::rows(&whole).unwrap_or_default())
            .collect();
        // A row that has gone since it was read comes last.
        rows.sort_by_key(|(key, _)| ranks.get(*key).copied().unwrap_or(usize::MAX));
        let mut sorted = Pages::default();
        for chunk in rows.chunks(self.size as usize) {
            sorted.add(&chunk.iter().map(|(_, row)| *row).collect::<Vec<_>>());
        }
        sorted
    }

    fn fetch(
        &self,
        mut query: Pairs,
        adds_key: bool,
        exchange: &mut Exchange,
    ) -> Result<String, Stop> {
        if let Some(fields) = query::get(&query, "fields").filter(|_| adds_key) {
            let others = fields.split(',').filter(|field| {
                !field
                    .trim()
                    .trim_start_matches('-')
                    .eq_ignore_ascii_case(self.key)
            });
            let mut wanted: Vec<_> = others.collect();
            // A list of exclusions gains the key by not naming it.
            if !fields.starts_with('-') {
                wanted.push(self.key);
            }
            let wanted = wanted.join(",");
            query.retain(|(name, _)| !name.eq_ignore_ascii_case("fields"));
            query.extend((!wanted.is_empty()).then(|| ("fields".to_owned(), wanted)));
        }
        exchange.read_page(self.route.request(self.call, query))
    }

    /// As a filter's literal.
    fn key_of(&self, row: &str) -> Option<String> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(row).ok()?;
        match serde_json::from_str(members.get(self.key)?.get()).ok()? {
            Value::Number(number) => Some(number.to_string()),
            Value::String(text) if !text.contains(['\'', '"', '\\', '*']) => {
                Some(format!("'{text}'"))
            }
            _ => None,
        }
    }

    fn without_key(&self, row: &str) -> Option<String> {
        let mut members: Map<String, Value> = serde_json::from_str(row).ok()?;
        members.shift_remove(self.key);
        serde_json::to_string(&members).ok()
    }
}
