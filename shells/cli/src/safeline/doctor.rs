//! `safeline doctor`: the config, the client token, and each instance in turn.

use std::process::ExitCode;

use anyhow::Result;
use sallyport_upstream::Token;

use super::{arguments::Arguments, config::Instance};
use crate::checkup::{Checkup, TlsSettings};

const TLS: TlsSettings = TlsSettings {
    ca_file: "ca_file",
    pin: "cert_sha256",
};

pub(super) async fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut checkup = Checkup::default();
    let simulators = arguments.demo.safeline().await?;
    let config = match arguments.config(&simulators) {
        Ok(config) => config,
        Err(error) => {
            checkup.fail(
                "settings",
                format_args!("{error:#}"),
                "correct that, and run this again",
            );
            return checkup.finish();
        }
    };
    checkup.pass(
        "settings",
        format_args!("tools: {}", config.tools.join(", ")),
    );
    if let Some(unused) = arguments.proxy.unused() {
        checkup.warn("proxy", unused);
    }
    for warning in &config.warnings {
        checkup.warn("settings", warning);
    }
    match arguments.token_hash() {
        Ok(Some(_)) => checkup.pass("client token", "required, and initialised"),
        Ok(None) if arguments.stdio => {}
        Ok(None) => checkup.warn(
            "client token",
            "not required. For HTTP, run `sallyport safeline auth init` and set MCP_AUTH_ENABLED=true",
        ),
        Err(error) => checkup.fail("client token", "not usable", format_args!("{error:#}")),
    }
    for instance in &config.instances {
        checkup.pass("instance", &instance.id);
        if let Err(error) = examine(arguments, instance, &mut checkup).await {
            checkup.fail(
                "settings",
                format_args!("{error:#}"),
                "correct this instance's entry",
            );
        }
    }
    checkup.finish()
}

async fn examine(arguments: &Arguments, instance: &Instance, checkup: &mut Checkup) -> Result<()> {
    let proxy = arguments.proxy.proxy()?;
    let open = |trust: &_| instance.open(trust, proxy.as_ref());
    let Some(origin) = checkup.reach(open, &instance.trust(), &TLS).await? else {
        return Ok(());
    };
    let new_token = "make an API token under Settings in the console, and save it in this instance's token_file";
    match origin
        .probe(
            "/api/open/events?page=1&page_size=1",
            Some(&Token::from(instance.token.clone())),
        )
        .await
    {
        Ok((200, reply)) if reply.is_object() && (reply["err"].is_null() || reply["err"] == "") => {
            checkup.pass("token", "accepted")
        }
        Ok((status, reply)) if matches!(status, 401 | 403) || reply["err"] == "login-required" => {
            checkup.fail("token", "rejected", new_token)
        }
        Ok((status, _)) => checkup.fail(
            "token",
            format_args!("HTTP {status}, and no list of events"),
            "check that base_url is the console's address, normally port 9443, with no /api at its end",
        ),
        Err(error) => checkup.fail(
            "token",
            error,
            "check the console's health, or raise this instance's timeout",
        ),
    }
    Ok(())
}
