//! Reads every page of a list that is live, and hands over each row once.
//!
//! Paging is by offset, so each row that arrives meanwhile repeats one on the next page. Only the
//! latest ids are kept to find those, so memory does not grow with the rows.

use std::collections::{HashSet, VecDeque};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::console::{Console, Fault};

const PAGE_SIZE: u64 = 100;
const REMEMBERED_IDS: usize = 5000;
const RETRY_PAUSE_MS: u32 = 500;

pub trait Listed: DeserializeOwned {
    /// None if the row has nothing that tells it from another.
    fn id(&self) -> Option<String>;
}

#[derive(Deserialize)]
#[serde(bound = "T: DeserializeOwned")]
struct Page<T> {
    #[serde(alias = "nodes")]
    data: Option<Vec<T>>,
    total: u64,
}

#[derive(Default)]
struct LatestIds {
    set: HashSet<String>,
    order: VecDeque<String>,
}

/// An error means that `visit` has seen only some of the rows.
pub fn read_all<T: Listed>(
    console: &mut Console,
    path: &[&str],
    filters: &[(String, String)],
    mut visit: impl FnMut(T) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut latest = LatestIds::default();
    let (mut received, mut distinct, mut least_total, mut last_total) = (0, 0, u64::MAX, None);
    for number in 1.. {
        let Page { data, total } = page::<T>(console, path, filters, number)?;
        let growth = total.saturating_sub(last_total.replace(total).unwrap_or(total));
        if growth + PAGE_SIZE > REMEMBERED_IDS as u64 {
            return Err("the log grows too fast to count; give an earlier end"
                .to_owned()
                .into());
        }
        least_total = least_total.min(total);

        let (rows, before) = (data.unwrap_or_default(), distinct);
        received += rows.len() as u64;
        for row in rows {
            if row.id().is_none_or(|id| latest.is_new(id)) {
                distinct += 1;
                visit(row)?;
            }
        }
        // A page of repeats is explained only by new rows. Otherwise the console ignores `page`.
        if received >= total || (distinct == before && total <= least_total) {
            break;
        }
    }
    if distinct < least_total {
        return Err(format!(
            "the console counts {least_total} rows, but its pages held {distinct}; call again"
        )
        .into());
    }
    Ok(())
}

/// The entry of `searched` for one list of one instance.
pub fn searched(instance: &str, log: &str, matched: u64, outcome: &Result<(), Fault>) -> Value {
    let mut entry = json!({"instance_id": instance, "log": log, "matched": matched, "complete": outcome.is_ok()});
    if let Err(fault) = outcome {
        entry["error"] = fault.cause.as_str().into();
    }
    entry
}

fn page<T: Listed>(
    console: &mut Console,
    path: &[&str],
    filters: &[(String, String)],
    number: u64,
) -> Result<Page<T>, Fault> {
    let mut query = filters.to_vec();
    query.extend([
        ("page".to_owned(), number.to_string()),
        ("page_size".to_owned(), PAGE_SIZE.to_string()),
    ]);
    let data = match console.get_text(path, query.clone(), 0) {
        // The earlier pages came, so the fault may pass.
        Err(_) if number > 1 => console.get_text(path, query, RETRY_PAUSE_MS)?,
        other => other?,
    };
    serde_json::from_str(data.get()).map_err(|_| {
        "the reply is no list with a total; this SafeLine version may not be supported"
            .to_owned()
            .into()
    })
}

impl LatestIds {
    fn is_new(&mut self, id: String) -> bool {
        if !self.set.insert(id.clone()) {
            return false;
        }
        self.order.push_back(id);
        if self.order.len() > REMEMBERED_IDS
            && let Some(oldest) = self.order.pop_front()
        {
            self.set.remove(&oldest);
        }
        true
    }
}
