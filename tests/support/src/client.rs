//! A small MCP client for stdio and Streamable HTTP, in either protocol era.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Write},
    process::ChildStdin,
    sync::mpsc::{Receiver, channel},
};

use serde_json::{Value, json};

use crate::{PATIENCE, Process, Program, Response, web};

const MODERN: &str = "2026-07-28";
const LEGACY: &str = "2025-11-25";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    Legacy,
    Modern,
}

/// From an elicitation's parameters to its result, such as `{"action": "accept", "content": {…}}`.
type Person = Box<dyn FnMut(&Value) -> Value + Send>;

enum Wire {
    Stdio {
        input: Option<ChildStdin>,
        lines: Receiver<String>,
        process: Process,
    },
    Http {
        agent: ureq::Agent,
        url: String,
        bearer: String,
        arrived: VecDeque<Value>,
    },
}

pub struct Client {
    wire: Wire,
    era: Era,
    person: Option<Person>,
    is_started: bool,
    last_id: u64,
    /// The parameters of each elicitation so far.
    pub questions: Vec<Value>,
    /// Each notification so far. Tool calls ask for progress.
    pub notifications: Vec<Value>,
}

/// A tool's result.
#[derive(Debug)]
pub struct Reply {
    pub is_error: bool,
    /// Its text blocks, one after another.
    pub text: String,
    pub result: Value,
}

