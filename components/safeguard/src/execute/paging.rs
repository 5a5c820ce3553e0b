//! `meta.paging`. Following `next` yields every row once, also after rows were dropped to fit.
//!
//! The appliance can start a page only at a multiple of `limit`. So a cut page ends at a multiple of the number of
//! rows that fit, and `next` goes on from there with that number as its limit.

use serde::Serialize;

use super::query;
use crate::target::{self, Pairs};

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Paging {
    pub page: u32,
    pub limit: Option<u32>,
    pub returned: usize,
    pub limit_source: &'static str,
    pub more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The request that a list's rows answer.
pub struct Page {
    /// As sent, defaults included.
    pub query: Pairs,
    pub limit_is_default: bool,
    /// The operation is a GET that takes paging options.
    pub continues: bool,
}

impl Page {
    /// A list that ignores `limit` arrives whole. This many of its rows belong to earlier pages.
    pub fn earlier_rows(&self, received: usize) -> usize {
        let page = query::number(&self.query, "page").unwrap_or(0) as usize;
        let ignored =
            query::limit(&self.query).filter(|limit| self.continues && received > *limit as usize);
        ignored.map_or(0, |limit| page.saturating_mul(limit as usize).min(received))
    }

    pub fn whole(&self, received: usize) -> Paging {
        let limit = query::limit(&self.query);
        let page = query::number(&self.query, "page").unwrap_or(0);
        // More rows than the limit mean that the operation ignores it and sent them all.
        let full = limit.filter(|limit| *limit as usize == received);
        let limit_source = match limit {
            None => "none",
            Some(_) if self.limit_is_default => "auto",
            Some(_) => "explicit",
        };
        let next = full
            .filter(|_| self.continues)
            .map(|limit| self.query_for(u64::from(page) + 1, limit.into()));
        Paging {
            page,
            limit,
            returned: received,
            limit_source,
            more: full.is_some(),
            next,
        }
    }

    /// When only `room` rows fit, at least one. `returned` says how many to show.
    pub fn cut(&self, received: usize, room: usize) -> Paging {
        let whole = self.whole(received);
        let start = match whole.limit {
            Some(limit) => Some(u64::from(whole.page) * u64::from(limit)),
            None => (whole.page == 0).then_some(0),
        };
        let (start, step) = (start.filter(|_| self.continues), room as u64);
        let returned = room - start.map_or(0, |start| (start % step) as usize);
        Paging {
            returned,
            more: true,
            next: start.map(|start| self.query_for(start / step + 1, step)),
            ..whole
        }
    }

    fn query_for(&self, page: u64, limit: u64) -> String {
        let mut query = self.query.clone();
        query::set(&mut query, "limit", limit);
        query::set(&mut query, "page", page);
        target::query_text(&query)
    }
}
