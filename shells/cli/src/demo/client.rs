//! The tour's MCP client: it starts this same binary, plays a step, and shows a part of the result.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use rmcp::{
    ClientHandler, ErrorData, RoleClient, ServiceExt,
    model::{
        CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
        ProtocolVersion,
    },
    service::{RequestContext, RunningService},
};
use sallyport_demo::CANARY;
use serde_json::{Map, Value, json};
use tokio::process::{Child, Command};

use crate::{call::text_of, output::print};

const WIDTH: usize = 146;

pub struct Step {
    pub story: &'static str,
    pub tool: &'static str,
    pub arguments: Value,
    /// Words that the result must hold.
    pub expected: &'static str,
    pub shown: Shown,
}

/// The part of a result that is worth reading.
pub enum Shown {
    Text,
    /// The first line that holds this text.
    LineWith(&'static str),
    /// These fields of the object, or of each row, at a JSON pointer.
    Fields(&'static str, &'static [&'static str]),
}

impl Shown {
    fn lines(&self, result: &Value) -> Option<Vec<String>> {
        let (part, names) = match self {
            Self::Text => return Some(result.as_str()?.lines().map(str::to_owned).collect()),
            Self::LineWith(text) => {
                let line = result.as_str()?.lines().find(|line| line.contains(text))?;
                return Some(vec![line.to_owned()]);
            }
            Self::Fields(pointer, names) => (result.pointer(pointer)?, names),
        };
        let line = |row: &Value| {
            let fields = names
                .iter()
                .map(|name| Some(format!("{name}: {}", plain(row.get(name)?))));
            Some(fields.collect::<Option<Vec<_>>>()?.join("   "))
        };
        part.as_array()
            .map_or(std::slice::from_ref(part), Vec::as_slice)
            .iter()
            .map(line)
            .collect()
    }
}

/// Whether the client can put a question to its person, who then says yes.
#[derive(Clone, Copy, PartialEq)]
pub enum Person {
    Agrees,
    CannotBeAsked,
}

impl ClientHandler for Person {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::V_2025_11_25;
        info.capabilities.elicitation = (*self == Self::Agrees).then(Default::default);
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let question = plain(&json!(request)["message"]);
        for line in question
            .lines()
            .filter(|line| !line.is_empty())
            .chain(["(The person says yes.)"])
        {
            // A closed stdout ends the tour at its next line.
            let _ = print(&format!("  ? {}", cut(line)));
        }
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(json!({"confirm": true})))
    }
}

pub struct Client {
    service: RunningService<RoleClient, Person>,
    server: Child,
}

impl Client {
    pub async fn start(
        arguments: &[&str],
        variables: &[(&str, &str)],
        person: Person,
    ) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        // The person's own settings must not point the tour at a real appliance. Windows needs SYSTEMROOT for sockets.
        command
            .env_clear()
            .envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command
            .args(arguments)
            .envs(variables.iter().copied())
            .env("SALLYPORT_LOG_LEVEL", "warn")
            .current_dir(std::env::temp_dir());
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let pipes = server
            .stdout
            .take()
            .zip(server.stdin.take())
            .context("the server has no pipes")?;
        Ok(Self {
            service: person.serve(pipes).await?,
            server,
        })
    }

    /// Tells the step, shows its call and a part of the result, and returns the whole result.
    pub async fn play(
        &self,
        Step {
            story,
            tool,
            arguments,
            expected,
            shown,
        }: Step,
    ) -> Result<Value> {
        print(&format!("\n{story}\n  > {tool}"))?;
        let arguments: Map<String, Value> = serde_json::from_value(arguments)?;
        for (name, value) in &arguments {
            print(&format!("  >   {name}: {}", plain(value)))?;
        }
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);
        let text = text_of(&self.service.call_tool(request).await?);
        ensure!(
            !text.contains(CANARY),
            "the result of {tool} holds a secret"
        );
        ensure!(
            text.contains(expected),
            "the tour expected `{expected}`, but got: {text}"
        );
        let result = serde_json::from_str(&text).unwrap_or(text.into());
        for line in shown
            .lines(&result)
            .with_context(|| format!("the tour cannot show this result: {result}"))?
        {
            print(&format!("  < {}", cut(&line)))?;
        }
        Ok(result)
    }

    pub async fn stop(mut self) -> Result<()> {
        self.service.cancel().await?;
        ensure!(
            self.server.wait().await?.success(),
            "the server did not end cleanly"
        );
        Ok(())
    }
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn cut(line: &str) -> String {
    line.char_indices().nth(WIDTH).map_or_else(
        || line.to_owned(),
        |(end, _)| format!("{}...", &line[..end]),
    )
}
