//! One client connection. It always has a deadline, so a slow or silent client cannot keep it.

use std::{convert::Infallible, future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration};

use http::{Request, header};
use http_body_util::{BodyExt, Limited};
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    time::{Instant, sleep_until, timeout},
};
use tokio_util::{io::InspectReader, sync::CancellationToken};

use crate::reply::{Response, holding, with_header};

pub(crate) const HEADER_TIME: Duration = Duration::from_secs(10);
/// Over the minute for which proxies keep a connection, so that they close first.
const IDLE_TIME: Duration = Duration::from_secs(75);
/// More than a body and a call may take together.
const BUSY_TIME: Duration = Duration::from_secs(400);
const LINGER_TIME: Duration = Duration::from_secs(2);
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_DISCARDED_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Activity {
    Idle,
    ReadingHead,
    Answering,
}

#[derive(Clone, Copy)]
struct Phase {
    activity: Activity,
    ends: Instant,
}

impl Phase {
    fn begin(activity: Activity) -> Self {
        let time = match activity {
            Activity::Idle => IDLE_TIME,
            Activity::ReadingHead => HEADER_TIME,
            Activity::Answering => BUSY_TIME,
        };
        Self {
            activity,
            ends: Instant::now() + time,
        }
    }
}

/// Makes the connection idle again once a response has been sent.
struct Busy(Arc<Mutex<Phase>>);

impl Drop for Busy {
    fn drop(&mut self) {
        *self.0.lock() = Phase::begin(Activity::Idle);
    }
}

/// `answer` hands the body back, read or not.
pub(crate) async fn serve<F: Future<Output = (Response, Incoming)>>(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    stop: &CancellationToken,
    answer: impl Fn(Request<Incoming>) -> F,
) {
    let phase = Arc::new(Mutex::new(Phase::begin(Activity::ReadingHead)));
    let watched = InspectReader::new(&mut stream, |_| {
        let mut phase = phase.lock();
        if phase.activity == Activity::Idle {
            *phase = Phase::begin(Activity::ReadingHead);
        }
    });
    let service = service_fn(|request| {
        *phase.lock() = Phase::begin(Activity::Answering);
        let (busy, answering) = (Busy(phase.clone()), answer(request));
        async move {
            let (response, body) = answering.await;
            Ok::<_, Infallible>(holding(finish_body(response, body).await, busy))
        }
    });
    let mut connection = Box::pin(
        http1::Builder::new()
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(watched), service),
    );
    let mut deadline = pin!(sleep_until(phase.lock().ends));
    let mut is_draining = false;
    loop {
        // The phase changes only while the connection is polled. A channel for it would wake another thread each time.
        let is_in_time = poll_fn(|context| {
            if connection.as_mut().poll(context).is_ready() {
                return Poll::Ready(true);
            }
            let ends = phase.lock().ends;
            if ends != deadline.deadline() {
                deadline.as_mut().reset(ends);
            }
            deadline.as_mut().poll(context).map(|()| false)
        });
        tokio::select! {
            biased;
            is_in_time = is_in_time => if is_in_time { break } else { return },
            () = stop.cancelled(), if !is_draining => {
                is_draining = true;
                connection.as_mut().graceful_shutdown();
            }
        }
    }
    drop(connection);
    if !is_draining {
        // Closing on unread bytes resets the connection, and the client would never see its refusal.
        let _ = stream.shutdown().await;
        let _ = timeout(
            LINGER_TIME,
            tokio::io::copy(&mut stream, &mut tokio::io::sink()),
        )
        .await;
    }
}

/// A refusal leaves the body unread. A small one is discarded, so that the connection can be used again.
async fn finish_body(response: Response, body: Incoming) -> Response {
    let is_small = body.size_hint().lower() <= MAX_DISCARDED_BYTES as u64;
    let discarded = is_small
        && matches!(
            timeout(
                LINGER_TIME,
                Limited::new(body, MAX_DISCARDED_BYTES).collect()
            )
            .await,
            Ok(Ok(_))
        );
    if discarded {
        response
    } else {
        with_header(response, header::CONNECTION, "close")
    }
}
