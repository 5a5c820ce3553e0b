//! The `sallyport` binary.

fn main() -> std::process::ExitCode {
    sallyport::run(None)
}
