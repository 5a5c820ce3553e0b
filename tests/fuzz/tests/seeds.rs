//! Every fuzz target holds on its seeds, among which is each input that once broke it.
#![cfg(test)]

use std::{fs, path::Path, process::Command};

#[test]
fn every_target_holds_on_its_seeds() {
    let entries = |folder: &Path| {
        Vec::from_iter(
            fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path()),
        )
    };
    for folder in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds")) {
        let mut target = Command::new(env!("CARGO_BIN_EXE_sallyport-fuzz"));
        let status = target
            .arg(folder.file_name().unwrap())
            .args(entries(&folder))
            .status();
        assert!(status.unwrap().success(), "{}", folder.display());
    }
}
