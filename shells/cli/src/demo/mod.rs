//! The simulated appliances from the command line: the tour, `--demo`, and `demo serve`.

mod client;
mod tour;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Args, Subcommand};
use sallyport_demo::{Options, PASSWORD, Simulator};
use serde_json::json;

const RECORDS_IN_A_WEEK: usize = 1700;

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A folder with Core.json, Appliance.json and Notification.json, to serve instead of the small built-in ones
    #[arg(long, value_name = "FOLDER", global = true)]
    specs: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run both simulators on loopback until interrupted, and print their addresses as one JSON line
    Serve,
}

#[derive(Args)]
pub struct Attach {
    /// Use a simulated appliance that runs inside this process
    #[arg(long, global = true)]
    demo: bool,
}

impl Attach {
    pub fn is_on(&self) -> bool {
        self.demo
    }

    pub async fn safeguard(&self) -> Result<Option<Simulator>> {
        if !self.demo {
            return Ok(None);
        }
        let simulator = Simulator::safeguard(Options::default()).await?;
        // This is the demo's published password, and bypasses the log only because the scrubber would hide it.
        eprintln!(
            "The simulated appliance is at https://{}. Its sign-in page takes admin and {PASSWORD}.",
            simulator.host()
        );
        Ok(Some(simulator))
    }

    /// Three consoles, each with a week of logs. None without `--demo`.
    pub async fn safeline(&self) -> Result<Vec<Simulator>> {
        let mut consoles = Vec::new();
        for seed in (1..=3).filter(|_| self.demo) {
            let console = Simulator::safeline(Options::default()).await?;
            console.add_week(seed, RECORDS_IN_A_WEEK);
            consoles.push(console);
        }
        Ok(consoles)
    }
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let safeguard = Simulator::safeguard(Options {
        specs: arguments.specs,
        port: 0,
    })
    .await?;
    let Some(Command::Serve) = arguments.command else {
        return tour::play(&safeguard).await;
    };
    let (stopped, safeline) = (
        crate::serve::stop_signal()?,
        Simulator::safeline(Options::default()).await?,
    );
    let address = |simulator: &Simulator| json!({"host": simulator.host(), "cert_sha256": simulator.cert_sha256(), "ca_pem": simulator.ca_pem()});
    crate::output::print(
        &json!({"safeguard": address(&safeguard), "safeline": address(&safeline)}).to_string(),
    )?;
    stopped.await;
    Ok(ExitCode::SUCCESS)
}
