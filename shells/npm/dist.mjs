// Packs a built binary for one platform: npm tarballs, an archive, an .mcpb bundle, the SBOM and SHA256SUMS.
//
// It compiles and publishes nothing. Runs for several platforms add up in one folder, and the checksums always
// cover every file in it, the edge files too. The templates beside this file take their version from Cargo.toml.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { billOfMaterials } from "./sbom.mjs";

const USAGE = `Usage: node shells/npm/dist.mjs [options]

  --binary PATH            The built binary (default: target/release/sallyport)
  --platform OS-CPU        linux-x64, linux-arm64, darwin-arm64 or win32-x64 (default: this machine)
  --out FOLDER             Where to write (default: dist)
  --metadata FILE          Saved output of \`cargo metadata --format-version 1\` (default: run it)
  --repository OWNER/NAME  The GitHub repository; also writes server.json for the MCP registry
  --image NAME             The image, without a tag, for server.json (default: sallyport)

Needs npm, tar and zip, on Linux or macOS.`;

const here = dirname(fileURLToPath(import.meta.url));
const root = resolve(here, "../..");

/**
 * @typedef {object} Release
 * @property {string} version
 * @property {string} platform
 * @property {string} binary The path of the built binary.
 * @property {string} executable Its name inside a package.
 * @property {string} out
 * @property {string | undefined} repository
 * @property {string} image
 */

try {
  main();
} catch (error) {
  console.error(`dist: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}

function main() {
  const { values } = parseArgs({
    options: {
      binary: { type: "string", default: join(root, "target/release/sallyport") },
      platform: { type: "string", default: `${process.platform}-${process.arch}` },
      out: { type: "string", default: join(root, "dist") },
      metadata: { type: "string" },
      repository: { type: "string" },
      image: { type: "string", default: "sallyport" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return console.log(USAGE);

  /** @type {Release} */
  const release = {
    ...values,
    version: workspaceVersion(),
    binary: resolve(values.binary),
    executable: values.platform.startsWith("win32") ? "sallyport.exe" : "sallyport",
    out: resolve(values.out),
    repository: values.repository,
  };
  validate(release);
  const metadata = values.metadata
    ? fs.readFileSync(values.metadata, "utf8")
    : run("cargo", ["metadata", "--locked", "--format-version", "1"], root);
  const sbom = billOfMaterials(JSON.parse(metadata), fs.readFileSync(join(root, "Cargo.lock"), "utf8"));

  fs.mkdirSync(release.out, { recursive: true });
  for (const pack of [packLauncher, packPlatform, packArchive, packBundle]) {
    const stage = fs.mkdtempSync(join(tmpdir(), "sallyport-dist-"));
    try {
      pack(release, stage);
    } finally {
      fs.rmSync(stage, { recursive: true });
    }
  }
  // A folder can be neither checksummed nor attached to a release.
  if (fs.existsSync(join(release.out, "worker"))) {
    tar(release.out, "worker", join(release.out, `sallyport-${release.version}-worker.tar.gz`));
  }
  writeJson(join(release.out, `sallyport-${release.version}.cdx.json`), sbom);
  if (release.repository) writeJson(join(release.out, "server.json"), template("server.json", release));
  process.stdout.write(writeChecksums(release.out));
}

function workspaceVersion() {
  const manifest = fs.readFileSync(join(root, "Cargo.toml"), "utf8");
  const version = /^\[workspace\.package\][^[]*?^version = "(.+)"$/m.exec(manifest)?.[1];
  if (!version) throw new Error("Cargo.toml has no version under [workspace.package]");
  return version;
}

/** @param {Release} release */
function validate(release) {
  const { binary, platform, repository, version } = release;
  const packages = Object.keys(template("package.json", release).optionalDependencies);
  const platforms = packages.map((name) => name.replace("sallyport-", ""));
  if (!platforms.includes(platform)) throw new Error(`unknown platform ${platform}; use ${platforms.join(", ")}`);
  if (repository !== undefined && !/^[\w-]+\/[\w.-]+$/.test(repository)) {
    throw new Error("--repository takes OWNER/NAME");
  }
  if (!fs.existsSync(binary)) throw new Error(`${binary} is missing; run \`cargo build --release --locked\``);
  if (platform === `${process.platform}-${process.arch}`) {
    const built = run(binary, ["--version"], root).trim();
    if (built !== version) throw new Error(`${binary} is version ${built}, not ${version}; build it again`);
  }
}

/** @type {(release: Release, stage: string) => void} */
function packLauncher(release, stage) {
  for (const name of ["bin", "launch.js", "README.md"]) {
    fs.cpSync(join(here, name), join(stage, name), { recursive: true });
  }
  // The MCP registry takes `mcpName` as proof that the package belongs to its entry.
  const mcpName = release.repository && template("server.json", release).name;
  packNpm(release, stage, { ...template("package.json", release), mcpName });
}

