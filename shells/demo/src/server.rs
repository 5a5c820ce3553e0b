//! The HTTPS listener: binds 127.0.0.1 only, records each request, and answers it or carries out a fault.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::control;
use crate::fault::{FaultKind, gzip_bomb};
use crate::shared::Shared;
use crate::wire::{Call, Reply};

/// Room for seeding 100,000 wide rows in one request.
const MAX_BODY: usize = 256 << 20;

pub struct Server {
    pub address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(port: u16, tls: Arc<ServerConfig>, shared: Arc<Shared>) -> anyhow::Result<Self> {
        let listener =
            std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| {
                format!("the simulator cannot listen on 127.0.0.1:{port}; choose another port")
            })?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let (stop, stopped) = oneshot::channel();
        let (report, started) = std::sync::mpsc::channel();
        // The runtime is made and dropped on its own thread, because tokio forbids dropping one inside another.
        let thread = std::thread::Builder::new()
            .name("simulator".to_owned())
            .spawn(move || {
                let served = tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()
                    .and_then(|runtime| {
                        runtime.block_on(async {
                            let listener = TcpListener::from_std(listener)?;
                            let _ = report.send(Ok(()));
                            accept(listener, TlsAcceptor::from(tls), shared, stopped).await;
                            Ok::<(), io::Error>(())
                        })
                    });
                let _ = report.send(served);
            })?;
        started
            .recv()?
            .context("the simulator's thread did not start")?;
        Ok(Self {
            address,
            running: Some((stop, thread)),
        })
    }
}

impl Drop for Server {
    /// Waits for the thread, so that the port is free on return.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept(
    listener: TcpListener,
    tls: TlsAcceptor,
    shared: Arc<Shared>,
    mut stopped: oneshot::Receiver<()>,
) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            _ = &mut stopped => return,
            () = shared.hang_up.notified() => connections.abort_all(),
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((socket, _)) => {
                    shared.connections.fetch_add(1, Ordering::Relaxed);
                    connections.spawn(serve(socket, tls.clone(), shared.clone()));
                }
                // Most likely out of descriptors, which only time mends.
                Err(_) => sleep(Duration::from_millis(50)).await,
            },
        }
    }
}

/// What no HTTP library will send. The handler fails to make hyper let go of the stream, which is then written raw.
enum Breach {
    Reset,
    /// After this many bytes at once.
    Drip(usize),
    Send(Vec<u8>),
}

type Takeover = (Breach, InFlight);

async fn serve(socket: TcpStream, tls: TlsAcceptor, shared: Arc<Shared>) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut stream = tls.accept(socket).await?;
    let (take_over, mut taken_over) = mpsc::unbounded_channel::<Takeover>();
    let service = service_fn(move |request| respond(request, shared.clone(), take_over.clone()));
    // A client that goes away is no fault of the simulator's.
    let _ = http1::Builder::new()
        .serve_connection(TokioIo::new(&mut stream), service)
        .await;
    let Ok((breach, _in_flight)) = taken_over.try_recv() else {
        return Ok(());
    };
    commit(breach, stream).await
}

async fn commit(breach: Breach, mut stream: TlsStream<TcpStream>) -> io::Result<()> {
    match breach {
        Breach::Reset => stream.get_ref().0.set_zero_linger(),
        Breach::Send(bytes) => {
            stream.write_all(&bytes).await?;
            stream.shutdown().await
        }
        Breach::Drip(lead) => {
            stream
                .write_all(head(200, "transfer-encoding: chunked").as_bytes())
                .await?;
            let first = format!("{:x}\r\n {}\r\n", lead + 1, " ".repeat(lead));
            stream.write_all(first.as_bytes()).await?;
            loop {
                stream.write_all(b"1\r\n \r\n").await?;
                stream.flush().await?;
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn respond(
    request: http::Request<Incoming>,
    shared: Arc<Shared>,
    take_over: mpsc::UnboundedSender<Takeover>,
) -> io::Result<http::Response<Full<Bytes>>> {
    let (parts, mut incoming) = request.into_parts();
    let mut body = Vec::new();
    while let Some(frame) = incoming.frame().await {
        body.extend_from_slice(
            &frame
                .map_err(io::Error::other)?
                .into_data()
                .unwrap_or_default(),
        );
        if body.len() > MAX_BODY {
            return Ok(Reply::text(413, "The body is over 256 MiB; send less.").into_response());
        }
    }
    let call = Call::new(parts, body.into());
    if let Some(action) = call.path.strip_prefix("/control/") {
        return Ok(control::answer(&shared, action, &call).into_response());
    }

    let in_flight = InFlight::begin(shared.clone());
    let (fault, latency_ms) = arrive(&shared, &call);
    if latency_ms > 0 {
        sleep(Duration::from_millis(latency_ms)).await;
    }
    let breach = match fault {
        None => return Ok(shared.answer(&call).into_response()),
        Some(FaultKind::Reply {
            status,
            headers,
            body,
        }) => {
            return Ok(Reply {
                status,
                headers,
                body: body.into(),
            }
            .into_response());
        }
        Some(FaultKind::GzipBomb) => return gzip_bomb(1024).map(Reply::into_response),
        Some(FaultKind::Hang) => return std::future::pending().await,
        Some(FaultKind::Reset) => Breach::Reset,
        Some(FaultKind::Drip) => Breach::Drip(0),
        Some(FaultKind::Stall) => Breach::Drip(1 << 20),
        Some(FaultKind::Garbage) => Breach::Send(b"\x00\xff\xfe not HTTP \x80\r\n\r\n".to_vec()),
        Some(FaultKind::CutShort) => Breach::Send(cut_short(&shared.answer(&call))),
    };
    let _ = take_over.send((breach, in_flight));
    Err(io::Error::other("injected fault"))
}

/// Records the call, and returns the fault and the delay that it meets.
fn arrive(shared: &Shared, call: &Call) -> (Option<FaultKind>, u64) {
    let mut state = shared.state();
    state.record(call);
    let fault = state.faults.iter_mut().find_map(|fault| fault.strike(call));
    (fault, state.behaviour.latency_ms)
}

fn cut_short(reply: &Reply) -> Vec<u8> {
    // A 204 ends with its head, so it could not be cut.
    let status = if reply.status == 204 {
        200
    } else {
        reply.status
    };
    let mut bytes = head(
        status,
        &format!("content-length: {}", reply.body.len().max(1)),
    )
    .into_bytes();
    bytes.extend_from_slice(&reply.body[..reply.body.len() / 2]);
    bytes
}

fn head(status: u16, framing: &str) -> String {
    format!("HTTP/1.1 {status} Simulated\r\ncontent-type: application/json\r\n{framing}\r\n\r\n")
}

/// Counts a request until it is answered, or hyper drops its handler because the client left.
struct InFlight(Arc<Shared>);

impl InFlight {
    fn begin(shared: Arc<Shared>) -> Self {
        shared.in_flight.fetch_add(1, Ordering::Relaxed);
        Self(shared)
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, Ordering::Relaxed);
    }
}
