//! One case: the settings, the calls that it makes, and the record of what they did.

use std::{
    pin::pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use sallyport_policy::{Guards, Policy, Rules, Upload};
use serde_json::{Value, json};

use super::{
    appliance::SECRET,
    directory::{Directory, request},
    outcome,
    shell::{Shell, Trouble},
};
use crate::{
    Answer, Call, Caller, Chosen, Gate, Link, Order, PageAccess, Report, Source, Step, Stores,
    sender::Sender,
};

pub const NONE: Value = Value::Null;

pub struct World {
    pub shell: Shell,
    pub policy: Arc<Policy>,
    pub caller: Arc<Caller>,
    pub page: Option<PageAccess>,
    pub stores: Stores,
    pub command: Option<Chosen>,
    /// The latest that a call gave.
    pub undo_id: Option<String>,
    pub link: Option<Link>,
}

/// The cases of one test. Dropping it compares them with that test's snapshot.
#[derive(Default)]
pub struct Cases(String);

impl Cases {
    /// `writes` is how many requests other than GET the appliance must have received.
    #[track_caller]
    pub fn add(&mut self, title: &str, writes: usize, act: impl FnOnce(&mut World)) {
        let mut world = World::default();
        act(&mut world);
        let state = world.shell.state();
        let log = Vec::from_iter(state.log.iter().map(|line| line.trim_end())).join("\n");
        assert_eq!(state.writes, writes, "{title}:\n{log}");
        assert!(
            state.troubles.is_empty(),
            "{title}: a trouble never struck:\n{log}"
        );
        self.0 += &format!("# {title}\n{}\n\n", without_random_ids(&log));
    }
}

impl Drop for Cases {
    fn drop(&mut self) {
        let test = std::thread::current();
        if let Some(name) = test.name().filter(|_| !std::thread::panicking()) {
            let name = name.trim_start_matches("tests::").replace("::", "-");
            insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
                insta::assert_snapshot!(name, self.0);
            });
        }
    }
}

fn without_random_ids(log: &str) -> String {
    let steady = |word: &str| match (word.get(1..9).map(hex::decode), word.starts_with('u')) {
        (Some(Ok(_)), true) => format!("ID{}", &word[9..]),
        _ => word.to_owned(),
    };
    log.split_inclusive(' ').map(steady).collect()
}

/// None if it waits for ever.
pub fn run<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

pub fn step(line: &str, body: Value) -> Step {
    request(line, body).into()
}

pub fn with_file(mut step: Step, text: &str) -> Step {
    step.request.file = Some(Arc::new(Upload {
        name: "a.txt".into(),
        bytes: Vec::from(text).into(),
    }));
    step
}

/// As step `number`, whose `<Field>` is filled from the reply to the row at `source`.
pub fn building_on(source: usize, number: u32, line: &str, body: Value) -> Step {
    let marked = |text: &str| text.replace(['<', '>'], "\u{e000}");
    let body = marked(&body.to_string()).parse().unwrap();
    Step {
        source: Some(source),
        number,
        ..step(&marked(line), body)
    }
}

impl Default for World {
    fn default() -> Self {
        let shell = Shell::default();
        shell.state().answer = Some(Answer::Accepted(json!({"confirm": true})));
        Self {
            shell,
            policy: Arc::new(Policy {
                product: Box::new(Directory::default()),
                guards: Guards::default(),
            }),
            caller: Arc::new(Caller::named("me")),
            page: None,
            stores: Stores::default(),
            command: None,
            undo_id: None,
            link: None,
        }
    }
}

impl World {
    pub fn policy(&mut self) -> &mut Policy {
        Arc::get_mut(&mut self.policy).unwrap()
    }

    pub fn guards(&mut self) -> &mut Guards {
        &mut self.policy().guards
    }

    pub fn rule(&mut self, line: &str) {
        self.guards().rules = Rules::parse(&line.replacen(' ', " unlisted ", 1), &[]).unwrap();
    }

    pub fn with_journal(&mut self) -> &mut Self {
        self.stores.journal = Some(Arc::new(self.shell.clone()));
        self
    }

    pub fn with_parking(&mut self) -> &mut Self {
        self.stores.parking = Some(Arc::default());
        self
    }