/** @type {(release: Release, stage: string) => void} */
function packPlatform(release, stage) {
  const [os, cpu] = release.platform.split("-");
  copyBinary(release, join(stage, "bin"));
  packNpm(release, stage, {
    name: `sallyport-${release.platform}`,
    version: release.version,
    description: `The ${release.platform} binary for the sallyport package`,
    license: template("package.json", release).license,
    os: [os],
    cpu: [cpu],
    libc: os === "linux" ? ["glibc"] : undefined,
    // Yarn would otherwise keep the binary inside a zip, where it cannot run.
    preferUnplugged: true,
  });
}

/** @type {(release: Release, stage: string, manifest: object) => void} */
function packNpm(release, stage, manifest) {
  const { url } = template("server.json", release).repository;
  const repository = release.repository && { type: "git", url: `git+${url}.git` };
  writeJson(join(stage, "package.json"), { ...manifest, repository });
  fs.copyFileSync(join(root, "LICENSE"), join(stage, "LICENSE"));
  run("npm", ["pack", "--offline", "--loglevel=error", "--pack-destination", release.out], stage);
}

/** @type {(release: Release, stage: string) => void} */
function packArchive(release, stage) {
  const name = `sallyport-${release.version}-${release.platform}`;
  copyBinary(release, join(stage, name));
  fs.copyFileSync(join(root, "LICENSE"), join(stage, name, "LICENSE"));
  if (release.platform.startsWith("win32")) return zip(stage, join(release.out, `${name}.zip`));

  for (const alias of ["safeguard-mcp", "safeline-mcp"]) fs.symlinkSync("sallyport", join(stage, name, alias));
  tar(stage, name, join(release.out, `${name}.tar.gz`));
}

/** @type {(release: Release, stage: string) => void} */
function packBundle(release, stage) {
  const manifest = template("manifest.json", release);
  manifest.server.entry_point = `server/${release.executable}`;
  manifest.server.mcp_config.command = `\${__dirname}/server/${release.executable}`;
  manifest.compatibility.platforms = release.platform.split("-", 1);
  writeJson(join(stage, "manifest.json"), manifest);
  copyBinary(release, join(stage, "server"));
  fs.copyFileSync(join(root, "LICENSE"), join(stage, "LICENSE"));
  zip(stage, join(release.out, `sallyport-${release.version}-${release.platform}.mcpb`));
}

/**
 * @param {string} folder
 * @returns {string} What was written, in the format of `sha256sum`.
 */
function writeChecksums(folder) {
  const files = fs.readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
  const names = files.map(({ name }) => name).filter((name) => name !== "SHA256SUMS");
  /** @param {string} name */
  const line = (name) => `${createHash("sha256").update(fs.readFileSync(join(folder, name))).digest("hex")}  ${name}\n`;
  const sums = names.sort().map(line).join("");
  fs.writeFileSync(join(folder, "SHA256SUMS"), sums);
  return sums;
}

/**
 * Reads a JSON file from this folder, with its placeholders filled.
 * @param {string} name
 * @param {Release} release
 */
function template(name, { version, repository = "", image }) {
  const text = fs
    .readFileSync(join(here, name), "utf8")
    .replaceAll("0.0.0-unreleased", version)
    .replaceAll("__OWNER__", repository.replace(/\/.*/, ""))
    .replaceAll("__REPOSITORY__", repository)
    .replaceAll("__IMAGE__", image);
  return JSON.parse(text);
}

/** @type {(release: Release, folder: string) => void} */
function copyBinary({ binary, executable }, folder) {
  fs.mkdirSync(folder);
  fs.copyFileSync(binary, join(folder, executable));
  fs.chmodSync(join(folder, executable), 0o755);
}

/** @type {(parent: string, name: string, file: string) => void} */
function tar(parent, name, file) {
  run("tar", ["--owner=0", "--group=0", "--numeric-owner", "-czf", file, name], parent);
}

/** @type {(folder: string, file: string) => void} */
function zip(folder, file) {
  // zip would add to an earlier run's file.
  fs.rmSync(file, { force: true });
  run("zip", ["-q", "-r", "-X", "-D", file, "."], folder);
}

/** @type {(file: string, value: unknown) => void} */
function writeJson(file, value) {
  fs.writeFileSync(file, `${JSON.stringify(value, null, 2)}\n`);
}

/** @type {(program: string, args: string[], cwd: string) => string} */
function run(program, args, cwd) {
  return execFileSync(program, args, { cwd, encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", 2] });
}
