//! Which proxy requests pass: `SALLYPORT_PROXY`, or the usual variables under safeguard-mcp's own name.

use anyhow::Result;
use clap::Args;
use sallyport_upstream::Proxy;

use crate::options::variable;

/// In the order in which .NET reads them.
const USUAL: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];

#[derive(Args)]
pub struct ProxySetting {
    /// An HTTP CONNECT proxy, as http://HOST:PORT. Give a password only in the variable, as http://USER:PASSWORD@HOST:PORT
    #[arg(long, env = "SALLYPORT_PROXY", value_name = "URL", global = true)]
    proxy: Option<String>,
    #[arg(skip)]
    pub heeds_usual_variables: bool,
    /// The simulators run on this machine, where no proxy could reach them.
    #[arg(skip)]
    pub is_off: bool,
}

impl ProxySetting {
    pub fn proxy(&self) -> Result<Option<Proxy>> {
        match (&self.proxy, first_set(&USUAL)) {
            _ if self.is_off => Ok(None),
            (Some(typed), _) => Proxy::parse("SALLYPORT_PROXY", typed).map(Some),
            (None, Some((name, typed))) if self.heeds_usual_variables => {
                let (_, exceptions) = first_set(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
                Ok(Some(Proxy::parse(name, &typed)?.except(&exceptions)))
            }
            _ => Ok(None),
        }
    }

    /// A machine's general proxy often cannot reach an appliance, so it is not used unasked.
    pub fn unused(&self) -> Option<String> {
        let (name, _) = first_set(&USUAL)
            .filter(|_| self.proxy.is_none() && !self.heeds_usual_variables && !self.is_off)?;
        Some(format!(
            "{name} is set, but not used. To reach the appliance through a proxy, set SALLYPORT_PROXY"
        ))
    }
}

fn first_set(names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|name| Some((*name, variable(name)?)))
}
