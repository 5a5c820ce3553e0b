//! A command gets a credential only after the target, the person and the audit have had their say.

use std::sync::Arc;

use async_trait::async_trait;
use sallyport_policy::{Login, LoginSecret};
use serde_json::json;

use super::{
    appliance::SECRET,
    shell::{Shell, Trouble},
    world::{Cases, NONE, World, step},
};
use crate::{Answer, Command, Connected, Intent, Ran, SendError};

const CHECK_OUT: &str = "POST Requests/1/CheckOut";

#[derive(Clone)]
struct Uptime {
    shell: Shell,
    uses_ssh: bool,
    needs_yes: bool,
}

#[async_trait]
impl Command for Uptime {
    fn uses_ssh(&self) -> bool {
        self.uses_ssh
    }

    fn intent(&self, _: &Login) -> Result<Intent, String> {
        if self.shell.note("check the command".into()).is_some() {
            return Err("it does not run there".into());
        }
        let fingerprint = self.uses_ssh.then(|| "SHA256:abc".into());
        Ok(Intent {
            name: "up".into(),
            line: "uptime".into(),
            fingerprint,
            needs_yes: self.needs_yes,
        })
    }

    async fn connect(&self, login: &Login) -> Result<Box<dyn Connected>, String> {
        match self.shell.note(format!("connect to port {}", login.port)) {
            Some(_) => Err("The host key differs.".into()),
            None => Ok(Box::new(self.clone())),
        }
    }
}

#[async_trait]
impl Connected for Uptime {
    async fn run(self: Box<Self>, secret: LoginSecret) -> Result<Ran, SendError> {
        assert!(matches!(secret, LoginSecret::Password(password) if *password == SECRET));
        match self.shell.note("run".into()) {
            Some(Trouble::Error(error)) => Err(error),
            Some(_) => std::future::pending().await,
            None => Ok(Ran {
                exit_status: Some(3),
                output: json!({"stdout": "up"}),
            }),
        }
    }
}

impl World {
    fn with_command(&mut self, uses_ssh: bool, needs_yes: bool) -> &mut Self {
        self.command = Some(Ok(Arc::new(Uptime {
            shell: self.shell.clone(),
            uses_ssh,
            needs_yes,
        })));
        self
    }
}

#[test]
fn the_credential_is_checked_out_last() {
    let mut cases = Cases::default();
    cases.add("over SSH, once", 1, |world| {
        _ = world.with_command(true, true).send_all([
            step("GET Me", NONE),
            step(CHECK_OUT, NONE),
            step(CHECK_OUT, NONE),
        ])
    });
    cases.add("a program", 1, |world| {
        _ = world.with_command(false, true).send(CHECK_OUT, NONE)
    });
    for (title, answer) in [
        ("no", Some(Answer::Declined)),
        ("nobody to ask", None),
        ("a later answer", Some(Answer::Deferred)),
    ] {
        cases.add(title, 0, |world| {
            _ = world
                .with_command(false, true)
                .answers(answer)
                .send(CHECK_OUT, NONE)
        });
    }
    cases.add("no audit", 0, |world| {
        world.shell.state().audit_fails = true;
        world.with_command(false, false).send(CHECK_OUT, NONE);
    });
    cases.add("no such command", 0, |world| {
        world.command = Some(Err("it is not listed".into()));
        world.send(CHECK_OUT, NONE);
    });
}

#[test]
fn each_failure_says_whether_anything_ran() {
    let mut cases = Cases::default();
    let reply = |status, body: &str| Trouble::Reply(status, body.into());
    for (title, writes, start, trouble) in [
        (
            "someone else's request",
            0,
            "GET Requests",
            reply(200, r#"{"UserId":8}"#),
        ),
        (
            "no request",
            0,
            "GET Requests",
            reply(404, r#"{"UserId":7}"#),
        ),
        ("an error", 0, "GET Requests", reply(500, r#"{"UserId":7}"#)),
        ("another asset", 0, "check", Trouble::Hang),
        ("another host key", 0, "connect", Trouble::Hang),
        ("the checkout is refused", 1, "POST", reply(403, "{}")),
        ("it gives nothing", 1, "POST", reply(200, "")),
        (
            "the sign-in fails",
            1,
            "run",
            Trouble::Error(SendError::NotSent("The sign-in failed.".into())),
        ),
        (
            "the connection breaks",
            1,
            "run",
            Trouble::Error(SendError::Unanswered("It broke.".into())),
        ),
        ("the call is dropped", 1, "run", Trouble::Hang),
    ] {
        cases.add(title, writes, |world| {
            _ = world
                .with_command(false, false)
                .on(start, 0, trouble)
                .send(CHECK_OUT, NONE)
        });
    }
}
