//! The operator's commands, which use a credential without showing it: the file that lists them,
//! and running one over SSH or as a program. The gate decides when one runs, and for which account.

mod exec;
mod file;
mod invocation;
mod listed;
mod mask;
mod output;
mod ssh;
mod template;

pub use file::Commands;
