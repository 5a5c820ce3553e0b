//! `login` and `logout`: a bearer for clients that cannot do OAuth.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, anyhow, ensure};
use chrono::DateTime;
use clap::Args;
use sallyport_policy::visible;
use sallyport_safeguard_session::{Attempt, ReturnTo, Rsts, SignInError};
use sallyport_upstream::{Token, WireError};
use serde_json::json;

use super::options::interactive;
use crate::{
    output::{BadSettings, print},
    private_file, serve,
};

#[derive(Args)]
pub struct Login {
    /// Print the token and nothing else
    #[arg(long)]
    print_bearer_only: bool,
    /// Save the token to this owner-only file instead of printing it
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Logout {
    /// The file that holds the token, or - for stdin. It is not deleted
    #[arg(long, value_name = "FILE", default_value = "-")]
    input: PathBuf,
}

pub fn explain(error: SignInError) -> anyhow::Error {
    match error {
        SignInError::Wire(WireError::Distrusted(_)) => {
            anyhow!(
                "{error}. Set SAFEGUARD_CA_FILE or SAFEGUARD_CERT_SHA256 or, as the last resort, give --ignore-ssl (SAFEGUARD_IGNORE_SSL=true)"
            )
        }
        _ => error.into(),
    }
}

/// Tells the person on stderr how to sign in, and waits for them.
pub async fn sign_in(rsts: &Rsts, listen: Option<SocketAddr>) -> Result<Token> {
    let signing_in = async {
        let attempt = Attempt::start(rsts, &interactive(ReturnTo::Own(listen))).await?;
        eprintln!("{}", visible(&attempt.steps()));
        attempt.finish(rsts, || ()).await
    };
    tokio::select! {
        token = signing_in => token.map_err(explain),
        () = serve::stop_signal()? => Err(anyhow!("the sign-in was cancelled")),
    }
}

impl Login {
    pub async fn run(self, rsts: &Rsts, listen: Option<SocketAddr>) -> Result<ExitCode> {
        let token = sign_in(rsts, listen).await?;
        if let Err(error) = self.hand_over(rsts, &token) {
            // Nobody will ever hold this token, so it should not stay valid.
            let fate = match rsts.revoke(&token).await {
                Ok(_) => "was revoked",
                Err(_) => "stays valid until it expires",
            };
            return Err(error.context(format!("the token could not be handed over, and {fate}")));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn hand_over(&self, rsts: &Rsts, token: &Token) -> Result<ExitCode> {
        if let Some(path) = &self.output {
            save(path, token)?;
        }
        let expiry = token
            .expires()
            .and_then(|at| DateTime::from_timestamp(at.try_into().ok()?, 0));
        let summary = format!(
            "Signed in to {}.{}",
            rsts.origin.host(),
            expiry
                .map(|at| format!(" The token expires at {at}."))
                .unwrap_or_default()
        );
        match (&self.output, self.print_bearer_only) {
            (Some(_), true) => Ok(ExitCode::SUCCESS),
            (Some(path), false) => print(&format!(
                "{summary}\nIt is saved in {}, which only you can read.",
                path.display()
            )),
            (None, true) => print(token.expose()),
            (None, false) => {
                let entry = json!({"type": "http", "url": "https://mcp.example.com/mcp", "headers": {"Authorization": "Bearer TOKEN"}});
                print(&format!(
                    "{summary}\n\n{}\n\nPut it in place of TOKEN in your client's entry (under \"servers\" in VS Code, else \"mcpServers\"):\n\
                     \"safeguard\": {entry}\n\nRevoke it with `sallyport safeguard logout`.",
                    token.expose()
                ))
            }
        }
    }
}

fn save(path: &Path, token: &Token) -> Result<()> {
    private_file::create_folder(path)?;
    private_file::write(path, token.expose().as_bytes())
}

impl Logout {
    pub async fn run(self, rsts: &Rsts) -> Result<ExitCode> {
        let token = self.token().map_err(BadSettings)?;
        let was_valid = rsts.revoke(&token).await.map_err(explain)?;
        print(if was_valid {
            "Token revoked."
        } else {
            "The token was already invalid."
        })
    }

    fn token(&self) -> Result<Token> {
        let text = if self.input.as_os_str() == "-" {
            sallyport_files::text::read_stdin()
        } else {
            sallyport_files::text::read(&self.input)
        }?;
        let text = text.trim();
        ensure!(
            !text.is_empty(),
            "the input holds no token; pipe one in, or give --input FILE"
        );
        ensure!(
            !text.trim_end_matches('=').contains('='),
            "the input holds NAME=value; give the token alone"
        );
        // The appliance would call anything else invalid, and the real token would live on.
        let is_bare = text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte));
        ensure!(
            is_bare,
            "the input must be the token alone, with no quotes, spaces or other lines"
        );
        Ok(Token::new(text.to_owned()))
    }
}
