//! Log lines, as text or JSON, to the console and a rolling file. Every value passes the scrubber.

use std::{
    fmt::{self, Write as _},
    fs::{self, OpenOptions},
    io::Write,
    path::PathBuf,
};

use anyhow::{Context as _, Result};
use chrono::{SecondsFormat, Utc};
use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use parking_lot::Mutex;
use sallyport_policy::visible;
use serde_json::{Map, Value};
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::{
    Layer,
    filter::Targets,
    layer::{Context, SubscriberExt},
};

use crate::{console::Console, scrub::scrub};

const FILE_BYTES: usize = 10 << 20;
const OLD_FILES: usize = 5;

pub struct LogSettings {
    pub level: Level,
    pub console: Console,
    /// For the console. The file is always JSON lines.
    pub json: bool,
    pub file: Option<PathBuf>,
}

/// Call once, before anything logs.
pub fn start_logging(settings: LogSettings) -> Result<()> {
    let file = settings.file.map(|path| {
        let opened = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| OpenOptions::new().create(true).append(true).open(&path));
        opened.with_context(|| format!("cannot write the log file {}", path.display()))?;
        let limit = ContentLimit::BytesSurpassed(FILE_BYTES);
        anyhow::Ok(Mutex::new(FileRotate::new(
            path,
            AppendCount::new(OLD_FILES),
            limit,
            Compression::None,
            None,
        )))
    });
    let sinks = Sinks {
        console: settings.console,
        json: settings.json,
        file: file.transpose()?,
    };
    // Below ERROR, rmcp logs whole requests and results, and no scrubber knows a credential by its shape.
    let levels = Targets::new()
        .with_default(Level::ERROR)
        .with_target("sallyport", settings.level);
    Ok(tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(levels).with(sinks),
    )?)
}

struct Sinks {
    console: Console,
    json: bool,
    file: Option<Mutex<FileRotate<AppendCount>>>,
}

impl<S: Subscriber> Layer<S> for Sinks {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = *event.metadata().level();
        let mut fields = Map::new();
        fields.insert(
            "time".into(),
            Utc::now()
                .to_rfc3339_opts(SecondsFormat::Millis, true)
                .into(),
        );
        fields.insert("level".into(), level.as_str().to_ascii_lowercase().into());
        event.record(&mut Scrubbed(&mut fields));
        let json = || serde_json::to_string(&fields).unwrap_or_default() + "\n";
        let line = if self.json {
            json()
        } else {
            text_line(&fields)
        };
        let console = if level > Level::WARN {
            self.console
        } else {
            Console::Stderr
        };
        console.write(line);
        if let Some(file) = &self.file {
            let _ = file.lock().write_all(json().as_bytes());
        }
    }
}

struct Scrubbed<'a>(&'a mut Map<String, Value>);

impl tracing::field::Visit for Scrubbed<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        let name = if field.name() == "message" {
            "msg"
        } else {
            field.name()
        };
        self.0.insert(name.into(), visible(&scrub(value)).into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

fn text_line(fields: &Map<String, Value>) -> String {
    let mut line = String::new();
    for (name, value) in fields {
        let _ = match (name.as_str(), value.as_str()) {
            ("level", Some(level)) => write!(line, "{} ", level.to_ascii_uppercase()),
            ("time" | "msg", Some(text)) => write!(line, "{} ", text),
            _ => write!(line, "{name}={value} "),
        };
    }
    line.pop();
    line + "\n"
}
