//! What the server thread and the owner of a simulator share.

use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::safeguard::{self, Specs};
use crate::safeline;
use crate::state::State;
use crate::store::Store;
use crate::wire::{Call, Reply};

pub enum Product {
    Safeguard(Specs),
    SafeLine { api_token: String },
}

pub struct Shared {
    product: Product,
    state: Mutex<State>,
    pub connections: AtomicUsize,
    pub in_flight: AtomicUsize,
    pub hang_up: Notify,
}

impl Shared {
    pub fn new(product: Product, store: Store) -> Self {
        let mut state = State {
            store,
            ..State::default()
        };
        if let Product::SafeLine { api_token } = &product {
            state.tokens.admit(api_token, "admin", i64::MAX);
        }
        Self {
            product,
            state: Mutex::new(state),
            connections: AtomicUsize::new(0),
            in_flight: AtomicUsize::new(0),
            hang_up: Notify::new(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn token(&self, user: &str) -> String {
        match &self.product {
            Product::SafeLine { api_token } => api_token.clone(),
            Product::Safeguard(_) => {
                let mut state = self.state();
                let lifetime = state.behaviour.token_lifetime_seconds;
                state.tokens.issue(user, lifetime)
            }
        }
    }

    pub fn answer(&self, call: &Call) -> Reply {
        let mut state = self.state();
        match &self.product {
            Product::Safeguard(specs) => safeguard::answer(specs, &mut state, call),
            Product::SafeLine { api_token } => safeline::answer(api_token, &mut state, call),
        }
    }
}
