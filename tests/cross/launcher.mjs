// Runs the installed npm launcher on Windows, where shells/npm/check.sh cannot. The argument is its `bin` folder.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";

function run(name, args, input = "") {
  return spawnSync(process.execPath, [join(process.argv[2], `${name}.js`), ...args], { input, encoding: "utf8" });
}

const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "check", version: "0" } };
const initialize = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n`;

assert.equal(process.platform, "win32");
assert.match(run("sallyport", ["--version"]).stdout, /^\d+\.\d+\.\d+/);
assert.match(run("safeguard-mcp", [], initialize).stdout, /"serverInfo"/);
assert.equal(run("safeguard-mcp", ["--http"]).status, 2);
assert.match(run("safeline-mcp", []).stderr, /config\.yaml/);

const { command, args } = JSON.parse(run("sallyport", ["setup", "vscode", "--demo"]).stdout).servers.safeguard;
assert.match(spawnSync(command, args, { input: initialize, encoding: "utf8" }).stdout, /"serverInfo"/);
