//! Builds a memory limit and a step budget into a sealed component.
//!
//! The native host sets such limits on its engine. workerd and `jco serve` have none, and there one endless loop,
//! which a jq program can be, would stop the server for everyone.

use anyhow::{Context, Result};
use walrus::{
    ConstExpr, Module, ModuleConfig, ValType,
    ir::{BinaryOp, InstrSeqId, Loop, UnaryOp, Value, Visitor, dfs_in_order},
};
use wasm_encoder::{Component, ComponentSectionId, Encode};
use wasmparser::BinaryReader;

/// 256 MiB.
const MAX_PAGES: u64 = 4096;
/// A step is a function call or a turn of a loop. An instance serves one request, so the budget is never refilled.
const MAX_STEPS: i32 = 1_000_000_000;

pub fn impose(component: &[u8]) -> Result<Vec<u8>> {
    let mut reader = BinaryReader::new(
        component
            .strip_prefix(&Component::HEADER)
            .context("not a component")?,
        0,
    );
    let mut limited = Component::HEADER.to_vec();
    while !reader.eof() {
        let id = reader.read_u8()?;
        let size = reader.read_var_u32()?;
        let section = reader.read_bytes(size as usize)?;
        limited.push(id);
        if id == ComponentSectionId::CoreModule as u8 {
            limit(section)?.as_slice().encode(&mut limited);
        } else {
            section.encode(&mut limited);
        }
    }
    Ok(limited)
}

fn limit(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut module = Module::from_buffer_with_config(
        bytes,
        ModuleConfig::new().generate_producers_section(false),
    )?;
    // The small modules that wit-component adds only forward calls.
    let Some(memory) = module
        .memories
        .iter_mut()
        .find(|memory| memory.import.is_none())
    else {
        return Ok(bytes.to_vec());
    };
    memory.maximum = Some(MAX_PAGES);
    let steps = module.globals.add_local(
        ValType::I32,
        true,
        false,
        ConstExpr::Value(Value::I32(MAX_STEPS)),
    );
    for (_, function) in module.funcs.iter_local_mut() {
        let entry = function.entry_block();
        let mut repeated = Repeated(vec![entry]);
        dfs_in_order(&mut repeated, function, entry);
        for block in repeated.0 {
            let mut block = function.builder_mut().instr_seq(block);
            block.global_get_at(0, steps).unop_at(1, UnaryOp::I32Eqz);
            block.if_else_at(2, None, |spent| _ = spent.unreachable(), |_| {});
            block
                .global_get_at(3, steps)
                .const_at(4, Value::I32(1))
                .binop_at(5, BinaryOp::I32Sub);
            block.global_set_at(6, steps);
        }
    }
    Ok(module.emit_wasm())
}

/// The blocks that can run any number of times.
struct Repeated(Vec<InstrSeqId>);

impl Visitor<'_> for Repeated {
    fn visit_loop(&mut self, instruction: &Loop) {
        self.0.push(instruction.seq);
    }
}

#[cfg(test)]
mod tests {
    use walrus::ir::Unreachable;

    use super::*;

    struct Traps(usize);

    impl Visitor<'_> for Traps {
        fn visit_unreachable(&mut self, _: &Unreachable) {
            self.0 += 1;
        }
    }

    #[test]
    fn memory_is_capped_and_every_call_and_loop_can_run_out_of_steps() {
        let endless =
            wat::parse_str(r#"(module (memory 1) (func (export "spin") (loop (loop (br 1)))))"#)
                .unwrap();
        let module = Module::from_buffer(&limit(&endless).unwrap()).unwrap();
        assert_eq!(
            module.memories.iter().next().unwrap().maximum,
            Some(MAX_PAGES)
        );
        let (_, function) = module.funcs.iter_local().next().unwrap();
        let mut traps = Traps(0);
        dfs_in_order(&mut traps, function, function.entry_block());
        assert_eq!(traps.0, 3);
    }
}
