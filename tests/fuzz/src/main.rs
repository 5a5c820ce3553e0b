//! The fuzz targets. `run.sh` builds this with libFuzzer; any other build runs a target on the files that it is given.

#![cfg_attr(fuzzing, no_main)]
#![allow(
    dead_code,
    reason = "a target uses only part of a module that it includes"
)]

// The included `packed` finds the clock here.
extern crate self as sallyport_observe;
use bridge_state::unix_now;

mod admission;
mod bridge_state;
mod command_output;
mod commands_file;
mod index;
mod link;
mod masking;
mod placeholders;
mod policy_file;
mod request;
mod safeline_masking;
mod shaping;

// Private modules of the product, under the names by which they import each other.
#[path = "../../../components/safeguard/src/execute/cells.rs"]
mod cells;
#[path = "../../../runtime/gate/src/diff.rs"]
mod diff;
#[path = "../../../components/safeguard/src/execute"]
mod execute {
    pub mod call;
    pub mod query;
}
#[path = "../../../runtime/commands/src/mask.rs"]
mod mask;
#[path = "../../../runtime/oauth/src/page/packed.rs"]
mod packed;
#[path = "../../../runtime/oauth/src/bridge/redirects.rs"]
mod redirects;
#[path = "../../../runtime/gate/src/reference.rs"]
mod reference;
#[path = "../../../components/safeguard/src/execute/table.rs"]
mod table;
#[path = "../../../components/safeguard/src/target.rs"]
mod target;
#[path = "../../../components/safeguard/src/apply/template.rs"]
mod template;

/// Each target has the name of its folder of seeds.
fn check(name: &str, bytes: &[u8]) {
    let text = &String::from_utf8_lossy(bytes);
    match name {
        "bridge_state" => bridge_state::check(text),
        "command_output" => command_output::check(bytes),
        "commands_file" => commands_file::check(text),
        "index" => index::check(bytes),
        "link" => link::check(text),
        "masking" => masking::check(bytes),
        "placeholders" => placeholders::check(text),
        "policy_file" => policy_file::check(text),
        "request" => request::check(text),
        "safeline_masking" => safeline_masking::check(text),
        "shaping" => shaping::check(text),
        _ => panic!("there is no target {name}"),
    }
}

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static NAME: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());
    check(&NAME, bytes);
});

#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().unwrap_or_default();
    arguments.try_for_each(|file| std::fs::read(file).map(|bytes| check(&name, &bytes)))
}
