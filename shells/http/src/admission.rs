//! How many requests may be under way, in all and for one caller. Past that, the refusal is immediate.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use http::{StatusCode, header};

use crate::reply::{self, Response};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Who {
    /// By the digest of a bearer that is known to be good.
    Verified([u8; 32]),
    /// Inventing bearers earns no more room.
    Unverified(IpAddr),
    /// One of the holders of a token that all clients share.
    Admitted(IpAddr),
}

#[derive(Default)]
struct Counts {
    all: usize,
    unverified: usize,
    each: HashMap<Who, usize>,
}

pub(crate) struct Admission {
    max: usize,
    max_each: usize,
    counts: Arc<Mutex<Counts>>,
}

pub(crate) struct Ticket {
    who: Who,
    counts: Arc<Mutex<Counts>>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Admission {
    pub(crate) fn new(max: usize, max_each: usize) -> Self {
        Self { max, max_each, counts: Arc::default() }
    }

    pub(crate) fn enter(&self, who: Who) -> Result<Ticket, Box<Response>> {
        let mut counts = lock(&self.counts);
        let is_unverified = matches!(who, Who::Unverified(_));
        // A quarter of the room is kept for callers who have proved themselves.
        let limit = if counts.all >= self.max || (is_unverified && counts.unverified >= self.max - self.max / 4) {
            "SALLYPORT_MAX_CALLS"
        } else if counts.each.get(&who).is_some_and(|count| *count >= self.max_each) {
            "SALLYPORT_MAX_CALLS_PER_CALLER"
        } else {
            counts.all += 1;
            counts.unverified += usize::from(is_unverified);
            *counts.each.entry(who).or_default() += 1;
            return Ok(Ticket { who, counts: self.counts.clone() });
        };
        sallyport_host::count_refusal("too-many-calls");
        let refusal = reply::text(
            StatusCode::TOO_MANY_REQUESTS,
            format!("Too many calls at once ({limit}). Try again in a second.\n"),
        );
        Err(reply::with_header(refusal, header::RETRY_AFTER, "1").into())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut counts = lock(&self.counts);
        counts.all -= 1;
        counts.unverified -= usize::from(matches!(self.who, Who::Unverified(_)));
        if let Some(count) = counts.each.remove(&self.who).filter(|count| *count > 1) {
            counts.each.insert(self.who, count - 1);
        }
    }
}