    pub fn with_page(&mut self) -> &mut Self {
        self.page = Some(PageAccess {
            url: "https://page.test".into(),
            takes_approvals: true,
        });
        self
    }

    /// None for a client that cannot ask.
    pub fn answers(&mut self, answer: Option<Answer>) -> &mut Self {
        self.shell.state().answer = answer;
        self
    }

    pub fn holds(&mut self, path: &str, value: Value) -> &mut Self {
        self.shell.state().appliance.0.insert(path.into(), value);
        self
    }

    pub fn held(&self, path: &str) -> Value {
        self.shell
            .state()
            .appliance
            .0
            .get(path)
            .cloned()
            .unwrap_or_default()
    }

    /// For the line of the log that starts so, once `skipped` such lines have passed.
    pub fn on(&mut self, start: &str, skipped: usize, trouble: Trouble) -> &mut Self {
        self.shell
            .state()
            .troubles
            .push((start.into(), skipped, trouble));
        self
    }

    pub fn replies(&mut self, start: &str, status: u16, body: Value) -> &mut Self {
        self.on(start, 0, Trouble::Reply(status, body.to_string()))
    }

    /// Keeps only the lines so far that hold one of these texts. With none, what was only set-up is forgotten.
    pub fn keep_lines(&mut self, texts: &[&str]) -> &mut Self {
        self.shell
            .state()
            .log
            .retain(|line| texts.iter().any(|text| line.contains(text)));
        self
    }

    pub fn call(&mut self) -> Call {
        Call {
            policy: self.policy.clone(),
            caller: self.caller.clone(),
            tool: "tool".into(),
            instance: None,
            page: self.page.clone(),
            stores: self.stores.clone(),
            upload: None,
            command: self.command.take(),
        }
    }

    pub fn sender(&mut self) -> Sender<Shell> {
        let Call {
            policy,
            caller,
            tool,
            stores,
            ..
        } = self.call();
        Sender::new(self.shell.clone(), policy, caller, tool, None, stores)
    }

    pub fn gate(&mut self) -> Gate<Shell> {
        Gate::new(self.shell.clone(), self.call())
    }

    pub fn send(&mut self, line: &str, body: Value) -> &mut Self {
        self.send_all([step(line, body)])
    }

    /// One after another, in one call.
    pub fn send_all(&mut self, steps: impl IntoIterator<Item = Step>) -> &mut Self {
        let mut gate = self.gate();
        for step in steps {
            let answer = run(gate.send(step)).map(|answer| outcome::answer(&answer));
            self.show(answer.unwrap_or("no end".into()));
        }
        self.end(&gate);
        self
    }

    pub fn apply(&mut self, steps: impl IntoIterator<Item = Step>) -> Report {
        self.order(Order {
            what: Source::Steps(Vec::from_iter(steps)),
            is_dry_run: false,
            expect: None,
        })
    }

    pub fn order(&mut self, order: Order) -> Report {
        let mut gate = self.gate();
        let report = run(gate.apply(order)).unwrap();
        self.show(outcome::report(&report));
        self.end(&gate);
        report
    }

    pub fn undo(&mut self) -> Report {
        let what = Source::Undo(self.undo_id.clone().unwrap());
        self.order(Order {
            what,
            is_dry_run: false,
            expect: None,
        })
    }

    /// Writes down what the tool gets, which must hold no secret.
    pub fn show(&mut self, mut text: String) {
        assert!(!text.contains(SECRET), "{text}");
        if let Some((_, rest)) = text.split_once("https://page.test/reveal?r=") {
            let encoded = rest.lines().next().unwrap().to_owned();
            let link = Link::decode(&encoded).unwrap();
            let facts = json!({"steps": link.steps.len(), "parked": link.parked_as.is_some(), "rows": link.has_rows, "undo": link.undo_id.is_some(), "user": link.user});
            text = text.replace(&encoded, &facts.to_string());
            self.link = Some(link);
        }
        self.shell
            .note(format!("=> {}", text.replace('\n', "\n   ")));
    }

    fn end(&mut self, gate: &Gate<Shell>) {
        let undoable = gate.undoable();
        if self.stores.journal.is_some() {
            self.show(format!(
                "has written: {}{}",
                gate.has_written(),
                outcome::undoable(&undoable)
            ));
        }
        self.undo_id = undoable.id.or(self.undo_id.take());
    }
}
