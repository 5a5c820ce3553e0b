//! `sallyport safeguard` and its subcommands.

mod app_settings;
mod arguments;
mod doctor;
mod folders;
mod login;
mod options;
mod page;
mod relay;
mod start;

use std::process::ExitCode;

use anyhow::Result;
use sallyport_observe::Console;
use sallyport_sandbox::Precompiled;
use tracing::Level;

pub use self::{
    arguments::Arguments,
    login::sign_in,
    options::{Connection, SIGN_IN_VARIABLES},
};
use self::{arguments::Command, start::Start};
use crate::{
    options::{lenient_boolean, variable},
    output::BadSettings,
};

pub async fn run(mut arguments: Arguments, tools: Option<Precompiled>) -> Result<ExitCode> {
    let command = arguments.command.take();
    let debugs = lenient_boolean(
        "SAFEGUARD_MCP_DEBUG_SDK_LOGGING",
        variable("SAFEGUARD_MCP_DEBUG_SDK_LOGGING").as_deref(),
    );
    let level = match command {
        _ if debugs == Some(true) => Level::DEBUG,
        Some(_) => Level::WARN,
        None => Level::INFO,
    };
    arguments
        .operations
        .start_logging(level, Console::Stderr, None)
        .map_err(BadSettings)?;
    let simulator = arguments.demo.safeguard().await?;
    if let Some(simulator) = &simulator {
        arguments.connection.point_at(simulator);
    }
    if let (None, Some(unused)) = (&command, arguments.connection.proxy.unused()) {
        tracing::warn!("{unused}");
    }
    let start = Start {
        arguments,
        simulator,
        tools,
    };
    match command {
        Some(Command::Login(login)) => {
            let listen = start.arguments.guard_rails.page_listen;
            login.run(&start.rsts().map_err(BadSettings)?, listen).await
        }
        Some(Command::Logout(logout)) => logout.run(&start.rsts().map_err(BadSettings)?).await,
        Some(Command::Doctor) => doctor::run(&start).await,
        Some(Command::Call(call)) => start.call(call).await,
        None if start.arguments.http => start.serve_http().await,
        None => start.serve_stdio().await,
    }
}
