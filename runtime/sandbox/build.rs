//! Builds and precompiles the components that the binary embeds.

fn main() -> anyhow::Result<()> {
    println!(
        "cargo::rustc-env=SALLYPORT_TARGET={}",
        std::env::var("TARGET")?
    );
    sallyport_build::embed(
        &["catalog", "hints", "query", "safeguard", "safeline"],
        &["components"],
    )
}
