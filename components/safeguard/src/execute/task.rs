//! Follows a task that a write started. The appliance reports a failed task under HTTP 2xx; here it is an error.

use serde_json::{Value, json};

use super::{
    envelope::Meta,
    exchange::{Exchange, Received},
    route,
};
use sallyport_guest::{Method, Notice, clip, http, log};

use crate::{
    failure::{self},
    target,
};

const FIRST_PAUSE_MS: u32 = 250;
const LONGEST_PAUSE_MS: u32 = 1000;
const MAX_LOG_LINES: usize = 15;
const MAX_LINE_BYTES: usize = 400;

#[derive(Debug, PartialEq)]
enum Phase {
    Running,
    Done,
    Failed,
}

/// An activity log: an object with a `RequestStatus`.
struct Task(Value);

/// Waits for the task in `received`, if it holds one, and returns the latest data.
pub fn follow(
    received: Received,
    wait_seconds: u32,
    exchange: &mut Exchange,
    meta: &mut Meta,
) -> Result<String, String> {
    let Received {
        mut data,
        location,
        accepted_only,
        time: started,
        ..
    } = received;
    let Some(mut task) = Task::of(&data) else {
        meta.notices
            .extend(accepted_only.then(|| accepted(location.as_deref())));
        return Ok(data);
    };
    let wait_ms = wait_seconds * 1000;
    let (mut waited_ms, mut pause_ms) = (0_u32, FIRST_PAUSE_MS);
    while let Some(path) = location
        .clone()
        .filter(|_| task.phase() == Phase::Running && waited_ms < wait_ms)
    {
        log::progress(&task.headline());
        let delay_ms = pause_ms.min(wait_ms - waited_ms);
        let service = route::service_of(&path);
        let poll = http::Request {
            delay_ms,
            ..http::Request::new(service, Method::Get, path)
        };
        let checked = exchange.read_with_retries(poll).and_then(|latest| {
            let update = Task::of(&latest.data)
                .ok_or_else(|| failure::not_json("something that is no task"))?;
            Ok((update, latest))
        });
        let (update, latest) = match checked {
            Ok(checked) => checked,
            Err(stop) => {
                let message = format!(
                    "The task was started, but checking on it failed. {}",
                    stop.text()
                );
                meta.notices.push(Notice::new("task_check_failed", message));
                break;
            }
        };
        // Slow answers use up the wait as well. The appliance's clock is exact only to the second.
        let seconds = latest
            .time
            .zip(started)
            .map_or(0, |(now, start)| (now - start - 1).clamp(0, 3600) as u32);
        waited_ms = (waited_ms + delay_ms).max(seconds * 1000);
        pause_ms = (2 * pause_ms).min(LONGEST_PAUSE_MS);
        (task, data) = (update, latest.data);
    }
    let phase = task.phase();
    if phase == Phase::Failed {
        return Err(task.failure());
    }
    let mut summary = json!({ "finished": phase == Phase::Done, "state": task.state() });
    if phase == Phase::Running {
        let check = target::call_arguments(
            Method::Get,
            &location.unwrap_or_else(|| task.running_path()),
            &[],
        );
        let notice = Notice::new(
            "task_still_running",
            format!("{}; it has not finished.", task.headline()),
        );
        let advice = format!(
            "Do not start it again. Read RequestStatus.State with Safeguard_Execute {check}"
        );
        meta.notices.push(notice.suggest(advice));
        summary["next_call"] = json!({ "tool": "Safeguard_Execute", "arguments": check });
    }
    meta.task = Some(summary);
    Ok(data)
}

fn accepted(location: Option<&[String]>) -> Notice {
    let advice = match location.map(|path| target::call_arguments(Method::Get, path, &[])) {
        Some(check) => format!("Do not send it again. Check on it with Safeguard_Execute {check}"),
        None => "Do not send it again. Read the object later to see the result.".into(),
    };
    Notice::new(
        "request_accepted",
        "The appliance accepted the request, and may still be at work.",
    )
    .suggest(advice)
}

impl Task {
    fn of(data: &str) -> Option<Self> {
        let likely = data.trim_start().starts_with('{') && data.contains("\"RequestStatus\"");
        let value: Value = serde_json::from_str(likely.then_some(data)?).ok()?;
        value["RequestStatus"].is_object().then_some(Self(value))
    }

    fn state(&self) -> String {
        line(&self.0["RequestStatus"]["State"])
    }

    fn percent(&self) -> f64 {
        self.0["RequestStatus"]["PercentComplete"]
            .as_f64()
            .unwrap_or_default()
    }

    fn phase(&self) -> Phase {
        match self.state().as_str() {
            "Failure" | "Cancelled" | "Rejected" => Phase::Failed,
            state if state == "Success" || self.percent() >= 100.0 => Phase::Done,
            _ => Phase::Running,
        }
    }

    fn headline(&self) -> String {
        format!(
            "Task {} is in state {}, at {}%",
            line(&self.0["Name"]),
            self.state(),
            self.percent()
        )
    }

    /// Where to look when the appliance gave no `Location` on its own origin.
    fn running_path(&self) -> Vec<String> {
        let parts = ["Name", "Id"]
            .into_iter()
            .map_while(|name| self.0[name].as_str());
        ["RunningTasks"]
            .into_iter()
            .chain(parts)
            .map(str::to_owned)
            .collect()
    }

    fn failure(&self) -> String {
        let mut lines = vec![format!("The task failed. {}.", self.headline())];
        for (label, value) in [
            ("Message", &self.0["RequestStatus"]["Message"]),
            ("Id", &self.0["Id"]),
        ] {
            lines.extend((!value.is_null()).then(|| format!("{label}: {}", line(value))));
        }
        let entries = self.0["Log"]
            .as_array()
            .map(Vec::as_slice)
            .unwrap_or_default();
        let shown = &entries[entries.len().saturating_sub(MAX_LOG_LINES)..];
        lines.push(format!(
            "Log (last {} of {} entries):",
            shown.len(),
            entries.len()
        ));
        for entry in shown {
            lines.push(format!(
                "- {}",
                ["Timestamp", "Status", "Message"]
                    .map(|name| line(&entry[name]))
                    .join(" ")
            ));
        }
        lines
            .push(r#"Recipe: Safeguard_Reference {"topic":"workflows","id":"task-triage"}"#.into());
        lines.join("\n")
    }
}

/// A log holds what a managed system said, which must not pass for a line of ours.
fn line(value: &Value) -> String {
    clip(&failure::message_of(value), MAX_LINE_BYTES).replace(['\r', '\n'], " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(state: &str, percent: u8) -> Task {
        let log = json!([{"Timestamp": "t", "Status": "Connecting", "Message": "No\nroute"}]);
        let status = json!({"State": state, "PercentComplete": percent});
        Task::of(&json!({"Name": "CheckPassword", "RequestStatus": status, "Log": log}).to_string())
            .unwrap()
    }

    #[test]
    fn the_state_outranks_the_percentage() {
        for (state, percent, phase) in [
            ("Failure", 100, Phase::Failed),
            ("Cancelled", 10, Phase::Failed),
            ("Success", 0, Phase::Done),
            ("Unknown", 100, Phase::Done),
            ("Queued", 0, Phase::Running),
        ] {
            assert_eq!(task(state, percent).phase(), phase, "{state}");
        }
    }

    #[test]
    fn a_failure_shows_its_log() {
        assert!(
            task("Failure", 100)
                .failure()
                .contains("\n- t Connecting No route\n")
        );
    }
}
