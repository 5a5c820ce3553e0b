//! Plans that wait in memory: one too large for a link, or the rest of one that stopped.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use crate::{random::random, step::Step};

const LIFETIME: Duration = Duration::from_secs(3600);
const MAX_BYTES: usize = 64 << 20;
/// A further plan takes the place of the user's oldest.
const MAX_PLANS_PER_USER: usize = 8;
/// What a step takes beside its body.
const STEP_BYTES: usize = 512;

#[derive(Default)]
pub struct Parking(Mutex<Vec<Parked>>);

struct Parked {
    id: String,
    user: i64,
    since: Instant,
    bytes: usize,
    steps: Arc<Vec<Step>>,
}

impl Parking {
    /// None if there is no room.
    pub(crate) fn park(&self, user: i64, steps: Vec<Step>) -> Option<String> {
        let size = |step: &Step| {
            let file = step
                .request
                .file
                .as_ref()
                .map_or(0, |file| file.bytes.len());
            STEP_BYTES + file + step.request.body.as_ref().map_or(0, String::len)
        };
        let bytes = steps.iter().map(size).sum();
        let mut plans = self.live();
        if plans.iter().filter(|plan| plan.user == user).count() >= MAX_PLANS_PER_USER
            && let Some(oldest) = plans.iter().position(|plan| plan.user == user)
        {
            plans.remove(oldest);
        }
        if plans.iter().map(|plan| plan.bytes).sum::<usize>() + bytes > MAX_BYTES {
            return None;
        }
        let id = format!("p{}", hex::encode(random::<8>()));
        plans.push(Parked {
            id: id.clone(),
            user,
            since: Instant::now(),
            bytes,
            steps: Arc::new(steps),
        });
        Some(id)
    }

    pub(crate) fn get(&self, user: i64, id: &str) -> Option<Vec<Step>> {
        let found = self
            .live()
            .iter()
            .find(|plan| plan.id == id && plan.user == user)?
            .steps
            .clone();
        Some(found.to_vec())
    }

    /// False if it was taken before, so that no plan runs twice.
    pub(crate) fn take(&self, id: &str) -> bool {
        let mut plans = self.live();
        let position = plans.iter().position(|plan| plan.id == id);
        position.map(|position| plans.remove(position)).is_some()
    }

    fn live(&self) -> MutexGuard<'_, Vec<Parked>> {
        let mut plans = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        plans.retain(|plan| plan.since.elapsed() < LIFETIME);
        plans
    }
}
