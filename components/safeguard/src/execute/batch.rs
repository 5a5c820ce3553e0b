//! `meta.batch`. A batch's items fail one by one under HTTP 200, so they are counted before any row is cut.

use serde::Serialize;
use serde_json::{Value, json};

use super::array;
use sallyport_guest::Notice;

use crate::failure;

const MAX_MESSAGE_BYTES: usize = 400;
const LABELS: [&str; 3] = ["Name", "RequestId", "Id"];

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    total: usize,
    succeeded: usize,
    failed: usize,
    failures: Vec<Value>,
    /// The failures for whose details there was no room, such as `7,12-40`.
    #[serde(skip_serializing_if = "String::is_empty")]
    other_failed_indexes: String,
}

impl Batch {
    /// None unless `data` is a list of item results. Details and further indexes each get `max_bytes`.
    pub fn of(data: &str, max_bytes: usize) -> Option<Self> {
        let rows = array::rows(data).filter(|rows| !rows.is_empty())?;
        let (mut failures, mut others, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (index, row) in rows.iter().enumerate() {
            let row: Value = serde_json::from_str(row).ok()?;
            let by_status = || {
                row["StatusCodeNumber"]
                    .as_u64()
                    .map(|status| (200..300).contains(&status))
            };
            if row["IsSuccess"].as_bool().or_else(by_status)? {
                continue;
            }
            let details = describe(index, &row);
            bytes += details.to_string().len();
            if bytes <= max_bytes || failures.is_empty() {
                failures.push(details);
            } else {
                others.push(index);
            }
        }
        let (total, failed) = (rows.len(), failures.len() + others.len());
        let other_failed_indexes = sallyport_guest::clip(&ranges(&others), max_bytes);
        Some(Self {
            total,
            succeeded: total - failed,
            failed,
            failures,
            other_failed_indexes,
        })
    }

    pub fn failed_wholly(&self) -> bool {
        self.succeeded == 0
    }

    pub fn notice(&self) -> Option<Notice> {
        let Self {
            total,
            succeeded,
            failed,
            ..
        } = self;
        (*failed > 0).then(|| {
            Notice::new(
                "batch_items_failed",
                format!("{failed} of {total} items failed; {succeeded} were applied."),
            )
            .suggest("Mend and resend only the failures in meta.batch. Indexes count from 0.")
        })
    }
}

fn describe(index: usize, row: &Value) -> Value {
    let (error, request) = (&row["Error"], &row["Request"]);
    let mut labels = LABELS
        .into_iter()
        .filter_map(|name| request.get(name))
        .chain([request]);
    let item = labels.find_map(|label| match label {
        Value::String(text) => Some(Value::from(sallyport_guest::clip(text, 100))),
        _ => label.is_number().then(|| label.clone()),
    });
    let mut texts = vec![
        failure::message_of(error),
        failure::message_of(&error["InnerError"]),
    ];
    texts.extend(failure::invalid_fields(error));
    texts.retain(|text| !text.is_empty());
    json!({
        "index": index,
        "item": item,
        "status": row["StatusCodeNumber"].as_u64(),
        "code": error["Code"].as_u64(),
        "message": sallyport_guest::clip(&texts.join(" "), MAX_MESSAGE_BYTES),
    })
}

fn ranges(indexes: &[usize]) -> String {
    let runs = indexes
        .chunk_by(|one, next| one + 1 == *next)
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            one => one.iter().map(usize::to_string).collect(),
        });
    runs.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_failure_is_shown_however_little_room_there_is() {
        let row = |index: usize| {
            json!({"IsSuccess": ![3, 5, 6, 7, 18].contains(&index), "StatusCodeNumber": 400,
                "Error": {"Code": 70000, "Message": "Taken."}, "Request": {"Name": format!("web{index}")}})
        };
        let batch = Batch::of(&(0..20).map(row).collect::<Value>().to_string(), 100).unwrap();
        let first =
            json!({"index": 3, "item": "web3", "status": 400, "code": 70000, "message": "Taken."});
        let expected = json!({"total": 20, "succeeded": 15, "failed": 5, "failures": [first], "otherFailedIndexes": "5-7,18"});
        assert_eq!(json!(batch), expected);
        assert!(Batch::of(r#"[{"Id":1}]"#, 100).is_none());
    }
}
