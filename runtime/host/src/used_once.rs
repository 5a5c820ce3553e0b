//! The one-time values that this process has accepted, each kept until it would have expired anyway.

use std::{collections::HashMap, sync::Mutex};

use sha2::{Digest, Sha256};

use crate::{lock, unix_now};

const MAX_REMEMBERED: usize = 100_000;

#[derive(Default)]
pub struct UsedOnce(Mutex<Used>);

#[derive(Default)]
struct Used {
    expiries: HashMap<[u8; 32], u64>,
    swept: u64,
}

impl UsedOnce {
    /// Whether this is the value's first use. None if it is, but too many are outstanding to remember one more.
    pub fn first_use(&self, id: &str, expires: u64) -> Option<bool> {
        let (mut used, now, id) = (lock(&self.0), unix_now(), Sha256::digest(id).into());
        if std::mem::replace(&mut used.swept, now) != now {
            used.expiries.retain(|_, expires| *expires >= now);
        }
        if used.expiries.contains_key::<[u8; 32]>(&id) {
            return Some(false);
        }
        (used.expiries.len() < MAX_REMEMBERED).then(|| used.expiries.insert(id, expires).is_none())
    }
}
