//! Puts a catalog index into the edge files by rewriting one small module, so that no compiler is needed.
//!
//! `shells/edge/compose/src/index.wat` is that module. Every other byte is kept.

use anyhow::{Context, Result, ensure};
use wasm_encoder::{
    Component, ComponentSectionId, ConstExpr, DataSection, Encode, MemorySection, MemoryType,
    Module, RawSection, SectionId,
};
use wasmparser::BinaryReader;

/// The custom section that marks the module. It holds the version that built the file.
const MARK: &str = "sallyport-index";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const PAGE_BYTES: u64 = 64 << 10;
/// After the address and the length that the module returns.
const INDEX_ADDRESS: u32 = 8;

/// Takes `sallyport-edge.wasm` or the Worker's `index.wasm`. An index that is already there is replaced.
pub fn bake(component: &[u8], index: &[u8]) -> Result<Vec<u8>> {
    let baked = if component.starts_with(&Module::HEADER) {
        fill(component, index)?
    } else {
        search(component, index, 1)?
    };
    baked.context(
        "the file has no place for a catalog; give sallyport-edge.wasm, or the Worker's index.wasm",
    )
}

/// None if no module within `depth` levels of nested components is marked.
fn search(component: &[u8], index: &[u8], depth: u8) -> Result<Option<Vec<u8>>> {
    let mut rewritten = Component::HEADER.to_vec();
    let mut found = false;
    for (id, section) in sections(component, &Component::HEADER)? {
        let replacement = match id {
            _ if id == ComponentSectionId::CoreModule as u8 => fill(section, index)?,
            _ if id == ComponentSectionId::Component as u8 && depth > 0 => {
                search(section, index, depth - 1)?
            }
            _ => None,
        };
        found |= replacement.is_some();
        rewritten.push(id);
        replacement
            .as_deref()
            .unwrap_or(section)
            .encode(&mut rewritten);
    }
    Ok(found.then_some(rewritten))
}

/// None if the module is not the marked one.
fn fill(module: &[u8], index: &[u8]) -> Result<Option<Vec<u8>>> {
    let sections = sections(module, &Module::HEADER)?;
    let mut mark = Vec::new();
    MARK.encode(&mut mark);
    let mut custom = sections
        .iter()
        .filter(|(id, _)| *id == SectionId::Custom as u8);
    let Some(version) = custom.find_map(|(_, section)| section.strip_prefix(mark.as_slice()))
    else {
        return Ok(None);
    };
    ensure!(
        version == VERSION.as_bytes(),
        "the file is from Sallyport {:?} and cannot read a catalog from {VERSION}; use files of one release",
        String::from_utf8_lossy(version)
    );

    let length = u32::try_from(index.len()).context("the catalog is over 4 GiB")?;
    let bytes = [
        INDEX_ADDRESS.to_le_bytes().as_slice(),
        length.to_le_bytes().as_slice(),
        index,
    ]
    .concat();
    let minimum = (bytes.len() as u64).div_ceil(PAGE_BYTES);
    let mut memory = MemorySection::new();
    memory.memory(MemoryType {
        minimum,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    let mut data = DataSection::new();
    data.active(0, &ConstExpr::i32_const(0), bytes);

    let mut filled = Module::new();
    for &(id, section) in &sections {
        match id {
            _ if id == SectionId::Memory as u8 => filled.section(&memory),
            _ if id == SectionId::Data as u8 => filled.section(&data),
            _ => filled.section(&RawSection { id, data: section }),
        };
    }
    Ok(Some(filled.finish()))
}

/// Each section's id and content.
fn sections<'a>(file: &'a [u8], header: &[u8; 8]) -> Result<Vec<(u8, &'a [u8])>> {
    let content = file
        .strip_prefix(header)
        .context("the file is not WebAssembly; give sallyport-edge.wasm")?;
    let mut reader = BinaryReader::new(content, 0);
    let mut sections = Vec::new();
    while !reader.eof() {
        let section = reader.read_u8().and_then(|id| {
            let size = reader.read_var_u32()?;
            Ok((id, reader.read_bytes(size as usize)?))
        });
        sections.push(section.context("the file is cut off or damaged; get it again")?);
    }
    Ok(sections)
}

#[cfg(test)]
mod tests {
    use wasm_encoder::{CustomSection, ModuleSection, NestedComponentSection};

    use super::*;

    fn holder(name: &str, version: &str) -> Module {
        let mut module = Module::new();
        module
            .section(&MemorySection::new())
            .section(&DataSection::new());
        module.section(&CustomSection {
            name: name.into(),
            data: version.as_bytes().into(),
        });
        module
    }

    fn composed(module: &Module) -> Vec<u8> {
        let (mut inner, mut outer) = (Component::new(), Component::new());
        inner.section(&ModuleSection(module));
        outer.section(&NestedComponentSection(&inner));
        outer.finish()
    }

    #[test]
    fn a_second_index_replaces_the_first_in_either_file() {
        let module = holder(MARK, VERSION);
        for file in [composed(&module), module.finish()] {
            let baked = bake(&file, b"new").unwrap();
            assert!(
                baked
                    .windows(11)
                    .any(|bytes| bytes == b"\x08\0\0\0\x03\0\0\0new")
            );
            assert_eq!(
                bake(&bake(&file, &vec![7; 100_000]).unwrap(), b"new").unwrap(),
                baked
            );
        }
    }

    #[test]
    fn any_other_file_is_refused_with_the_reason() {
        let good = composed(&holder(MARK, VERSION));
        for (file, reason) in [
            (b"{}".to_vec(), "not WebAssembly"),
            (good[..good.len() - 1].to_vec(), "cut off"),
            (composed(&holder("name", VERSION)), "no place"),
            (composed(&holder(MARK, "0.0.0")), "one release"),
        ] {
            let error = bake(&file, b"new").unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
