// Turns sallyport-edge.wasm into a folder that workerd serves. It needs `npm install` in shells/edge, and no Rust.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { wasi } from "./src/wasi.js";

const USAGE = `Usage: node shells/edge/worker/build.mjs [options]

  --component PATH  The composed component (default: dist/sallyport-edge.wasm)
  --out FOLDER      Where to write; an earlier Worker there is replaced (default: dist/worker)`;

const JCO_OPTIONS = [
  ...["--name", "edge", "--instantiation", "async", "--no-typescript", "--no-nodejs-compat", "--no-wasi-shim"],
  // workerd compiles no WebAssembly at run time, so no module may be inlined.
  ...["--base64-cutoff", "0", "--multi-memory", "--quiet"],
  ...["--async-mode", "jspi", "--async-imports", "wasi:io/poll#poll"],
  ...["--async-exports", "wasi:http/incoming-handler#handle"],
];
/** The custom section of the module that `sallyport edge pack` fills. */
const INDEX_MARK = "sallyport-index";
const MODULE_LIST = "modules.capnp";

const here = dirname(fileURLToPath(import.meta.url));
const dist = resolve(here, "../../../dist");

try {
  main();
} catch (error) {
  console.error(`worker: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}

function main() {
  const { values } = parseArgs({
    options: {
      component: { type: "string", default: join(dist, "sallyport-edge.wasm") },
      out: { type: "string", default: join(dist, "worker") },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return console.log(USAGE);

  const { component, out } = values;
  if (!fs.existsSync(component)) throw new Error(`${component} is missing; run \`make dist\``);
  if (fs.existsSync(out) && fs.readdirSync(out).length > 0 && !fs.existsSync(join(out, MODULE_LIST))) {
    throw new Error(`${out} holds something other than a Worker; name a new folder`);
  }
  const stage = fs.mkdtempSync(join(tmpdir(), "sallyport-worker-"));
  try {
    transpile(component, stage);
    assemble(stage);
    fs.rmSync(out, { recursive: true, force: true });
    fs.cpSync(stage, out, { recursive: true });
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

/** @type {(component: string, stage: string) => void} */
function transpile(component, stage) {
  const jco = join(here, "../node_modules/.bin/jco");
  if (!fs.existsSync(jco)) throw new Error("jco is missing; run `npm install --prefix shells/edge`");
  execFileSync(jco, ["transpile", component, "--out-dir", stage, ...JCO_OPTIONS], { stdio: "inherit" });
  // With `--instantiation`, jco writes declarations even when told not to.
  for (const name of ["edge.d.ts", "interfaces"]) fs.rmSync(join(stage, name), { recursive: true, force: true });

  const supplied = wasi({});
  for (const [, name = ""] of fs.readFileSync(join(stage, "edge.js"), "utf8").matchAll(/imports\['([^']+)'\]/g)) {
    if (!(name in supplied)) throw new Error(`the component imports ${name}, which src/wasi.js does not supply`);
  }
}

/**
 * Adds the sources, an entry point and workerd's files to what `jco` wrote.
 * @param {string} stage
 */
function assemble(stage) {
  const cores = fs.readdirSync(stage).filter((name) => name.endsWith(".wasm"));
  const holder = cores.find((name) => {
    const module = new WebAssembly.Module(fs.readFileSync(join(stage, name)));
    return WebAssembly.Module.customSections(module, INDEX_MARK).length > 0;
  });
  if (!holder) throw new Error("the component has no place for a catalog; give sallyport-edge.wasm");
  fs.renameSync(join(stage, holder), join(stage, "index.wasm"));
  fs.cpSync(join(here, "src"), stage, { recursive: true });

  const entry = [
    'import { instantiate } from "./edge.js";',
    'import { worker } from "./serve.js";',
    ...cores.map((name, number) => `import core${number} from "./${name === holder ? "index.wasm" : name}";`),
    "",
    "export default worker(instantiate, {",
    ...cores.map((name, number) => `  "${name}": core${number},`),
    "});",
  ];
  // workerd starts at the first module in the list.
  const files = ["main.js", ...fs.readdirSync(stage).filter((name) => /\.(js|wasm)$/.test(name))];
  const list = [
    'using Workerd = import "/workerd/workerd.capnp";',
    "",
    "const modules :List(Workerd.Worker.Module) = [",
    ...files.map((name) => `  (name = "${name}", ${name.endsWith(".js") ? "esModule" : "wasm"} = embed "${name}"),`),
    "];",
  ];
  fs.writeFileSync(join(stage, "main.js"), `${entry.join("\n")}\n`);
  fs.writeFileSync(join(stage, MODULE_LIST), `${list.join("\n")}\n`);
  fs.copyFileSync(join(here, "config.capnp"), join(stage, "config.capnp"));
  fs.copyFileSync(join(here, "../../../LICENSE"), join(stage, "LICENSE"));
}
