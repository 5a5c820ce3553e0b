import assert from "node:assert/strict";
import { test } from "node:test";

import { billOfMaterials } from "./sbom.mjs";

/** @type {[name: string, folder: string, kind: string, needs: Record<string, "dev" | "build" | null>][]} */
const CRATES = [
  ["sallyport", "/source/shells/cli", "bin", { linked: null, compiler: "build", tester: "dev" }],
  ["tools", "/source/components/tools", "cdylib", { sandboxed: null }],
  ["rogue", "/source/tests/rogue", "cdylib", { tester: null }],
  ["linked", "/cache/linked", "lib", {}],
  ["sandboxed", "/cache/sandboxed", "lib", {}],
  ["compiler", "/cache/compiler", "lib", { linked: null, backend: null }],
  ["backend", "/cache/backend", "lib", {}],
  ["tester", "/cache/tester", "lib", {}],
];
const CHECKSUM = "ab".repeat(32);

/** @param {string} name */
const id = (name) => `path+file:///source#${name}`;

const sbom = billOfMaterials(
  {
    workspace_root: "/source",
    workspace_members: ["sallyport", "tools", "rogue"].map(id),
    packages: CRATES.map(([name, folder, kind]) => ({
      id: id(name),
      name,
      version: "1.0.0+x",
      license: "MIT/Apache-2.0",
      manifest_path: `${folder}/Cargo.toml`,
      targets: [{ kind: [kind] }],
    })),
    resolve: {
      nodes: CRATES.map(([name, , , needs]) => ({
        id: id(name),
        deps: Object.entries(needs).map(([needed, kind]) => ({ pkg: id(needed), dep_kinds: [{ kind }] })),
      })),
    },
  },
  `[[package]]\nname = "linked"\nversion = "1.0.0+x"\nsource = "registry"\nchecksum = "${CHECKSUM}"\n`,
);

test("components count as shipped, build tools as excluded, and test crates not at all", () => {
  assert.deepEqual(Object.fromEntries(sbom.components.map(({ name, scope }) => [name, scope])), {
    tools: "required",
    linked: "required",
    sandboxed: "required",
    compiler: "excluded",
    backend: "excluded",
  });
});

test("a crate has a package URL, an SPDX licence and its locked checksum", () => {
  const crate = sbom.components.find(({ name }) => name === "linked");
  assert.equal(crate?.purl, "pkg:cargo/linked@1.0.0%2Bx");
  assert.deepEqual(crate?.licenses, [{ expression: "MIT OR Apache-2.0" }]);
  assert.deepEqual(crate?.hashes, [{ alg: "SHA-256", content: CHECKSUM }]);
});

test("no local path is written", () => {
  assert.doesNotMatch(JSON.stringify(sbom), /\/source|\/cache/);
});
