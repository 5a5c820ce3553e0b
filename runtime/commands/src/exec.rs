//! Starts the operator's program: no shell, a clean environment, and the password in one variable.

use std::{process::Stdio, time::Duration};

use async_trait::async_trait;
use sallyport_gate::{Connected, Ran, SendError};
use sallyport_policy::LoginSecret;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::Command,
    time::timeout,
};

use crate::output::{End, Output, Stream};

/// Windows cannot open a socket without the second.
const KEPT_VARIABLES: &[&str] = if cfg!(windows) {
    &["PATH", "SystemRoot"]
} else {
    &["PATH"]
};
/// For the rest of the output, once the program has ended.
const DRAIN_TIME: Duration = Duration::from_secs(2);

pub(crate) struct Program {
    pub words: Vec<String>,
    pub secret_env: String,
    pub time_limit: Duration,
}

#[async_trait]
impl Connected for Program {
    async fn run(self: Box<Self>, secret: LoginSecret) -> Result<Ran, SendError> {
        let (LoginSecret::Password(password), [program, arguments @ ..]) =
            (&secret, &self.words[..])
        else {
            return Err(SendError::NotSent("This command takes a password.".into()));
        };
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .env(&self.secret_env, password.as_str());
        command.envs(
            KEPT_VARIABLES
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn().map_err(|error| {
            SendError::NotSent(format!("The program {program} did not start: {}. An operator must install it, or mend the commands file.", error.kind()))
        })?;

        let group = Group(child.id());
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let mut output = Output::default();
        let reading = async {
            tokio::join!(
                read(stdout, &mut output.stdout),
                read(stderr, &mut output.stderr)
            )
        };
        let end = {
            let waiting = async {
                let status = timeout(self.time_limit, child.wait()).await;
                drop(group);
                match status {
                    Ok(status) => status
                        .ok()
                        .and_then(|status| status.code())
                        .map_or(End::Killed, |code| End::Exit(code.cast_unsigned())),
                    Err(_) => End::TimeLimit(self.time_limit),
                }
            };
            tokio::pin!(reading, waiting);
            tokio::select! {
                _ = &mut reading => waiting.await,
                end = &mut waiting => {
                    let _ = timeout(DRAIN_TIME, reading).await;
                    end
                }
            }
        };
        Ok(output.finish(end, &secret))
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, stream: &mut Stream) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        stream.push(&buffer[..length]);
    }
}

/// Ends whatever the program started, since that holds the password too.
struct Group(
    #[cfg_attr(windows, expect(dead_code, reason = "Windows has no process groups"))] Option<u32>,
);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self
            .0
            .and_then(|id| rustix::process::Pid::from_raw(id.cast_signed()))
        {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}
