//! What the host gives a tool component for one call.

use std::{any::Any, sync::Arc};

use async_trait::async_trait;
use sallyport_gate::{DryRun, Judgement, Level, Order, Report, Response, Step, Stop, Undoable};
use sallyport_policy::{Request, Upload};

use crate::{bindings::http::SignIn, index::Index};

/// The `http` and `log` interfaces, and the catalog's loading. `wit/http.wit` documents them.
#[async_trait]
pub trait Imports: Any + Send {
    async fn send(&mut self, instance: Option<String>, step: Step) -> Result<Response, Stop>;

    async fn apply(&mut self, order: Order) -> Report;

    fn undoable(&self) -> Undoable;

    /// Whose call this is. None until the appliance has accepted the bearer.
    fn account(&self) -> Option<String>;

    /// The file that the call names for upload.
    fn upload(&self) -> Option<Arc<Upload>>;

    async fn dry_run(&mut self, step: Step) -> Result<DryRun, Stop>;

    fn judge(&mut self, tool: &str, request: Request) -> Judgement;

    fn signed_in(&mut self) -> Option<SignIn>;

    fn log(&mut self, level: Level, message: &str);

    async fn progress(&mut self, message: &str);

    /// The error says why there is none yet.
    async fn catalog(&mut self) -> Result<Arc<Index>, String>;
}
