//! What the host gives a tool component for one call.

use std::{any::Any, sync::Arc};

use async_trait::async_trait;
use sallyport_gate::{DryRun, Judgement, Level, Report, Step, Stop};
use sallyport_policy::Request;

use crate::{bindings::http::SignIn, index::Index};

/// The `http` and `log` interfaces, and the catalog's loading. `wit/http.wit` documents them.
#[async_trait]
pub trait Imports: Any + Send {
    async fn run(&mut self, steps: Vec<Step>) -> Report;

    async fn dry_run(&mut self, step: Step) -> Result<DryRun, Stop>;

    fn judge(&mut self, tool: &str, request: Request) -> Judgement;

    fn signed_in(&mut self) -> Option<SignIn>;

    fn log(&mut self, level: Level, message: &str);

    async fn progress(&mut self, message: &str);

    /// The error says why there is none yet.
    async fn catalog(&mut self) -> Result<Arc<Index>, String>;
}
