//! MCP over stdin and stdout. It reads no faster than the client takes replies, and answers a request that it
//! cannot parse.

use std::{collections::HashSet, fmt, io, sync::Arc};

use rmcp::{
    ErrorData, RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
    },
    transport::{
        Transport,
        io::{StdioReader, StdioWriter, stdio_pipes},
    },
};
use sallyport_policy::{TOO_DENSE, is_too_dense};
use serde::{
    Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot, watch},
};
use tokio_util::sync::CancellationToken;

const MAX_LINE_BYTES: usize = 16 << 20;
/// Reading pauses while this many requests are unanswered.
const MAX_UNANSWERED: usize = 600;

pub struct Stdio {
    input: BufReader<StdioReader>,
    /// Kept here, since rmcp drops a read whenever it has something else to do.
    line: Vec<u8>,
    /// The rest of a line that was too long is being passed over.
    is_skipping: bool,
    output: mpsc::UnboundedSender<Outgoing>,
    unanswered: Arc<watch::Sender<HashSet<RequestId>>>,
}

/// With whom to tell once it is written.
type Outgoing = (ServerJsonRpcMessage, oneshot::Sender<()>);

impl Stdio {
    /// `closed` is cancelled once stdout cannot be written.
    pub fn open(closed: CancellationToken) -> Self {
        let (input, writer) = stdio_pipes();
        let (output, messages) = mpsc::unbounded_channel();
        let unanswered = Arc::new(watch::Sender::new(HashSet::new()));
        let writing = write_all(writer, messages, unanswered.clone());
        tokio::spawn(async move {
            if writing.await.is_err() {
                closed.cancel();
            }
        });
        Self {
            input: BufReader::new(input),
            line: Vec::new(),
            is_skipping: false,
            output,
            unanswered,
        }
    }

    /// None at the end of the input. A line that is too long is cut just past the limit.
    async fn next_line(&mut self) -> Option<Vec<u8>> {
        loop {
            let room = MAX_LINE_BYTES + 1 - self.line.len();
            (&mut self.input)
                .take(room as u64)
                .read_until(b'\n', &mut self.line)
                .await
                .ok()?;
            let line = std::mem::take(&mut self.line);
            let is_whole = line.ends_with(b"\n");
            if !is_whole && line.len() <= MAX_LINE_BYTES {
                return None;
            }
            if !std::mem::replace(&mut self.is_skipping, !is_whole) {
                return Some(line);
            }
        }
    }

    /// Answers a request itself. For a response, returns the error that the call awaiting it gets.
    fn reject(&self, line: &[u8], why: &'static str) -> Option<ClientJsonRpcMessage> {
        let (mut head, error) = (
            Head::default(),
            ErrorData::invalid_request(format!("Invalid request: {why}"), None),
        );
        // Whatever comes after the fault is of no interest.
        let _ = serde_json::Deserializer::from_slice(line).deserialize_map(&mut head);
        if head.is_response {
            return Some(JsonRpcMessage::error(error, Some(head.id?)));
        }
        // Stray text and unknown notifications get no answer, or two programs could trade errors for ever.
        if head.id.is_some() || line.starts_with(b"[") {
            self.unanswered
                .send_modify(|ids| ids.extend(head.id.clone()));
            let _ = self
                .output
                .send((JsonRpcMessage::error(error, head.id), oneshot::channel().0));
        }
        None
    }

    fn keep_count(&self, message: &ClientJsonRpcMessage) {
        self.unanswered.send_modify(|ids| match message {
            JsonRpcMessage::Request(request) => _ = ids.insert(request.id.clone()),
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    ids.remove(id);
                }
            }
            _ => {}
        });
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (done, written) = oneshot::channel();
        let _ = self.output.send((message, done));
        async { written.await.map_err(|_| io::ErrorKind::BrokenPipe.into()) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            self.unanswered
                .subscribe()
                .wait_for(|ids| ids.len() < MAX_UNANSWERED)
                .await
                .ok()?;
            let line = self.next_line().await?;
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            match parse(line) {
                Ok(message) => {
                    self.keep_count(&message);
                    return Some(message);
                }
                Err(why) => {
                    if let Some(error) = self.reject(line, why) {
                        return Some(error);
                    }
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        // Refusals may still be on their way out. Calls that were ended never get an answer.
        let (mut unanswered, time) = (
            self.unanswered.subscribe(),
            std::time::Duration::from_millis(200),
        );
        let _ = tokio::time::timeout(time, async {
            unanswered.wait_for(HashSet::is_empty).await.is_ok()
        })
        .await;
        Ok(())
    }
}

/// No error quotes the line, which may hold a secret.
fn parse(line: &[u8]) -> Result<ClientJsonRpcMessage, &'static str> {
    if line.len() > MAX_LINE_BYTES {
        return Err("the message is over 16 MiB. Split it");
    }
    if is_too_dense(line) {
        return Err(TOO_DENSE);
    }
    serde_json::from_slice(line).map_err(|_| "send one JSON-RPC message a line, in valid UTF-8, with no lone surrogate and under 128 levels deep")
}

async fn write_all(
    mut writer: StdioWriter,
    mut messages: mpsc::UnboundedReceiver<Outgoing>,
    unanswered: Arc<watch::Sender<HashSet<RequestId>>>,
) -> io::Result<()> {
    while let Some((message, done)) = messages.recv().await {
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        writer.write_all(&line).await?;
        writer.flush().await?;
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        unanswered.send_if_modified(|ids| answered.is_some_and(|id| ids.remove(id)));
        let _ = done.send(());
    }
    Ok(())
}

/// What can be told of a message that is cut short or cannot be parsed.
#[derive(Default)]
struct Head {
    id: Option<RequestId>,
    is_response: bool,
}

impl<'text> Visitor<'text> for &mut Head {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<Members: MapAccess<'text>>(
        self,
        mut members: Members,
    ) -> Result<(), Members::Error> {
        while let Some(name) = members.next_key::<String>()? {
            self.is_response |= name == "result" || name == "error";
            if name == "id" {
                self.id = members.next_value()?;
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