impl Reply {
    /// The first block of a success, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(!self.is_error, "the call failed: {}", self.text);
        let first = self.result["content"][0]["text"].as_str().unwrap();
        serde_json::from_str(first).unwrap_or_else(|_| panic!("not JSON: {first}"))
    }

    /// The text of a success.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert!(!self.is_error, "the call failed: {}", self.text);
        &self.text
    }

    /// Asserts that the call failed, and that its text holds `words`.
    #[track_caller]
    pub fn fails_with(&self, words: &str) -> &Self {
        assert!(
            self.is_error && self.text.contains(words),
            "expected an error with `{words}`, got: {}",
            self.text
        );
        self
    }

    /// The `kind` of each entry of `meta.notices`.
    #[track_caller]
    pub fn notices(&self) -> Vec<String> {
        self.json()["meta"]["notices"]
            .as_array()
            .unwrap()
            .iter()
            .map(|notice| notice["kind"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Client {
    pub fn stdio(program: &Program, era: Era) -> Self {
        let (process, input, output) = program.spawn();
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self::over(
            Wire::Stdio {
                input: Some(input),
                lines,
                process,
            },
            era,
        )
    }

    pub fn http(url: &str, era: Era, bearer: &str) -> Self {
        Self::over(
            Wire::Http {
                agent: web::agent(),
                url: format!("{url}/mcp"),
                bearer: bearer.into(),
                arrived: VecDeque::new(),
            },
            era,
        )
    }

    fn over(wire: Wire, era: Era) -> Self {
        Self {
            wire,
            era,
            person: None,
            is_started: false,
            last_id: 0,
            questions: Vec::new(),
            notifications: Vec::new(),
        }
    }

    /// Declares form and URL elicitation. Call it before the first request.
    pub fn with_person(mut self, person: impl FnMut(&Value) -> Value + Send + 'static) -> Self {
        self.person = Some(Box::new(person));
        self
    }

    /// Calls a tool, answering any question on the way.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        let mut parameters =
            json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": "steps"}});
        for _ in 0..8 {
            let message = self.request("tools/call", parameters.clone());
            let result = message
                .get("result")
                .unwrap_or_else(|| panic!("{tool} gave no result: {message}"))
                .clone();
            let Some(asked) = result["inputRequests"].as_object() else {
                let texts: Vec<_> = result["content"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter_map(|block| block["text"].as_str())
                    .collect();
                return Reply {
                    is_error: result["isError"] == true,
                    text: texts.join("\n"),
                    result,
                };
            };
            parameters["inputResponses"] = asked
                .iter()
                .map(|(key, request)| (key.clone(), self.answer(&request["params"])))
                .collect();
            parameters["requestState"] = result["requestState"].clone();
        }
        panic!("{tool} never stops asking");
    }

    /// `Safeguard_Execute`, with `more` as its further arguments.
    #[track_caller]
    pub fn execute(&mut self, method: &str, path: &str, mut more: Value) -> Reply {
        (more["method"], more["path"]) = (method.into(), path.into());
        self.call("Safeguard_Execute", more)
    }

    #[track_caller]
    pub fn get(&mut self, path: &str, query: &str) -> Reply {
        self.execute("GET", path, json!({"query": query}))
    }

    /// The whole JSON-RPC response.
    #[track_caller]
    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.begin(method, parameters);
        self.finish(id)
    }

    /// Sends a request and returns its id. Over stdio it does not wait.
    pub fn begin(&mut self, method: &str, parameters: Value) -> u64 {
        if !std::mem::replace(&mut self.is_started, true)
            && self.era == Era::Legacy
            && method != "initialize"
        {
            self.request("initialize", json!({"protocolVersion": LEGACY, "capabilities": self.capabilities(), "clientInfo": {"name": "test", "version": "1"}}));
            self.notify("notifications/initialized", json!({}));
        }
        let message = self.message(method, parameters);
        self.send(&message);
        self.last_id
    }

    /// Reads up to the response with this id, dropping any other response.
    #[track_caller]
    pub fn finish(&mut self, id: u64) -> Value {
        loop {
            let message: Value = match &mut self.wire {
                Wire::Stdio { lines, .. } => {
                    serde_json::from_str(&lines.recv_timeout(PATIENCE).expect("a reply"))
                        .expect("only JSON on stdout")
                }
                Wire::Http { arrived, .. } => arrived.pop_front().expect("a reply"),
            };
            match (message["method"].as_str(), message.get("id")) {
                (None, _) if message["id"] == id => return message,
                (None, _) => {}
                (Some(_), None) => self.notifications.push(message),
                (Some(_), Some(asked)) => {
                    let result = self.answer(&message["params"]);
                    self.send(&json!({"jsonrpc": "2.0", "id": asked, "result": result}));
                }
            }
        }
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": parameters}));
    }

    /// Over HTTP: one request with further headers, and the response whatever its status.
    pub fn post(&mut self, method: &str, parameters: Value, headers: &[(&str, &str)]) -> Response {
        let message = self.message(method, parameters);
        self.post_message(&message, headers)
    }

    /// Over stdio: the server.
    pub fn process(&mut self) -> &mut Process {
        let Wire::Stdio { process, .. } = &mut self.wire else {
            panic!("an HTTP client has no process")
        };
        process
    }

    /// Over stdio: closes stdin, asserts a clean exit, and returns the whole log.
    pub fn close(mut self) -> String {
        if let Wire::Stdio { input, .. } = &mut self.wire {
            *input = None;
        }
        assert_eq!(self.process().wait(), Some(0));
        self.process().log()
    }

    fn capabilities(&self) -> Value {
        if self.person.is_some() {
            json!({"elicitation": {"form": {}, "url": {}}})
        } else {
            json!({})
        }
    }

    fn answer(&mut self, question: &Value) -> Value {
        self.questions.push(question.clone());
        self.person
            .as_mut()
            .expect("no question to a client that cannot ask")(question)
    }

    fn message(&mut self, method: &str, mut parameters: Value) -> Value {
        if self.era == Era::Modern {
            parameters["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            parameters["_meta"]["io.modelcontextprotocol/clientCapabilities"] = self.capabilities();
        }
        self.last_id += 1;
        json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": parameters})
    }

    fn send(&mut self, message: &Value) {
        if let Wire::Stdio { input, .. } = &mut self.wire {
            return input
                .as_mut()
                .unwrap()
                .write_all(format!("{message}\n").as_bytes())
                .unwrap();
        }
        let response = self.post_message(message, &[]);
        let messages: Vec<_> = match response.header("content-type") {
            _ if response.status == 202 => Vec::new(),
            "text/event-stream" => response
                .body
                .lines()
                .filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
                .collect(),
            _ => vec![response.json()],
        };
        if let Wire::Http { arrived, .. } = &mut self.wire {
            arrived.extend(messages);
        }
    }

    fn post_message(&self, message: &Value, more: &[(&str, &str)]) -> Response {
        let Wire::Http {
            agent, url, bearer, ..
        } = &self.wire
        else {
            panic!("a stdio client cannot post")
        };
        let authorization = format!("Bearer {bearer}");
        let mut headers = vec![
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ];
        headers.push((
            "mcp-protocol-version",
            if self.era == Era::Modern {
                MODERN
            } else {
                LEGACY
            },
        ));
        if self.era == Era::Modern {
            headers.extend(
                message["method"]
                    .as_str()
                    .map(|method| ("mcp-method", method)),
            );
            headers.extend(
                message["params"]["name"]
                    .as_str()
                    .or(message["params"]["uri"].as_str())
                    .map(|name| ("mcp-name", name)),
            );
        }
        headers.extend((!bearer.is_empty()).then_some(("authorization", authorization.as_str())));
        headers.extend(more);
        web::send(agent, "POST", url, &headers, &message.to_string())
    }
}
