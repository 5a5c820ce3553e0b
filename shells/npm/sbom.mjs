// Turns `cargo metadata` into a CycloneDX bill of materials.
//
// Cargo's own package ids hold local paths and the registry's address, so every reference here is a package URL.

/**
 * @typedef {object} Crate
 * @property {string} id
 * @property {string} name
 * @property {string} version
 * @property {string | null} [description]
 * @property {string | null} [license]
 * @property {string} manifest_path
 * @property {{ kind: string[] }[]} targets
 *
 * @typedef {{ pkg: string, dep_kinds: { kind: "dev" | "build" | null }[] }} Edge
 *
 * @typedef {object} Metadata
 * @property {Crate[]} packages
 * @property {string[]} workspace_members
 * @property {string} workspace_root
 * @property {{ nodes: { id: string, deps: Edge[] }[] }} resolve
 */

/**
 * Lists what goes into the binary and its components. Crates that only build them get the scope `excluded`;
 * crates that only test them are left out.
 * @param {Metadata} metadata
 * @param {string} lockFile The text of Cargo.lock, for the checksums.
 */
export function billOfMaterials(metadata, lockFile) {
  const members = metadata.packages.filter(({ id }) => metadata.workspace_members.includes(id));
  const binary = members.find(({ name }) => name === "sallyport");
  if (!binary) throw new Error("the cargo metadata has no workspace package named sallyport");
  // A build script embeds the WebAssembly components, so no edge of cargo's graph leads to them.
  const embedded = members.filter((crate) => isShippedComponent(crate, metadata.workspace_root));
  const edges = new Map(metadata.resolve.nodes.map(({ id, deps }) => [id, deps]));

  /** @type {(id: string, kinds: (string | null)[]) => string[]} */
  const needs = (id, kinds) => [
    ...(edges.get(id) ?? [])
      .filter((edge) => edge.dep_kinds.some(({ kind }) => kinds.includes(kind)))
      .map(({ pkg }) => pkg),
    ...(id === binary.id ? embedded.map((crate) => crate.id) : []),
  ];
  /** @param {(string | null)[]} kinds */
  const reach = (kinds) => {
    const seen = new Set([binary.id]);
    for (const id of seen) for (const next of needs(id, kinds)) seen.add(next);
    return seen;
  };
  const linked = reach([null]);
  const used = reach([null, "build"]);
  const crates = metadata.packages.filter(({ id }) => used.has(id));
  const checksums = lockedChecksums(lockFile);

  return {
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    version: 1,
    metadata: { component: { type: "application", ...describe(binary, checksums) } },
    components: crates
      .filter((crate) => crate !== binary)
      .map((crate) => ({
        type: "library",
        scope: linked.has(crate.id) ? "required" : "excluded",
        ...describe(crate, checksums),
      })),
    dependencies: crates.map((crate) => {
      const direct = needs(crate.id, [null, "build"]);
      return { ref: purl(crate), dependsOn: crates.filter(({ id }) => direct.includes(id)).map(purl) };
    }),
  };
}

/**
 * @param {Crate} crate
 * @param {string} workspace
 */
function isShippedComponent(crate, workspace) {
  const forTests = /^[\\/]tests[\\/]/.test(crate.manifest_path.slice(workspace.length));
  return !forTests && crate.targets.some(({ kind }) => kind.includes("cdylib"));
}

/**
 * @param {Crate} crate
 * @param {Map<string, string>} checksums
 */
function describe(crate, checksums) {
  const checksum = checksums.get(purl(crate));
  return {
    "bom-ref": purl(crate),
    name: crate.name,
    version: crate.version,
    description: crate.description?.trim(),
    purl: purl(crate),
    // Older crates write "MIT/Apache-2.0", which is not SPDX.
    licenses: crate.license ? [{ expression: crate.license.replace(/\s*\/\s*/g, " OR ") }] : undefined,
    hashes: checksum ? [{ alg: "SHA-256", content: checksum }] : undefined,
  };
}

/**
 * @param {string} lockFile
 * @returns {Map<string, string>} SHA-256 by package URL.
 */
function lockedChecksums(lockFile) {
  const entries = lockFile.matchAll(/^name = "(.+)"\nversion = "(.+)"\nsource = ".+"\nchecksum = "(.+)"$/gm);
  return new Map([...entries].map(([, name = "", version = "", checksum = ""]) => [purl({ name, version }), checksum]));
}

/** @param {{ name: string, version: string }} crate */
function purl({ name, version }) {
  return `pkg:cargo/${name}@${encodeURIComponent(version)}`;
}
