// Runs the binary from this platform's package in the launcher's place.
//
// The binary inherits the three standard streams, so no protocol byte passes through Node. The launcher itself
// writes only to stderr, and never downloads anything.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const require = createRequire(import.meta.url);
const windows = process.platform === "win32";

/** @type {NodeJS.Signals[]} */
const SIGNALS = windows ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/**
 * Starts the binary and ends as it ends.
 * @param {string} command The name that the binary is called by, which decides whose arguments it takes.
 */
export function launch(command) {
  const binary = findBinary();
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => {
    // A Windows console signals the child too, and `kill` there would end it without a drain.
    if (!windows) child.kill(signal);
  };
  // Listen first: a signal that came between the spawn and the listener would orphan the child.
  for (const signal of SIGNALS) process.on(signal, forward);
  const child = spawn(binary, process.argv.slice(2), { argv0: command, stdio: "inherit" });

  child.on("error", (error) =>
    fail(`cannot start ${binary} (${error.message}). It must be executable and, on Linux, needs glibc.`),
  );
  child.on("exit", (code, signal) => {
    for (const name of SIGNALS) process.off(name, forward);
    process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
    // Only these are raised again: Node ignores some others, and SIGUSR1 would open its debugger.
    if (signal && !windows && SIGNALS.includes(signal)) process.kill(process.pid, signal);
  });
}

/** @returns {string} The path of the binary that belongs to this version of the launcher. */
function findBinary() {
  /** @type {{ optionalDependencies: Record<string, string> }} */
  const { optionalDependencies } = require("./package.json");
  const name = `sallyport-${process.platform}-${process.arch}`;
  const wanted = optionalDependencies[name];
  if (!wanted) {
    const known = Object.keys(optionalDependencies).join(", ");
    fail(`there is no binary for ${process.platform}-${process.arch} (only ${known}). Build it from source.`);
  }

  let binary;
  try {
    binary = require.resolve(`${name}/bin/sallyport${windows ? ".exe" : ""}`);
  } catch {
    fail(
      `the package ${name}, which holds the binary, is not installed. Install sallyport again with ` +
        `--include=optional, or install ${name}@${wanted} beside it. On Linux it needs glibc, not musl.`,
    );
  }
  const found = require(`${name}/package.json`).version;
  if (found !== wanted) fail(`${name} is at version ${found}, not ${wanted}. Install ${name}@${wanted}.`);
  return binary;
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`sallyport: ${message}`);
  process.exit(1);
}
