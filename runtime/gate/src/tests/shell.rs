//! A platform and a journal store in memory, which write down all that the gate asks of them.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use serde_json::{Value, json};

use super::appliance::{Appliance, SECRET};
use crate::{
    Answer, Approved, AuditError, Connection, Decision, Event, JournalStore, Level, Lock, Need,
    Platform, Question, RawReply, SendError, Stop,
};

/// What happens in place of the usual, or just before it.
pub enum Trouble {
    Reply(u16, String),
    Error(SendError),
    Hang,
    /// Someone else stores this value. Null deletes it.
    Change(&'static str, Value),
}

#[derive(Default)]
pub struct State {
    pub appliance: Appliance,
    /// For the next line of the log that starts so, after that many have passed.
    pub troubles: Vec<(String, usize, Trouble)>,
    /// None if the client cannot ask.
    pub answer: Option<Answer>,
    pub defers_offers: bool,
    pub audit_fails: bool,
    pub can_renew: bool,
    pub is_stopping: bool,
    pub elapsed: Duration,
    pub journals: BTreeMap<(String, String), String>,
    /// How many more times a journal can be written. None for no limit.
    pub journal_room: Option<usize>,
    pub subjects: Vec<String>,
    pub writes: usize,
    pub log: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Shell(Arc<Mutex<State>>);

impl Shell {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Writes the line down, and returns any trouble that was waiting for it.
    pub fn note(&self, line: String) -> Option<Trouble> {
        let mut state = self.state();
        let waiting = state
            .troubles
            .iter()
            .position(|(start, ..)| line.starts_with(start));
        state.log.push(line);
        let position = waiting?;
        if let Some(fewer) = state.troubles[position].1.checked_sub(1) {
            state.troubles[position].1 = fewer;
            return None;
        }
        match state.troubles.remove(position).2 {
            Trouble::Change(path, Value::Null) => _ = state.appliance.0.remove(path),
            Trouble::Change(path, value) => _ = state.appliance.0.insert(path.into(), value),
            other => return Some(other),
        }
        None
    }

    fn note_event(&self, event: &Event) {
        let mut fields = event.fields(str::to_owned);
        assert!(!fields.to_string().contains(SECRET), "{fields}");
        let members = fields.as_object_mut().unwrap();
        members.retain(|name, value| name != "tool" && !value.is_null());
        let values = members
            .values()
            .map(|value| value.as_str().map_or(value.to_string(), str::to_owned));
        self.note(format!("  audit {}", Vec::from_iter(values).join(" ")));
    }

    fn write_journal(&self, owner: &str, id: &str, text: &str) -> io::Result<()> {
        assert!(!text.contains(SECRET), "{text}");
        let mut state = self.state();
        if let Some(room) = &mut state.journal_room {
            *room = room.checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
        }
        *state.journals.entry((owner.into(), id.into())).or_default() += text;
        state
            .log
            .push(format!("  journal +{}", text.lines().count()));
        Ok(())
    }
}

struct Held(Shell, String);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.note(format!("  unlock {}", self.1));
    }
}

impl Platform for Shell {
    async fn connect(&mut self, need: Need, _: bool) -> Result<Connection, Stop> {
        match need {
            Need::NoToken => self.note("  with no token".into()),
            Need::HeldToken => self.note("  with the token that is held".into()),
            Need::Token => None,
        };
        Ok(Connection {
            origin: "https://vault.test".into(),
        })
    }

