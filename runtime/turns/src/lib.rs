//! Turns at something scarce: so many in all, and fewer for each key, so that no one key can take them all.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct Turns<K> {
    all: Arc<Semaphore>,
    for_each_key: usize,
    keys: Mutex<HashMap<K, Weak<Semaphore>>>,
}

/// Ends when dropped.
pub struct Turn {
    _permits: [Option<OwnedSemaphorePermit>; 2],
}

impl<K: Eq + Hash> Turns<K> {
    pub fn new(in_all: usize, for_each_key: usize) -> Self {
        Self {
            all: Arc::new(Semaphore::new(in_all)),
            for_each_key,
            keys: Mutex::default(),
        }
    }

    /// One at a time for each key, and any number of keys.
    pub fn locks() -> Self {
        Self::new(Semaphore::MAX_PERMITS, 1)
    }

    /// A key waits among its own first, so its queue never stands before another key.
    pub async fn take(&self, key: K) -> Turn {
        let own = self.queue_of(key).acquire_owned().await.ok();
        let shared = self.all.clone().acquire_owned().await.ok();
        Turn {
            _permits: [own, shared],
        }
    }

    fn queue_of(&self, key: K) -> Arc<Semaphore> {
        let mut keys = self.keys.lock();
        if let Some(queue) = keys.get(&key).and_then(Weak::upgrade) {
            return queue;
        }
        // Sweeping only when the map would grow keeps the cost of one turn constant.
        if keys.len() == keys.capacity() {
            keys.retain(|_, queue| queue.strong_count() > 0);
        }
        let queue = Arc::new(Semaphore::new(self.for_each_key));
        keys.insert(key, Arc::downgrade(&queue));
        queue
    }
}

#[cfg(test)]
mod tests {
    use std::{
        pin::Pin,
        task::{Context, Poll, Waker},
    };

    use super::*;

    fn granted(waiting: &mut Pin<Box<impl Future<Output = Turn>>>) -> Option<Turn> {
        match waiting
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(turn) => Some(turn),
            Poll::Pending => None,
        }
    }

    #[test]
    fn a_key_with_a_queue_does_not_stand_before_other_keys() {
        let turns = Turns::new(2, 1);
        let [mut first, mut second, mut other, mut third] =
            ["busy", "busy", "other", "third"].map(|key| Box::pin(turns.take(key)));
        let held = granted(&mut first).unwrap();
        assert!(granted(&mut second).is_none());
        let _others = granted(&mut other).unwrap();
        assert!(granted(&mut third).is_none(), "all turns are taken");
        drop(held);
        assert!(granted(&mut second).is_none());
        assert!(granted(&mut third).is_some() && granted(&mut second).is_some());
    }
}
