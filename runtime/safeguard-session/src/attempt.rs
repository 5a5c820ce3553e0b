//! One sign-in by a person: by device code, or in the browser where the appliance has that grant off.

use std::time::Duration;

use sallyport_upstream::Token;

use crate::{
    browser::{BrowserSignIn, OutcomePage, ReturnTo, VALID_SECONDS},
    device::{DevicePrompt, finish_device, start_device},
    rsts::{Rsts, SignInError},
};

#[derive(Clone)]
pub struct Interactive {
    /// `SAFEGUARD_PROVIDER`, which the appliance's page then goes straight to.
    pub provider: Option<String>,
    pub return_to: ReturnTo,
    pub page: OutcomePage,
}

pub enum Attempt {
    Device(DevicePrompt),
    Browser(BrowserSignIn),
}

impl Attempt {
    pub async fn start(rsts: &Rsts, interactive: &Interactive) -> Result<Self, SignInError> {
        let provider = interactive
            .provider
            .as_deref()
            .map(|name| ("primaryProviderID", name.trim()));
        match start_device(rsts).await {
            Ok(mut prompt) => {
                if let (Some((name, value)), Ok(mut url)) = (provider, url::Url::parse(&prompt.url))
                {
                    url.query_pairs_mut().append_pair(name, value);
                    prompt.url = url.into();
                }
                Ok(Self::Device(prompt))
            }
            Err(error) if error.is_rejection() => {
                let Interactive {
                    return_to, page, ..
                } = *interactive;
                BrowserSignIn::start(rsts, provider.as_slice(), return_to, page)
                    .await
                    .map(Self::Browser)
            }
            Err(error) => Err(error),
        }
    }

    pub fn url(&self) -> &str {
        match self {
            Self::Device(prompt) => &prompt.url,
            Self::Browser(sign_in) => &sign_in.url,
        }
    }

    /// What the person must do.
    pub fn steps(&self) -> String {
        match self {
            Self::Device(DevicePrompt {
                url,
                user_code,
                expires_in,
                ..
            }) => format!(
                "Open {url} and confirm the code {user_code}. It is valid for {expires_in} seconds from its issue."
            ),
            Self::Browser(BrowserSignIn { url, .. }) => format!(
                "Open {url} in a browser on this machine, and sign in. It is valid for {VALID_SECONDS} seconds from its issue."
            ),
        }
    }

    /// How soon a finished sign-in is noticed.
    pub(crate) fn interval(&self) -> Duration {
        match self {
            Self::Device(prompt) => prompt.interval,
            Self::Browser(_) => Duration::from_millis(500),
        }
    }

    /// Waits for the person, and calls `still_waiting` after each poll that finds them undecided.
    pub async fn finish(
        &self,
        rsts: &Rsts,
        still_waiting: impl Fn(),
    ) -> Result<Token, SignInError> {
        match self {
            Self::Device(prompt) => finish_device(rsts, prompt, still_waiting).await,
            Self::Browser(sign_in) => sign_in.finish().await,
        }
    }
}
