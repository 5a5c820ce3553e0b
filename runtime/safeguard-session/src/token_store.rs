//! The one token of a stdio process: one sign-in at a time, and never on disk.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use sallyport_observe::{Console, unix_now};
use sallyport_upstream::Token;
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    attempt::{Attempt, Interactive},
    device::DevicePrompt,
    failures::Failures,
    password::{Password, sign_in},
    rsts::{Rsts, SignInError},
};

const RENEW_WITHIN_SECONDS: u64 = 300;
/// A second rejection this soon is the route's doing, and not the token's.
const TIME_BETWEEN_REJECTIONS: Duration = Duration::from_secs(60);

/// None while the person has not decided.
type Decided = Option<Result<Arc<Token>, SignInError>>;

pub struct TokenStore {
    password: Option<Arc<Password>>,
    interactive: Interactive,
    state: Arc<Mutex<State>>,
    failures: Arc<Mutex<Failures>>,
    last_rejection: Mutex<Option<Instant>>,
    sign_outs: AtomicU64,
}

#[derive(Default)]
enum State {
    #[default]
    SignedOut,
    Waiting {
        prompt: Arc<Attempt>,
        polls: watch::Receiver<Decided>,
        _polling: AbortOnDropHandle<()>,
    },
    SignedIn {
        token: Arc<Token>,
        expires: Option<u64>,
    },
    PasswordRejected(SignInError),
}

pub enum Progress {
    SignedIn(Arc<Token>),
    /// A person has yet to approve; `is_new` the first time that this prompt is given out.
    Waiting {
        prompt: Arc<Attempt>,
        is_new: bool,
    },
}

impl State {
    fn signed_in(token: Arc<Token>) -> Self {
        Self::SignedIn {
            expires: token.expires(),
            token,
        }
    }

    fn token(&self) -> Option<Arc<Token>> {
        match self {
            Self::SignedIn { token, .. } => Some(token.clone()),
            _ => None,
        }
    }

    /// Takes in what the polling has found. A code that ended badly is forgotten, so the next call gets a new one.
    fn settle(&mut self) {
        let Self::Waiting { polls, .. } = self else {
            return;
        };
        let decided = polls.borrow().clone();
        match decided {
            Some(Ok(token)) => *self = Self::signed_in(token),
            Some(Err(error)) => {
                tracing::warn!(%error, "the sign-in ended");
                *self = Self::SignedOut;
            }
            None => {}
        }
    }
}

impl TokenStore {
    pub fn new(password: Option<Password>, interactive: Interactive) -> Self {
        Self {
            password: password.map(Arc::new),
            interactive,
            state: Arc::default(),
            failures: Arc::default(),
            last_rejection: Mutex::default(),
            sign_outs: AtomicU64::new(0),
        }
    }

    /// The token, signing in first if there is none.
    pub async fn token(&self, rsts: &Rsts) -> Result<Progress, SignInError> {
        let asked = Instant::now();
        let mut state = self.state.clone().lock_owned().await;
        state.settle();
        match &mut *state {
            State::PasswordRejected(error) => return Err(error.clone()),
            State::Waiting { prompt, .. } => {
                return Ok(Progress::Waiting {
                    prompt: prompt.clone(),
                    is_new: false,
                });
            }
            State::SignedIn { token, expires } => {
                if self.password.is_none() || !is_ending(rsts, token, expires).await {
                    return Ok(Progress::SignedIn(token.clone()));
                }
            }
            State::SignedOut => {}
        }
        let mut failures = self.failures.clone().lock_owned().await;
        if let Some(error) = failures.standing_for(asked) {
            return state.token().map(Progress::SignedIn).ok_or(error);
        }
        let Some(password) = self.password.clone() else {
            let started = Attempt::start(rsts, &self.interactive).await;
            failures.note(started.as_ref().err());
            let prompt = Arc::new(started?);
            *state = poll_in_background(rsts.clone(), prompt.clone());
            return Ok(Progress::Waiting {
                prompt,
                is_new: true,
            });
        };
        // In a task of its own, so that a cancelled call cannot lose a rejection and cause a second try.
        let rsts = rsts.clone();
        let signing_in =
            tokio::spawn(async move { renew(&mut state, &mut failures, &rsts, &password).await });
        signing_in
            .await
            .map_err(|error| SignInError::Failed(error.to_string()))?
            .map(Progress::SignedIn)
    }

    /// How often the person has signed out. A call that sees this change must end.
    pub fn sign_outs(&self) -> u64 {
        self.sign_outs.load(Ordering::Relaxed)
    }

    /// For a token that has just been revoked on the person's word.
    pub async fn note_sign_out(&self, token: &Arc<Token>) {
        self.sign_outs.fetch_add(1, Ordering::Relaxed);
        self.forget(token).await;
    }

