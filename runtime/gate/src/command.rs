//! Hands a credential to a listed command. The tool gets only the command's masked output.
//!
//! Order matters: read the target from the appliance, check the command against it, ask, write the
//! audit line, connect, and only then check the credential out.

use std::sync::Arc;

use async_trait::async_trait;
use sallyport_policy::{Admitted, Login, LoginSecret, Logins, Refusal, Rule, visible};
use serde_json::{Value, json};

use crate::{
    confirm::put_question,
    event::{Decision, Event},
    naming::quoted,
    platform::{Platform, SendError},
    response::{Payload, Response, Stop},
    sender::Sender,
};

/// The command that a call names, or why it names none that can run.
pub type Chosen = Result<Arc<dyn Command>, String>;

/// One of the operator's commands, with the values of this call. Only the native host has any.
#[async_trait]
pub trait Command: Send + Sync {
    fn uses_ssh(&self) -> bool;

    /// What it would do there, or why it must not.
    fn intent(&self, login: &Login) -> Result<Intent, String>;

    /// Does all that needs no secret, such as checking the host key.
    async fn connect(&self, login: &Login) -> Result<Box<dyn Connected>, String>;
}

#[async_trait]
pub trait Connected: Send {
    /// Runs the command once.
    async fn run(self: Box<Self>, secret: LoginSecret) -> Result<Ran, SendError>;
}

pub struct Intent {
    pub name: String,
    /// Exactly what is run.
    pub line: String,
    /// The host key's fingerprint, for a command that runs over SSH.
    pub fingerprint: Option<String>,
    pub needs_yes: bool,
}

pub struct Ran {
    pub exit_status: Option<u32>,
    /// For the tool. The secret is masked in it.
    pub output: Value,
}

pub(crate) async fn deliver<P: Platform>(
    sender: &mut Sender<P>,
    checkout: &Admitted,
    chosen: Chosen,
) -> Result<Response, Stop> {
    let policy = sender.policy.clone();
    let (command, logins) = match (chosen, policy.product.logins()) {
        (Ok(command), Some(logins)) => (command, logins),
        (chosen, _) => return Err(refuse(sender, checkout, chosen.err().unwrap_or_default())),
    };
    let login = read_login(sender, logins, checkout, command.uses_ssh()).await?;
    let intent = command
        .intent(&login)
        .map_err(|why| refuse(sender, checkout, why))?;
    let event = Event {
        command: Some(format!(
            "{} as {} on {}: {}",
            intent.name, login.account, login.asset, intent.line
        )),
        ..sender.event(checkout)
    };
    if intent.needs_yes {
        ask(sender, &event, question(&intent, &login)).await?;
    }
    sender
        .record_intent(event.with(Decision::Running, None))
        .await?;

    let connected = command.connect(&login).await.map_err(|why| {
        sender.platform.record(event.with(Decision::NotRun, None));
        Stop::Unavailable(format!("{why} Nothing was checked out or run."))
    })?;
    let opened = sender.send(checkout, None).await?;
    let Some(secret) = opened
        .secret
        .and_then(|secret| logins.login_secret(&secret))
    else {
        sender.platform.record(event.with(Decision::NotRun, None));
        return match opened.response.succeeded() {
            true => Err(Stop::Unavailable(
                "Nothing was run: the checkout gave neither a password nor a key.".into(),
            )),
            false => Ok(opened.response),
        };
    };

    sender.begin(event.clone());
    let ran = connected.run(secret).await;
    sender.finish(match &ran {
        Ok(ran) => event.with(
            Decision::Ran,
            ran.exit_status.and_then(|status| status.try_into().ok()),
        ),
        Err(SendError::Unanswered(_)) => event.with(Decision::NoAnswer, None),
        Err(_) => event.with(Decision::NotRun, None),
    });
    match ran {
        Ok(ran) => Ok(Response {
            status: 200,
            payload: Payload::Json(ran.output.to_string()),
            ..Response::default()
        }),
        Err(SendError::Unanswered(why)) => Err(Stop::OutcomeUnknown(why)),
        Err(SendError::NotSent(why)) => Err(Stop::Unavailable(format!("{why} Nothing was run."))),
        Err(SendError::TryAgain) => Err(Stop::Unavailable("Nothing was run.".into())),
    }
}

async fn read_login<P: Platform>(
    sender: &mut Sender<P>,
    logins: &dyn Logins,
    checkout: &Admitted,
    needs_port: bool,
) -> Result<Login, Stop> {
    let user = sender.current_user().await?.id;
    let owner = sender
        .policy
        .product
        .entities()
        .and_then(|entities| entities.owner(&checkout.target));
    let owner = match owner {
        Some(request) => found(sender.read(request).await?)?,
        None => Value::Null,
    };
    let mut login = logins
        .login(&checkout.target, &owner, user)
        .map_err(|why| refuse(sender, checkout, why))?;
    if let Some(request) = logins.port_request(&owner).filter(|_| needs_port) {
        login.port = logins
            .port(&found(sender.read(request).await?)?)
            .unwrap_or(login.port);
    }
    Ok(login)
}

/// Null for what the appliance does not have. A fault must not pass for that.
fn found(response: Response) -> Result<Value, Stop> {
    match response.json() {
        _ if response.status == 404 => Ok(Value::Null),
        entity @ Value::Object(_) if response.succeeded() => Ok(entity),
        _ => Err(Stop::Unavailable(format!(
            "Nothing was checked out or run: the appliance did not say where the account is (HTTP {}). Try again.",
            response.status
        ))),
    }
}

fn question(intent: &Intent, login: &Login) -> String {
    let address = login.address.as_deref().unwrap_or("no address");
    let mut lines = vec![
        format!(
            "The agent wants to run the command {}:",
            quoted(&intent.name)
        ),
        String::new(),
        format!("  {}", intent.line),
        String::new(),
        format!(
            "Account: {} on {}",
            quoted(&login.account),
            quoted(&login.asset)
        ),
    ];
    lines.extend(match &intent.fingerprint {
        Some(fingerprint) => [
            format!("Address: {address}, port {}", login.port),
            format!("Host key: {fingerprint}"),
        ],
        None => [
            format!("Address: {address}"),
            "It runs on Sallyport's own machine.".to_owned(),
        ],
    });
    lines
        .iter()
        .map(|line| visible(line))
        .collect::<Vec<_>>()
        .join("\n")
}

async fn ask<P: Platform>(
    sender: &mut Sender<P>,
    event: &Event,
    message: String,
) -> Result<(), Stop> {
    let appliance = sender.connect(sallyport_policy::Effects::READ).await?;
    let message = format!("{message}\nCredential from: {}", appliance.host());
    let subject = json!([event.route, message]).to_string();
    let answer = match sender.platform.cannot_ask() {
        Some(why) => Err(why),
        None => put_question(sender, &subject, message).await,
    };
    let decision = answer.map_err(|why| {
        let reason = format!("this command needs a person's yes, but {why}. The person can run it with Sallyport's `call` command in a terminal");
        let refusal = Refusal::new(Rule::Confirmation, reason);
        sender.record_refusal(event, &refusal);
        refusal
    })?;
    sender.platform.record(event.with(decision, None));
    if decision == Decision::Confirmed {
        Ok(())
    } else {
        Err(sender.wait_for_answer())
    }
}

fn refuse<P: Platform>(sender: &Sender<P>, checkout: &Admitted, reason: String) -> Stop {
    sender.refuse(checkout, Refusal::new(Rule::Command, visible(&reason)))
}
