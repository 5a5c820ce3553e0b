//! `safeguard doctor`: each thing that a first call needs, in the order it needs them.

use std::{process::ExitCode, sync::Arc};

use anyhow::{Context, Result};
use sallyport_host::{Identity, SafeguardSettings, fetch_index};
use sallyport_safeguard_session::{CatalogError, Password, Rsts, sign_in, start_device};
use sallyport_upstream::{Origin, Token};

use super::{options::open_origin, start::Start};
use crate::checkup::{Checkup, TlsSettings};

const TLS: TlsSettings = TlsSettings {
    ca_file: "SAFEGUARD_CA_FILE",
    pin: "SAFEGUARD_CERT_SHA256",
};

pub(super) async fn run(start: &Start) -> Result<ExitCode> {
    let mut checkup = Checkup::default();
    if let Err(error) = examine(start, &mut checkup).await {
        checkup.fail(
            "settings",
            format_args!("{error:#}"),
            "correct that setting; `sallyport safeguard --help` lists them all",
        );
    }
    checkup.finish()
}

async fn examine(start: &Start, checkup: &mut Checkup) -> Result<()> {
    let (
        server,
        SafeguardSettings {
            host,
            trust,
            network,
            identity,
            guards,
            ..
        },
    ) = start.settings(start.app_settings()?)?;
    let relay = &start.arguments.relay;
    start
        .arguments
        .web
        .settings(&start.arguments.operations, relay.public_url.as_deref())
        .and(relay.bridge())?;
    let host = host.context("SAFEGUARD_HOST is not set; give the appliance's name or address")?;
    let open = |trust: &_| open_origin(&host, trust, &network);
    checkup.pass(
        "settings",
        format_args!(
            "{}; access {}, credentials {}, confirm {}",
            open(&trust)?.host(),
            guards.access,
            guards.credentials,
            guards.confirm
        ),
    );
    if let Some(unused) = start.arguments.connection.proxy.unused() {
        checkup.warn("proxy", unused);
    }
    let Some(origin) = checkup.reach(open, &trust, &TLS).await? else {
        return Ok(());
    };
    let rsts = Rsts {
        origin: Arc::new(origin),
        audit: server.audit,
    };

    check_state(&rsts.origin, checkup).await;
    let password = match identity {
        Identity::SignIn(password, _) => password,
        Identity::Bearer => None,
    };
    match start_device(&rsts).await {
        Ok(_) => checkup.pass("device grant", "allowed"),
        Err(error) if error.is_rejection() => checkup.pass(
            "device grant",
            "off, so a person signs in with a browser on this machine",
        ),
        Err(error) => checkup.warn("device grant", error),
    }
    let token = check_password(&rsts, password, checkup).await;
    match fetch_index(&rsts, token.as_ref()).await {
        Ok((_, operations)) => checkup.pass("catalog", format_args!("{operations} operations")),
        Err(CatalogError::NeedsToken) if token.is_none() => {
            checkup.warn("catalog", "the appliance serves it only after sign-in")
        }
        Err(error) => checkup.fail(
            "catalog",
            error,
            "check that the appliance has API v4, and that nothing in between blocks /service/*/swagger",
        ),
    }
    if let Some(token) = token
        && let Err(error) = rsts.revoke(&token).await
    {
        checkup.warn(
            "token",
            format_args!("this check's own token could not be revoked: {error}"),
        );
    }
    Ok(())
}

async fn check_state(origin: &Origin, checkup: &mut Checkup) {
    let status = origin
        .probe("/service/notification/v4/Status", None)
        .await
        .map(|(_, status)| status)
        .unwrap_or_default();
    let Some(state) = status["ApplianceCurrentState"].as_str() else {
        return checkup.fail(
            "state",
            "it does not report a state as Safeguard does",
            "check that SAFEGUARD_HOST names a Safeguard for Privileged Passwords appliance",
        );
    };
    if status["IsMaintenance"] == true {
        checkup.fail(
            "state",
            format_args!("{state}, in maintenance"),
            "wait until the maintenance ends",
        );
    } else if status["IsReplica"] == true {
        checkup.warn("state", format_args!("{state}, a replica: it serves reads and access requests. For other changes, set SAFEGUARD_HOST to the primary"));
    } else if state == "Online" {
        checkup.pass("state", "Online, the primary");
    } else {
        checkup.warn(
            "state",
            format_args!(
                "{state}: some requests may be refused. See Cluster Management in the web client"
            ),
        );
    }
}

/// One attempt only, as more could lock the user out.
async fn check_password(
    rsts: &Rsts,
    password: Option<Password>,
    checkup: &mut Checkup,
) -> Option<Token> {
    let Some(password) = password else {
        checkup.pass(
            "token",
            "none is stored; each person signs in when they first need to",
        );
        return None;
    };
    let token = sign_in(rsts, &password).await;
    match &token {
        Ok(_) => checkup.pass("token", "SAFEGUARD_USER can sign in"),
        Err(error) => checkup.fail(
            "token",
            error,
            "check SAFEGUARD_PROVIDER, SAFEGUARD_USER and SAFEGUARD_PASSWORD, or unset them to sign in with a browser",
        ),
    }
    token.ok()
}
