//! The built binary as a child process, in a clean environment and a scratch folder.

use std::{
    collections::BTreeMap,
    env::consts::EXE_EXTENSION,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use tempfile::TempDir;

use crate::{Variables, eventually, system};

/// A command line, not yet started.
#[derive(Clone)]
pub struct Program {
    binary: PathBuf,
    arguments: Vec<String>,
    variables: BTreeMap<String, String>,
    folder: Arc<TempDir>,
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Default for Program {
    fn default() -> Self {
        let binary = std::env::var_os("SALLYPORT_TEST_BINARY").map(PathBuf::from);
        let built = || {
            std::env::current_exe()
                .unwrap()
                .ancestors()
                .nth(2)
                .unwrap()
                .join("sallyport")
                .with_extension(EXE_EXTENSION)
        };
        let folder = tempfile::tempdir().unwrap();
        system::chmod(&folder, 0o700);
        Self {
            binary: binary.unwrap_or_else(built),
            arguments: Vec::new(),
            variables: BTreeMap::new(),
            folder: Arc::new(folder),
        }
    }
}

impl Program {
    pub fn binary(&self) -> &Path {
        &self.binary
    }

    pub fn with_binary(&self, binary: impl Into<PathBuf>) -> Self {
        Self {
            binary: binary.into(),
            ..self.clone()
        }
    }

    /// The same binary under another name.
    pub fn called(&self, name: &str) -> Self {
        let path = self.folder.path().join(name).with_extension(EXE_EXTENSION);
        system::give_second_name(&self.binary, &path);
        self.with_binary(path)
    }

    /// A shell script in place of the binary, with the same variables and folder.
    pub fn shell(&self, script: &str) -> Self {
        Self {
            binary: "/bin/sh".into(),
            arguments: vec!["-c".into(), script.into()],
            ..self.clone()
        }
    }

    /// Appends arguments.
    pub fn args(&self, arguments: &[&str]) -> Self {
        let mut program = self.clone();
        program
            .arguments
            .extend(arguments.iter().map(|argument| argument.to_string()));
        program
    }

    pub fn env(&self, variables: Variables) -> Self {
        let mut program = self.clone();
        program.variables.extend(
            variables
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string())),
        );
        program
    }

    /// A path in the working folder.
    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().to_owned()
    }

    /// Writes an owner-only file in the working folder, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::write(&path, content).unwrap();
        system::chmod(&path, 0o600);
        path
    }

    /// Runs to the end with this on stdin.
    pub fn run(&self, stdin: &str) -> Finished {
        let (mut process, mut input, output) = self.spawn();
        let stdout = Arc::new(Mutex::new(String::new()));
        process.readers.push(collect(output, stdout.clone()));
        // The program may end without reading it.
        let _ = input.write_all(stdin.as_bytes());
        drop(input);
        let code = process.wait();
        let stdout = stdout.lock().unwrap().clone();
        Finished {
            code,
            stdout,
            stderr: process.log(),
        }
    }

    /// Starts it with stdout and stderr both in its log.
    pub fn start(&self) -> Process {
        let (mut process, _, output) = self.spawn();
        process.readers.push(collect(output, process.log.clone()));
        process
    }

    /// Starts it with its stdin and stdout in the caller's hands.
    pub fn spawn(&self) -> (Process, ChildStdin, ChildStdout) {
        let (mut process, input, output, errors) = self.spawn_unread();
        process.readers.push(collect(errors, process.log.clone()));
        (process, input, output)
    }

    /// The same, with stderr too.
    pub fn spawn_unread(&self) -> (Process, ChildStdin, ChildStdout, ChildStderr) {
        let mut command = Command::new(&self.binary);
        system::prepare(command.env_clear(), self.folder.path());
        command
            .args(&self.arguments)
            .envs(&self.variables)
            .current_dir(self.folder.path());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .expect("the binary is built");
        let (input, output, errors) = (
            child.stdin.take().unwrap(),
            child.stdout.take().unwrap(),
            child.stderr.take().unwrap(),
        );
        let process = Process {
            child,
            log: Arc::default(),
            readers: Vec::new(),
            _folder: self.folder.clone(),
        };
        (process, input, output, errors)
    }
}

fn collect(pipe: impl Read + Send + 'static, text: Arc<Mutex<String>>) -> JoinHandle<()> {
    thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), String::new());
        while pipe.read_line(&mut line).is_ok_and(|length| length > 0) {
            text.lock().unwrap().push_str(&std::mem::take(&mut line));
        }
    })
}

/// Killed when dropped.
pub struct Process {
    child: Child,
    log: Arc<Mutex<String>>,
    readers: Vec<JoinHandle<()>>,
    _folder: Arc<TempDir>,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has logged so far. The log is whole only after `wait`.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// Waits for a log line that holds `marker`, and returns what follows it on that line.
    pub fn await_log(&mut self, marker: &str) -> String {
        eventually(marker, || {
            self.log().contains(marker) || self.child.try_wait().unwrap().is_some()
        });
        if !self.log().contains(marker) {
            self.wait();
        }
        let log = self.log();
        let (_, rest) = log
            .split_once(marker)
            .unwrap_or_else(|| panic!("it ended without logging `{marker}`:\n{log}"));
        rest.lines().next().unwrap_or_default().to_owned()
    }

    /// SIGTERM, or Ctrl+Break on Windows.
    pub fn terminate(&self) {
        system::ask_to_stop(&self.child);
    }

    /// The exit code, or none if a signal ended it.
    pub fn wait(&mut self) -> Option<i32> {
        eventually("the process ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.readers
            .drain(..)
            .for_each(|reader| reader.join().unwrap());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let log = self.log();
            eprintln!(
                "the end of the server's log:\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(2000))..]
            );
        }
    }
}