    async fn send(&mut self, request: Approved) -> Result<RawReply, SendError> {
        let (method, target) = (
            request.method().as_str(),
            request.target().replace("%2C", ","),
        );
        let target = target.strip_prefix("/api/").unwrap();
        let (kind, bytes) = request.body().unwrap_or(("application/json", b""));
        let kind = if kind == "application/json" {
            String::new()
        } else {
            format!("({kind}) ")
        };
        let line = format!("{method} {target} {kind}{}", String::from_utf8_lossy(bytes));
        assert_eq!(request.needs_token(), target != "Status");
        self.state().writes += usize::from(method != "GET");
        let (status, body) = match self.note(line) {
            Some(Trouble::Reply(status, body)) => (status, body),
            Some(Trouble::Error(error)) => return Err(error),
            Some(_) => std::future::pending().await,
            None => {
                let body = serde_json::from_slice(bytes).unwrap_or_default();
                let answer = self.state().appliance.answer(method, target, body);
                answer.map_or((404, json!({"Message": "no"}).to_string()), |value| {
                    (200, value.to_string())
                })
            }
        };
        Ok(RawReply::new(status, |_| None, body.into(), "token"))
    }

    async fn drop_token(&mut self) -> bool {
        self.note("  drop the token".into());
        self.state().can_renew
    }

    fn cannot_ask(&self) -> Option<&'static str> {
        self.state().answer.is_none().then_some("nobody is there")
    }

    async fn ask(&mut self, subject: &str, question: &Question) -> Answer {
        let message = question.parameters()["message"]
            .as_str()
            .unwrap()
            .replace('\n', "\n  | ");
        assert!(!message.contains(SECRET), "{message}");
        self.note(format!("ask {message}"));
        let mut state = self.state();
        state.subjects.push(subject.into());
        state.answer.clone().unwrap()
    }

    async fn offer(&mut self, _: &str, question: &Question) -> Answer {
        self.note(format!("offer {}", question.parameters()["message"]));
        if self.state().defers_offers {
            Answer::Deferred
        } else {
            Answer::CannotAsk
        }
    }

    async fn record_intent(&mut self, event: Event) -> Result<(), AuditError> {
        if self.state().audit_fails {
            return Err(AuditError);
        }
        self.note_event(&event);
        Ok(())
    }

    fn record(&self, event: Event) {
        let is_plain_read = event.decision == Decision::Sent
            && event.method.as_str() == "GET"
            && event.ids.is_empty();
        if !is_plain_read {
            self.note_event(&event);
        }
    }

    fn log(&self, _: Level, line: &str) {
        self.note(format!("  log {line}"));
    }

    async fn progress(&mut self, note: &str) {
        self.note(format!("  progress {note}"));
    }

    fn scrub(&self, text: &str) -> String {
        text.replace("a-long-token", "*")
    }

    async fn lock(&mut self, key: &str) -> Lock {
        self.note(format!("  lock {key}"));
        Box::new(Held(self.clone(), key.into()))
    }

    async fn sleep(&mut self, time: Duration) -> Result<(), Stop> {
        self.note(format!("  sleep {time:?}"));
        match self.state().is_stopping {
            true => Err(Stop::Unavailable("The server is stopping.".into())),
            false => Ok(()),
        }
    }

    fn elapsed(&self) -> Duration {
        self.state().elapsed
    }

    async fn compute<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let is_sound = self
            .state()
            .troubles
            .pop_if(|(start, ..)| start == "compute")
            .is_none();
        is_sound.then(work)
    }
}

impl JournalStore for Shell {
    fn create(&self, owner: &str, id: &str, text: &str) -> io::Result<()> {
        if self
            .state()
            .journals
            .contains_key(&(owner.into(), id.into()))
        {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        self.write_journal(owner, id, text)
    }

    fn append(&self, owner: &str, id: &str, text: &str) -> io::Result<()> {
        self.write_journal(owner, id, text)
    }

    fn read(&self, owner: &str, id: &str) -> io::Result<String> {
        assert!(
            id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            "{id} is no file's name"
        );
        let text = self
            .state()
            .journals
            .get(&(owner.into(), id.into()))
            .cloned();
        text.ok_or(io::ErrorKind::NotFound.into())
    }

    fn latest(&self, owner: &str) -> Vec<(String, String)> {
        let state = self.state();
        let own = state.journals.keys().filter(|(folder, _)| folder == owner);
        own.map(|(_, id)| (id.clone(), "today".into())).collect()
    }
}
