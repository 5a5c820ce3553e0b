//! Platform tasks. Each is a row of the password audit log that ends after some polls; a failed one is still 2xx.

use serde_json::{Value, json};

use super::error::Outcome;
use super::request::Request;
use super::{entities, query, time, writes};
use crate::state::State;
use crate::store::{items, merge};
use crate::tokens::guid;
use crate::wire::Reply;

const LOG: &str = "AuditLog/Passwords";

pub fn start(state: &mut State, request: &Request) -> Outcome {
    let (account, asset) = match request.path {
        [list @ ("AssetAccounts" | "Assets"), id, ..] if entities::names_a_row(request) => {
            let row = state.store.rows(list)[writes::position(&state.store, list, id)?].clone();
            if *list == "Assets" {
                (Value::Null, row)
            } else {
                (row.clone(), row["Asset"].clone())
            }
        }
        _ => (Value::Null, Value::Null),
    };
    let (id, name) = (guid(), request.path.last().copied().unwrap_or_default());
    let mut task = json!({
        "Id": id,
        "LogTime": time::now(),
        "UserId": request.user["Id"],
        "UserProperties": {"UserName": request.user["Name"], "UserDisplayName": request.user["DisplayName"]},
        "Name": name,
        "AssetId": asset["Id"],
        "AssetName": asset["Name"],
        "AccountId": account["Id"],
        "AccountName": account["Name"],
    });
    report(&mut task, "Running", "Connecting to the asset.");

    let polls = state.behaviour.task_polls;
    // An account whose tasks have been failing goes on failing.
    let fails =
        state.behaviour.tasks_fail || account["TaskProperties"]["HasAccountTaskFailure"] == true;
    let location = format!(
        "{}/service/core/v4/{LOG}/{name}/{id}",
        request.call.origin()
    );
    if polls == 0 {
        finish(&mut task, fails);
    } else {
        state.tasks.insert(id, (polls, fails));
    }
    let reply =
        Reply::json(if polls == 0 { 201 } else { 202 }, &task).header("location", &location);
    state.store.edit(LOG, |rows| rows.push(task));
    Ok(reply)
}

pub fn poll(state: &mut State, request: &Request, id: &str) -> Outcome {
    let position = writes::position(&state.store, LOG, id)?;
    match state.tasks.remove(id) {
        Some((..=1, fails)) => state
            .store
            .edit(LOG, |rows| finish(&mut rows[position], fails)),
        Some((polls, fails)) => {
            state.tasks.insert(id.to_owned(), (polls - 1, fails));
        }
        None => {}
    }
    query::one(request, &state.store.rows(LOG)[position])
}

fn finish(task: &mut Value, fails: bool) {
    if fails {
        report(
            task,
            "Failure",
            "The asset refused the service account's credentials.",
        );
    } else {
        report(task, "Success", "The task completed.");
    }
}

fn report(task: &mut Value, state: &str, message: &str) {
    let is_running = state == "Running";
    let mut log = items(&task["Log"]).to_vec();
    log.push(json!({"Timestamp": time::now(), "Status": state, "Message": message}));
    let status = json!({
        "State": state,
        "PercentComplete": if is_running { 50 } else { 100 },
        "Cancellable": is_running,
        "StartTime": task["LogTime"],
        "EndTime": (!is_running).then(time::now),
        "Message": message,
    });
    merge(task, json!({"RequestStatus": status, "Log": log}));
}
