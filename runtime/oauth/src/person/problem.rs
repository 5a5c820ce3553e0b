//! Why the page cannot go on, and what the person can do about it.

use bytes::Bytes;
use http::{Response, StatusCode};
use sallyport_gate::{Cause, Halt, Stop};
use sallyport_policy::{Refusal, visible};
use sallyport_safeguard_session::SignInError;
use tokio::task::JoinError;

use crate::page::{html, reply::Reply};

pub(super) enum Problem {
    BadLink,
    Refused(String),
    NotStarted,
    NotSignedIn,
    NotRedeemed(SignInError),
    /// A request left, and no answer came.
    OutcomeUnknown(String),
}

impl Problem {
    /// For a page that has more to say.
    pub fn cause(self) -> String {
        match self {
            Self::Refused(why) | Self::OutcomeUnknown(why) => why,
            _ => "The sign-in has ended.".into(),
        }
    }

    /// `again` is the link, if it is known.
    pub fn page(self, again: Option<&str>) -> Reply {
        let start_again = match again {
            Some(_) => "You can start again.",
            None => "Open the link in your assistant's message, or ask it for a new one.",
        };
        let (status, cause, next_step) = match self {
            Self::BadLink => (StatusCode::BAD_REQUEST, "This link is incomplete or damaged.".into(), "Copy the whole link, or ask your assistant for a new one."),
            Self::Refused(why) => (StatusCode::FORBIDDEN, why, "If starting again does not help, tell your assistant what this page says."),
            Self::NotStarted => (StatusCode::BAD_REQUEST, "This sign-in has expired, has already finished, or was not started in this browser.".into(), start_again),
            Self::NotSignedIn => (StatusCode::FORBIDDEN, "The sign-in was cancelled or refused at the appliance.".into(), start_again),
            Self::NotRedeemed(error) => {
                let status = if error.is_rejection() { StatusCode::FORBIDDEN } else { StatusCode::BAD_GATEWAY };
                (status, format!("The sign-in failed: {error}."), start_again)
            }
            Self::OutcomeUnknown(why) => {
                let cause = format!("The appliance may have carried the request out. {why}");
                let next_step = "Have your assistant check before you try again.";
                return html::problem(StatusCode::BAD_GATEWAY, "Outcome unknown", &cause, next_step, None);
            }
        };
        html::problem(
            status,
            "This cannot go on",
            &visible(&cause),
            next_step,
            again,
        )
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.to_string())
    }
}

impl From<Stop> for Problem {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Refused(refusal) => refusal.into(),
            Stop::OutcomeUnknown(why) => Self::OutcomeUnknown(why),
            Stop::Unavailable(why) => Self::Refused(why),
            Stop::SignedOut => Self::NotStarted,
            Stop::Unreadable(response) => Self::Refused(format!(
                "Nothing was changed, because the present state could not be read. {}",
                rejection(&response)
            )),
        }
    }
}

impl From<Halt> for Problem {
    fn from(halt: Halt) -> Self {
        match halt.cause {
            Cause::Stop(stop) => stop.into(),
            Cause::Rejected(response) => Self::Refused(rejection(&response)),
            Cause::Reported(failures) => Self::Refused(failures.join(" ")),
        }
    }
}

impl From<JoinError> for Problem {
    fn from(_: JoinError) -> Self {
        Self::OutcomeUnknown("The server was interrupted.".into())
    }
}

/// The appliance's own words for an error.
pub(super) fn rejection(response: &sallyport_gate::Response) -> String {
    let error = response.json();
    let details = error["ModelState"]
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    let details = details.filter_map(|texts| texts[0].as_str());
    let said: Vec<_> = error["Message"]
        .as_str()
        .into_iter()
        .chain(details)
        .collect();
    format!(
        "The appliance answered HTTP {}. {}",
        response.status,
        said.join(" ")
    )
}

/// What the person sees after signing the server itself in.
pub fn sign_in_outcome(outcome: Result<(), SignInError>) -> Response<Bytes> {
    match outcome {
        Ok(()) => html::done(
            "You are signed in",
            &["Close this tab, and go back to where you started.".into()],
        ),
        Err(error) => Problem::NotRedeemed(error).page(None),
    }
}
