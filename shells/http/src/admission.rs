//! How many requests may be under way, in all and for one caller, and how many bytes their bodies may hold.
//! Past that, the refusal is immediate.

use std::{collections::HashMap, net::IpAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{StatusCode, header};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use parking_lot::Mutex;
use sallyport_observe::metrics;

use crate::reply::{self, Response};

/// What a body may hold without asking, so that large ones never crowd out ordinary calls.
const OWN_BYTES: usize = 64 << 10;
/// What all bodies together may hold beyond that.
const SHARED_BYTES: usize = 32 << 20;
const BODY_TIME: Duration = Duration::from_secs(30);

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
    shared_bytes: usize,
    each: HashMap<Who, usize>,
}

pub(crate) struct Admission {
    max: usize,
    max_each: usize,
    counts: Arc<Mutex<Counts>>,
}

pub(crate) struct Ticket {
    who: Who,
    shared_bytes: usize,
    counts: Arc<Mutex<Counts>>,
}

impl Admission {
    pub(crate) fn new(max: usize, max_each: usize) -> Self {
        Self {
            max,
            max_each,
            counts: Arc::default(),
        }
    }

    pub(crate) fn enter(&self, who: Who) -> Result<Ticket, Box<Response>> {
        let mut counts = self.counts.lock();
        let is_unverified = matches!(who, Who::Unverified(_));
        let limit = if counts.all >= self.max
            || (is_unverified && counts.unverified >= unreserved(self.max))
        {
            "SALLYPORT_MAX_CALLS"
        } else if counts
            .each
            .get(&who)
            .is_some_and(|count| *count >= self.max_each)
        {
            "SALLYPORT_MAX_CALLS_PER_CALLER"
        } else {
            counts.all += 1;
            counts.unverified += usize::from(is_unverified);
            *counts.each.entry(who).or_default() += 1;
            return Ok(Ticket {
                who,
                shared_bytes: 0,
                counts: self.counts.clone(),
            });
        };
        Err(too_many(&format!("calls at once ({limit})")))
    }
}

impl Ticket {
    pub(crate) async fn read_body(
        &mut self,
        body: &mut Incoming,
        limit: usize,
    ) -> Result<Bytes, Box<Response>> {
        read_body(body, limit, |length| self.make_room(length)).await
    }

    /// Claims room for a body that has grown to this size, until the call ends.
    fn make_room(&mut self, body_bytes: usize) -> Result<(), Box<Response>> {
        let more = body_bytes.saturating_sub(OWN_BYTES + self.shared_bytes);
        let most = if matches!(self.who, Who::Unverified(_)) {
            unreserved(SHARED_BYTES)
        } else {
            SHARED_BYTES
        };
        let mut counts = self.counts.lock();
        if more > most.saturating_sub(counts.shared_bytes) {
            return Err(too_many("large requests at once"));
        }
        counts.shared_bytes += more;
        self.shared_bytes += more;
        Ok(())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        counts.all -= 1;
        counts.shared_bytes -= self.shared_bytes;
        counts.unverified -= usize::from(matches!(self.who, Who::Unverified(_)));
        if let Some(count) = counts.each.remove(&self.who).filter(|count| *count > 1) {
            counts.each.insert(self.who, count - 1);
        }
    }
}

/// Needs no ticket, so that senders who never finish hold none.
pub(crate) async fn read_form(body: &mut Incoming) -> Result<Bytes, Box<Response>> {
    read_body(body, OWN_BYTES, |_| Ok(())).await
}

async fn read_body(
    body: &mut Incoming,
    limit: usize,
    mut make_room: impl FnMut(usize) -> Result<(), Box<Response>>,
) -> Result<Bytes, Box<Response>> {
    let too_large = || {
        reply::text(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The body is over the limit of {limit} bytes. Split the request.\n"),
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large().into());
    }
    let reading = async {
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame
                .map_err(|_| reply::text(StatusCode::BAD_REQUEST, "The body ended early.\n"))?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
            if bytes.len() > limit {
                return Err(Box::new(too_large()));
            }
            make_room(bytes.len())?;
        }
        Ok::<Bytes, Box<Response>>(bytes.into())
    };
    let late = |_| {
        reply::text(
            StatusCode::REQUEST_TIMEOUT,
            "The body did not arrive within 30 seconds.\n",
        )
    };
    tokio::time::timeout(BODY_TIME, reading)
        .await
        .map_err(late)?
}

/// A quarter of any room is kept for callers who have proved themselves.
fn unreserved(room: usize) -> usize {
    room - room / 4
}

fn too_many(what: &str) -> Box<Response> {
    metrics::refusal("too-many-calls");
    let refusal = reply::text(
        StatusCode::TOO_MANY_REQUESTS,
        format!("Too many {what}. Try again in a second.\n"),
    );
    reply::with_header(refusal, header::RETRY_AFTER, "1").into()
}
