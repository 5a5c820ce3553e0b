//! Between the WIT's words for requests and replies and the policy's.

use std::sync::Arc;

use sallyport_policy::{Admitted, Body, Decision, Method, Refusal, ReplyHeaders, Request, Secret, Service};

use tokio::sync::Semaphore;

use crate::{
    Origin, Token,
    sandbox::{
        http::{self, Failure, Verdict},
        types,
    },
    upstream::Reply,
};

/// Masking builds a tree many times the size of the text.
static LARGE_SCREENINGS: Semaphore = Semaphore::const_new(2);

pub(super) fn request(request: http::Request) -> Request {
    let service = match request.service {
        types::Service::Core => Service::Core,
        types::Service::Appliance => Service::Appliance,
        types::Service::Notification => Service::Notification,
        types::Service::Safeline => Service::SafeLine,
    };
    let method = match request.method {
        types::Method::Get => Method::Get,
        types::Method::Post => Method::Post,
        types::Method::Put => Method::Put,
        types::Method::Patch => Method::Patch,
        types::Method::Delete => Method::Delete,
    };
    Request { service, method, path: request.path, query: request.query, body: request.body }
}

pub(super) fn verdict(decision: Result<Decision, Refusal>) -> Verdict {
    match decision {
        Ok(Decision::Send(_)) => Verdict::Allowed,
        Ok(Decision::Confirm(_)) => Verdict::NeedsConfirmation,
        Ok(Decision::Link(_)) | Err(Refusal::SecretRoute) => Verdict::SecretRoute,
        Err(refusal) => Verdict::Refused(refusal.explain()),
    }
}

/// Screens a reply. A credential comes back beside it, and `handle` stands for it inside.
pub(super) async fn response(
    admitted: Admitted,
    reply: Reply,
    origin: &Origin,
    token: Option<Arc<Token>>,
    handle: usize,
) -> Result<(http::Response, Option<Secret>), Failure> {
    let status = reply.status;
    let ReplyHeaders { location, retry_after, date } =
        ReplyHeaders::screen(|name| reply.header(name), origin.base(), token.as_deref().map_or("", Token::expose));
    let turn = if reply.is_large() { LARGE_SCREENINGS.acquire().await.ok() } else { None };
    let is_large = turn.is_some();
    let screen = move || {
        let (_turn, mut reply) = (turn, reply);
        let body = std::mem::take(&mut reply.body);
        let token = token.as_deref().map_or("", Token::expose);
        admitted.screen().reply(status, ReplyHeaders::content_type(reply.header("content-type"), token), body, token)
    };
    let screened = match is_large {
        true => tokio::task::spawn_blocking(screen)
            .await
            .map_err(|_| Failure::OutcomeUnknown("The reply could not be screened.".into()))?,
        false => screen(),
    };
    let mut secret = None;
    let body = match screened.body {
        Body::Empty => http::Body::Empty,
        Body::Json(json) => http::Body::Json(json),
        Body::Text(text) => http::Body::Text(text),
        Body::Withheld(what) => http::Body::Withheld(what),
        Body::Secret(found) => {
            secret = Some(found);
            http::Body::Secret(handle as u32)
        }
    };
    Ok((http::Response { status, body, masked: screened.masked, location, retry_after, date }, secret))
}
