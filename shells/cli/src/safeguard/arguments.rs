//! The command line of `sallyport safeguard`.

use clap::{Args, Subcommand};

use super::{
    folders::Folders,
    login,
    options::{Connection, GuardRails},
    relay::Relay,
};
use crate::{
    call, demo,
    options::{Http, Operations},
    proxy::ProxySetting,
};

const SIGN_IN_HELP: &str = "Over stdio a person signs in with a browser. For an unattended sign-in, set \
    SAFEGUARD_PROVIDER (such as local), SAFEGUARD_USER and SAFEGUARD_PASSWORD; they have no flags.";

#[derive(Args)]
#[command(after_help = SIGN_IN_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub(super) command: Option<Command>,
    /// Serve many people over HTTP, each with their own bearer, instead of one over stdio
    #[arg(long, global = true)]
    pub(super) http: bool,
    #[command(flatten)]
    pub(super) demo: demo::Attach,
    #[command(flatten)]
    pub(super) connection: Connection,
    #[command(flatten)]
    pub(super) guard_rails: GuardRails,
    #[command(flatten)]
    pub(super) folders: Folders,
    #[command(flatten)]
    pub(super) operations: Operations,
    #[command(flatten)]
    pub(super) web: Http,
    #[command(flatten)]
    pub(super) relay: Relay,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Sign in with a browser, and print or save a bearer for an HTTP server
    Login(login::Login),
    /// Revoke a bearer
    Logout(login::Logout),
    /// Check the settings and the appliance, and say how to mend what fails
    Doctor,
    /// Run one tool and print its result
    Call(call::Arguments),
}

impl Arguments {
    pub fn proxy(&mut self) -> &mut ProxySetting {
        &mut self.connection.proxy
    }

    pub fn serves_http(&self) -> bool {
        self.http && self.command.is_none()
    }
}
