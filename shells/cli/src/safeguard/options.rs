//! How to reach the appliance, and what an agent may do there.

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Error, Result};
use clap::Args;
use sallyport_commands::Commands;
use sallyport_demo::Simulator;
use sallyport_observe::Audit;
use sallyport_perimeter::appliance_url;
use sallyport_policy::{Access, Confirm, Credentials, Guards, Rules, parse_choice};
use sallyport_product_safeguard::{WIRE, parse_rules};
use sallyport_safeguard_session::{Interactive, Password, ReturnTo, Rsts};
use sallyport_upstream::{Network, Origin, Trust};

use crate::{
    options::{count, lenient_boolean, variable},
    proxy::ProxySetting,
};

/// They have no flags, as other users of a machine can read a command line.
pub const SIGN_IN_VARIABLES: [&str; 3] =
    ["SAFEGUARD_PROVIDER", "SAFEGUARD_USER", "SAFEGUARD_PASSWORD"];

#[derive(Args)]
#[command(next_help_heading = "Appliance")]
pub struct Connection {
    /// The appliance's name or address, with an optional port
    #[arg(long, env = "SAFEGUARD_HOST", global = true)]
    pub host: Option<String>,
    /// A PEM file of CAs to trust beside the system's
    #[arg(long, env = "SAFEGUARD_CA_FILE", value_name = "FILE", global = true)]
    ca_file: Option<PathBuf>,
    /// Trust only the certificate with this SHA-256 fingerprint
    #[arg(long, env = "SAFEGUARD_CERT_SHA256", value_name = "HEX", global = true)]
    cert_sha256: Option<String>,
    /// Skip TLS verification. The last resort: anyone on the path can then take the token
    #[arg(long, env = "SAFEGUARD_IGNORE_SSL", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", global = true)]
    ignore_ssl: Option<String>,
    #[command(flatten)]
    pub proxy: ProxySetting,
    /// Seconds that one request to the appliance may take
    #[arg(long, env = "SALLYPORT_TIMEOUT_SECONDS", value_name = "N", default_value = "60", value_parser = count(), global = true)]
    timeout_seconds: usize,
    /// The appsettings.json to read, in place of the one in the working folder or beside the binary
    #[arg(
        long,
        env = "SALLYPORT_SETTINGS_FILE",
        value_name = "FILE",
        global = true
    )]
    pub settings_file: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Guard rails")]
pub struct GuardRails {
    /// What an agent may do: full, requests or read-only
    #[arg(
        long,
        env = "SALLYPORT_ACCESS",
        value_name = "MODE",
        default_value = "full", value_parser = parse_choice::<Access>,
        global = true
    )]
    access: Access,
    /// How a credential reaches the person: link, inline or off
    #[arg(
        long,
        env = "SALLYPORT_CREDENTIALS",
        value_name = "MODE",
        default_value = "link", value_parser = parse_choice::<Credentials>,
        global = true
    )]
    pub credentials: Credentials,
    /// What a person must confirm: dangerous, deletes, writes or none
    #[arg(
        long,
        env = "SALLYPORT_CONFIRM",
        value_name = "MODE",
        default_value = "dangerous", value_parser = parse_choice::<Confirm>,
        global = true
    )]
    confirm: Confirm,
    /// Allow and deny rules on method and path
    #[arg(
        long,
        env = "SALLYPORT_POLICY_FILE",
        value_name = "FILE",
        global = true
    )]
    policy_file: Option<PathBuf>,
    /// The commands that Safeguard_Run may run with a credential. Without it there is no such tool
    #[arg(
        long,
        env = "SALLYPORT_COMMANDS_FILE",
        value_name = "FILE",
        global = true
    )]
    commands_file: Option<PathBuf>,
    /// Over stdio and for `login`, where the browser reaches this process, such as 0.0.0.0:8765 in a container. Default: a free port of loopback
    #[arg(
        long,
        env = "SALLYPORT_PAGE_LISTEN",
        value_name = "ADDRESS",
        global = true
    )]
    pub page_listen: Option<SocketAddr>,
}

/// Some if all three variables are set.
pub fn password() -> Option<Password> {
    match SIGN_IN_VARIABLES.map(variable) {
        [Some(provider), Some(user), Some(password)] => {
            return Some(Password::new(
                provider,
                user.trim().to_owned(),
                password.into(),
            ));
        }
        [_, None, None] => {}
        _ => tracing::warn!(
            "a person will sign in, as a password needs all of {}",
            SIGN_IN_VARIABLES.join(", ")
        ),
    }
    None
}

pub fn interactive(return_to: ReturnTo) -> Interactive {
    Interactive {
        provider: variable("SAFEGUARD_PROVIDER"),
        return_to,
        page: sallyport_oauth::sign_in_outcome,
    }
}

impl Connection {
    pub(super) fn point_at(&mut self, simulator: &Simulator) {
        (self.host, self.cert_sha256, self.ca_file) =
            (Some(simulator.host()), Some(simulator.cert_sha256()), None);
        self.proxy.is_off = true;
    }

    pub(super) fn network(&self) -> Result<Network> {
        Ok(Network {
            timeout: Duration::from_secs(self.timeout_seconds as u64),
            proxy: self.proxy.proxy()?,
        })
    }

    pub(super) fn trust(&self, file_ignores_ssl: bool) -> Trust {
        let skip_verification = lenient_boolean("SAFEGUARD_IGNORE_SSL", self.ignore_ssl.as_deref())
            .unwrap_or(file_ignores_ssl);
        if skip_verification && self.cert_sha256.is_none() {
            tracing::warn!(
                "TLS verification is OFF (SAFEGUARD_IGNORE_SSL): anyone on the path can take tokens and passwords. \
                 `sallyport safeguard doctor` shows the fingerprint for SAFEGUARD_CERT_SHA256"
            );
        }
        Trust {
            ca_file: self.ca_file.clone(),
            cert_sha256: self.cert_sha256.clone(),
            skip_verification,
            ..Trust::default()
        }
    }

    pub fn rsts(&self, file_ignores_ssl: bool, audit: Audit) -> Result<Rsts> {
        let host = self
            .host
            .as_deref()
            .context("no appliance is named; give --host, or set SAFEGUARD_HOST")?;
        Ok(Rsts {
            origin: Arc::new(open_origin(
                host,
                &self.trust(file_ignores_ssl),
                &self.network()?,
            )?),
            audit,
        })
    }
}

pub fn open_origin(host: &str, trust: &Trust, network: &Network) -> Result<Origin> {
    Origin::new(
        &appliance_url(host).map_err(Error::msg)?,
        WIRE,
        trust,
        network,
    )
}

impl GuardRails {
    pub fn commands(&self) -> Result<Option<Commands>> {
        self.commands_file
            .as_deref()
            .map(Commands::read)
            .transpose()
    }

    pub fn guards(&self) -> Result<Guards> {
        let rules = match &self.policy_file {
            Some(path) => parse_rules(&sallyport_files::text::read(path)?)
                .with_context(|| path.display().to_string())?,
            None => Rules::default(),
        };
        for note in rules.notes() {
            tracing::warn!("{note}");
        }
        Ok(Guards {
            access: self.access,
            credentials: self.credentials,
            confirm: self.confirm,
            rules,
        })
    }
}
