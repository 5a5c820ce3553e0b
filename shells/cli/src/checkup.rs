//! What both `doctor` commands share: the report, and the checks of DNS and TLS.

use std::{fmt::Display, process::ExitCode};

use anyhow::Result;
use sallyport_upstream::{Origin, Trust, WireError};
use url::Url;

#[derive(Default)]
pub struct Checkup {
    failures: usize,
}

/// The names of the settings that mend a TLS failure.
pub struct TlsSettings {
    pub ca_file: &'static str,
    pub pin: &'static str,
}

impl Checkup {
    pub fn pass(&self, check: &str, finding: impl Display) {
        line("ok", check, finding);
    }

    pub fn warn(&self, check: &str, finding: impl Display) {
        line("warn", check, finding);
    }

    pub fn fail(&mut self, check: &str, finding: impl Display, fix: impl Display) {
        self.failures += 1;
        line("FAIL", check, finding);
        line("", "", format_args!("Fix: {fix}"));
    }

    pub fn finish(self) -> Result<ExitCode> {
        crate::output::print(&if self.failures == 0 {
            "No check failed.".into()
        } else {
            format!("Checks that failed: {}.", self.failures)
        })?;
        Ok(ExitCode::from(u8::from(self.failures > 0)))
    }

    /// Checks DNS, the connection and TLS, sending no token. None if the checks after them cannot run.
    pub async fn reach(
        &mut self,
        open: impl Fn(&Trust) -> Result<Origin>,
        trust: &Trust,
        settings: &TlsSettings,
    ) -> Result<Option<Origin>> {
        let origin = open(trust)?;
        // Behind a proxy, only the proxy needs to know the appliance's name.
        if origin.proxy().is_none() && !self.resolve(&Url::parse(origin.base())?).await {
            return Ok(None);
        }
        let probed = origin.probe("/", None).await;
        if let Some(proxy) = origin
            .proxy()
            .filter(|_| !matches!(probed, Err(WireError::Proxy(_))))
        {
            self.pass("proxy", format_args!("{} opens a tunnel", proxy.host()));
        }
        match probed {
 Err(error @ WireError::Proxy(_)) => self.fail("proxy", error, "mend SALLYPORT_PROXY, or unset it for a direct route"),
 Err(error @ WireError::Handshake(_)) => self.fail("TLS", error, "change that on the appliance, or on the load balancer in front of it"),
            Err(WireError::Distrusted(distrusted)) => {
                let fix = format!(
                    "set {} to the issuing CA. Or compare the fingerprint with the appliance's own page, and set {} to {}",
                    settings.ca_file, settings.pin, distrusted.fingerprint
                );
                self.fail("TLS", distrusted, fix);
            }
            Err(error) => self.fail(
                "connection",
                error,
                "check the port, and any firewall in between. If a proxy is needed, set SALLYPORT_PROXY",
            ),
            Ok(_) => {
                // A pin that nothing can match makes the handshake report the certificate.
                let unmatched = Trust {
                    cert_sha256: Some("0".repeat(64)),
                    ..trust.clone()
                };
                match open(&unmatched)?.probe("/", None).await {
                    Err(WireError::Distrusted(seen))
                        if trust.skip_verification && trust.cert_sha256.is_none() =>
                    {
                        self.warn(
                            "TLS",
                            format_args!(
                                "verification is off. To turn it on, set {} to {}",
                                settings.pin, seen.fingerprint
                            ),
                        );
                    }
                    Err(WireError::Distrusted(seen)) => self.pass(
                        "TLS",
                        format_args!("trusted; the SHA-256 fingerprint is {}", seen.fingerprint),
                    ),
                    _ => self.warn("TLS", "not in use, so the token travels in the clear"),
                }
                return Ok(Some(origin));
            }
        }
        Ok(None)
    }

    async fn resolve(&mut self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let found = tokio::net::lookup_host((host, 0))
            .await
            .ok()
            .and_then(|mut addresses| addresses.next());
        match found {
   Some(address) if address.ip().to_string() == host => self.pass("DNS", "not needed for an address"),
   Some(address) => self.pass("DNS", format_args!("{host} is {}", address.ip())),
   None => self.fail("DNS", format_args!("{host} does not resolve"), "check its spelling, and that this machine is on the right network or VPN. If a proxy is needed, set SALLYPORT_PROXY"),
  }
        found.is_some()
    }
}

fn line(verdict: &str, check: &str, finding: impl Display) {
    let finding = sallyport_observe::scrub(&finding.to_string()).replace(char::is_control, " ");
    // A closed pipe is reported by the last line.
    let _ = crate::output::print(&format!("{verdict:<5}{check:<13}{finding}"));
}
