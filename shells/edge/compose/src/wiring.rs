//! Connects components. Each gets only the exports that it is handed, and a sealed one gets nothing of the platform.

use anyhow::{Context, Result, ensure};
use wac_graph::{CompositionGraph, EncodeOptions, NodeId, types::Package};

/// It holds no function, so leaving it open grants nothing.
const SHARED_TYPES: &str = "sallyport:core/types@";

pub struct Wiring(CompositionGraph);

pub struct Instance {
    node: NodeId,
    exports: Vec<String>,
}

/// An export, under the name of the import that it can satisfy.
pub struct Export {
    name: String,
    node: NodeId,
}

impl Export {
    pub fn renamed(self, name: &str) -> Self {
        Self {
            name: name.into(),
            node: self.node,
        }
    }
}

impl Default for Wiring {
    fn default() -> Self {
        Self(CompositionGraph::new())
    }
}

impl Wiring {
    pub fn sealed(
        &mut self,
        name: &str,
        component: Vec<u8>,
        offered: &[Export],
    ) -> Result<Instance> {
        self.instantiate(name, component, offered, &[SHARED_TYPES])
    }

    /// Its WASI imports become the whole component's.
    pub fn trusted(
        &mut self,
        name: &str,
        component: Vec<u8>,
        offered: &[Export],
    ) -> Result<Instance> {
        self.instantiate(name, component, offered, &[SHARED_TYPES, "wasi:"])
    }

    /// By the start of its name, so that no version is written here.
    pub fn export(&mut self, instance: &Instance, prefix: &str) -> Result<Export> {
        let name = instance
            .exports
            .iter()
            .find(|name| name.starts_with(prefix));
        let name = name.with_context(|| format!("a component does not export {prefix}"))?;
        Ok(Export {
            name: name.clone(),
            node: self.0.alias_instance_export(instance.node, name)?,
        })
    }

    pub fn finish(mut self, export: &Export) -> Result<Vec<u8>> {
        self.0.export(export.node, export.name.as_str())?;
        Ok(self.0.encode(EncodeOptions::default())?)
    }

    fn instantiate(
        &mut self,
        name: &str,
        component: Vec<u8>,
        offered: &[Export],
        open: &[&str],
    ) -> Result<Instance> {
        let graph = &mut self.0;
        let package = Package::from_bytes(
            &format!("sallyport:{name}"),
            None,
            component,
            graph.types_mut(),
        )?;
        let world = &graph.types()[package.ty()];
        let imports: Vec<String> = world.imports.keys().cloned().collect();
        let exports = world.exports.keys().cloned().collect();
        let package = graph.register_package(package)?;
        let node = graph.instantiate(package);
        for import in imports {
            if let Some(export) = offered.iter().find(|export| export.name == import) {
                (graph.set_instantiation_argument(node, &import, export.node))
                    .with_context(|| format!("cannot connect {name}'s import {import}"))?;
            } else {
                ensure!(
                    open.iter().any(|prefix| import.starts_with(*prefix)),
                    "{name} may not import {import}"
                );
            }
        }
        Ok(Instance { node, exports })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_trusted_component_may_import_from_the_platform() {
        let text =
            r#"(component (import "wasi:cli/exit@0.2.0" (instance (export "exit" (func)))))"#;
        let component = wat::parse_str(text).unwrap();
        assert!(
            Wiring::default()
                .trusted("test", component.clone(), &[])
                .is_ok()
        );
        let refusal = Wiring::default()
            .sealed("test", component, &[])
            .err()
            .unwrap();
        assert_eq!(
            refusal.to_string(),
            "test may not import wasi:cli/exit@0.2.0"
        );
    }
}