    /// Takes in a 401, and revokes the token in case it still works elsewhere. False if the token is kept.
    pub async fn note_rejection(&self, rsts: &Rsts, rejected: &Arc<Token>) -> bool {
        let mut last = self.last_rejection.lock().await;
        if !self
            .current()
            .await
            .is_some_and(|token| Arc::ptr_eq(&token, rejected))
        {
            return true;
        }
        let is_repeated = last.is_some_and(|last| last.elapsed() < TIME_BETWEEN_REJECTIONS);
        if is_repeated && rsts.minutes_left(rejected).await.is_some() {
            return false;
        }
        *last = Some(Instant::now());
        self.forget(rejected).await;
        rsts.discard(rejected).await;
        true
    }

    pub fn provider(&self) -> Option<&str> {
        self.interactive.provider.as_deref()
    }

    /// Takes a browser's return that arrived at the page's port. None if no such sign-in is waiting.
    pub async fn redeem(&self, code: Option<String>) -> Option<Result<(), SignInError>> {
        let redeemer = match &*self.state.lock().await {
            State::Waiting { prompt, .. } => match &**prompt {
                Attempt::Browser(sign_in) => sign_in.redeemer.clone(),
                Attempt::Device(_) => return None,
            },
            _ => return None,
        };
        Some(redeemer.redeem(code).await)
    }

    pub async fn is_waiting(&self) -> bool {
        matches!(*self.state.lock().await, State::Waiting { .. })
    }

    /// Waits for the person, for `at_most` or else for one more poll.
    pub async fn wait(&self, at_most: Option<Duration>) -> Decided {
        let (mut polls, interval) = match &*self.state.lock().await {
            State::Waiting { polls, prompt, .. } => (polls.clone(), prompt.interval()),
            State::SignedIn { token, .. } => return Some(Ok(token.clone())),
            _ => return None,
        };
        polls.mark_unchanged();
        let _ = match at_most {
            Some(at_most) => {
                tokio::time::timeout(at_most, async {
                    polls.wait_for(Option::is_some).await.is_ok()
                })
                .await
            }
            None => {
                tokio::time::timeout(interval * 2, async { polls.changed().await.is_ok() }).await
            }
        };
        polls.borrow().clone()
    }

    /// The token, if one is held.
    pub async fn current(&self) -> Option<Arc<Token>> {
        let mut state = self.state.lock().await;
        state.settle();
        state.token()
    }

    /// The same, but a sign-in that still waits for the person is given up.
    pub async fn held(&self) -> Option<Arc<Token>> {
        let mut state = self.state.lock().await;
        state.settle();
        if matches!(*state, State::Waiting { .. }) {
            *state = State::SignedOut;
        }
        state.token()
    }

    /// Drops a token that is no longer valid, unless another call has already replaced it.
    pub async fn forget(&self, dead: &Arc<Token>) {
        let mut state = self.state.lock().await;
        state.settle();
        if matches!(&*state, State::SignedIn { token, .. } if Arc::ptr_eq(token, dead)) {
            *state = State::SignedOut;
        }
    }
}

/// Our clock may be wrong, so the appliance has the last word.
async fn is_ending(rsts: &Rsts, token: &Token, expires: &mut Option<u64>) -> bool {
    let is_soon =
        |expires: Option<u64>| expires.is_some_and(|at| at < unix_now() + RENEW_WITHIN_SECONDS);
    if is_soon(*expires)
        && let Some(minutes) = rsts.minutes_left(token).await
    {
        *expires = Some(unix_now() + 60 * u64::from(minutes) - 1);
    }
    is_soon(*expires)
}

async fn renew(
    state: &mut State,
    failures: &mut Failures,
    rsts: &Rsts,
    password: &Password,
) -> Result<Arc<Token>, SignInError> {
    let outcome = sign_in(rsts, password).await.map(Arc::new);
    failures.note(outcome.as_ref().err());
    let next = match &outcome {
        Ok(token) => State::signed_in(token.clone()),
        Err(error) if error.is_rejection() => State::PasswordRejected(error.clone()),
        // The old token is good for some minutes yet, or else the appliance will say so.
        Err(error) => return state.token().ok_or_else(|| error.clone()),
    };
    if let State::SignedIn { token, .. } = std::mem::replace(state, next) {
        rsts.discard(&token).await;
    }
    outcome
}

fn poll_in_background(rsts: Rsts, prompt: Arc<Attempt>) -> State {
    // Scripts read this line, so it bypasses the log's format. It holds nothing that only we should know.
    let host = rsts.origin.host();
    let line = match &*prompt {
        Attempt::Device(DevicePrompt {
            url,
            user_code,
            expires_in,
            ..
        }) => format!(
            "SAFEGUARD_DEVICE_CODE: host={host} url={url} code={user_code} expires_in={expires_in}"
        ),
        Attempt::Browser(_) => format!("SAFEGUARD_SIGN_IN: host={host} url={}", prompt.url()),
    };
    Console::Stderr.write(line + "\n");
    let (report, polls) = watch::channel(None);
    let polled = prompt.clone();
    let polling = tokio::spawn(async move {
        let outcome = polled
            .finish(&rsts, || drop(report.send_replace(None)))
            .await;
        report.send_replace(Some(outcome.map(Arc::new)));
    });
    State::Waiting {
        prompt,
        polls,
        _polling: AbortOnDropHandle::new(polling),
    }
}
