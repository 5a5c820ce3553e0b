//! The one-time values that this process has accepted, each kept until it would have expired anyway.

use std::collections::HashMap;

use parking_lot::Mutex;
use sallyport_observe::unix_now;
use sha2::{Digest, Sha256};

const MAX_REMEMBERED: usize = 100_000;

#[derive(Default)]
pub struct UsedOnce(Mutex<Used>);

#[derive(Default)]
struct Used {
    expiries: HashMap<[u8; 32], u64>,
    last_sweep: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    First,
    Replayed,
    /// Not seen before, but too many are outstanding to remember one more.
    Unknown,
}

impl UsedOnce {
    pub fn note(&self, id: &str, expires: u64) -> Use {
        let mut used = self.0.lock();
        let now = unix_now();
        if used.last_sweep != now {
            used.expiries.retain(|_, expires| *expires >= now);
            used.last_sweep = now;
        }
        let digest: [u8; 32] = Sha256::digest(id).into();
        if used.expiries.contains_key(&digest) {
            return Use::Replayed;
        }
        if used.expiries.len() >= MAX_REMEMBERED {
            return Use::Unknown;
        }
        used.expiries.insert(digest, expires);
        Use::First
    }
}
