//! Builds and precompiles the misbehaving component exactly as the real ones are.

fn main() -> anyhow::Result<()> {
    sallyport_build::embed(&["misbehaving"], &["tests/misbehaving", "components/guest"])
}
