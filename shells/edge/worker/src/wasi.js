// Everything that the component can import: variables, clocks, randomness, a log and HTTP. There is no file and no socket.

import * as http from "./http.js";
import { InputStream, IoError, OutputStream, Pollable } from "./io.js";

/**
 * The imports for one request, by interface name.
 * @param {Record<string, unknown>} bindings The Worker's variables and secrets.
 */
export function wasi(bindings) {
  const log = lineLogger();
  const noTerminal = () => undefined;
  const interfaces = {
    "wasi:cli/environment": { getEnvironment: () => variables(bindings) },
    "wasi:cli/exit": {},
    "wasi:cli/stdin": { getStdin: () => new InputStream(null) },
    "wasi:cli/stdout": { getStdout: () => new OutputStream(log) },
    "wasi:cli/stderr": { getStderr: () => new OutputStream(log) },
    "wasi:cli/terminal-input": {},
    "wasi:cli/terminal-output": {},
    "wasi:cli/terminal-stdin": { getTerminalStdin: noTerminal },
    "wasi:cli/terminal-stdout": { getTerminalStdout: noTerminal },
    "wasi:cli/terminal-stderr": { getTerminalStderr: noTerminal },
    "wasi:clocks/monotonic-clock": {
      now: () => BigInt(Math.floor(performance.now())) * 1_000_000n,
      subscribeDuration: Pollable.after,
    },
    "wasi:clocks/wall-clock": {
      now(milliseconds = Date.now()) {
        return { seconds: BigInt(Math.floor(milliseconds / 1000)), nanoseconds: (milliseconds % 1000) * 1e6 };
      },
    },
    "wasi:http/outgoing-handler": {
      /** @param {http.OutgoingRequest} request */
      handle: (request) => new http.FutureIncomingResponse(request),
    },
    "wasi:http/types": { ...http },
    "wasi:io/error": { Error: IoError },
    "wasi:io/poll": { Pollable, poll: Pollable.poll },
    "wasi:io/streams": { InputStream, OutputStream },
    "wasi:random/insecure-seed": { insecureSeed: () => [...crypto.getRandomValues(new BigUint64Array(2))] },
    "wasi:random/random": {
      /** @param {bigint} length */
      getRandomBytes: (length) => crypto.getRandomValues(new Uint8Array(Number(length))),
      getRandomU64: () => crypto.getRandomValues(new BigUint64Array(1))[0],
    },
  };
  return Object.fromEntries(Object.entries(interfaces).map(([name, members]) => [name, trapTheRest(name, members)]));
}

/**
 * `jco` wants every member that the component names, called or not.
 * @param {string} name
 * @param {object} members
 */
function trapTheRest(name, members) {
  /** @param {string | symbol} member */
  const trap = (member) =>
    function () {
      throw new Error(`the Worker does not supply ${name}#${String(member)}`);
    };
  return new Proxy(members, { get: (supplied, member) => Reflect.get(supplied, member) ?? trap(member) });
}

/**
 * A binding that is not text or plain JSON keeps its name, so that it is refused as a setting and never taken as unset.
 * @param {Record<string, unknown>} bindings
 */
function variables(bindings) {
  return Object.entries(bindings).map(([name, value]) => {
    if (typeof value !== "object") return [name, String(value)];
    if (value === null) return [name, ""];
    return [name, Array.isArray(value) ? JSON.stringify(value) : "not text"];
  });
}

/** Rust writes a line in several pieces. */
function lineLogger() {
  const decoder = new TextDecoder();
  let unfinished = "";
  /** @param {Uint8Array} bytes */
  return (bytes) => {
    const lines = (unfinished + decoder.decode(bytes, { stream: true })).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) console.error(line);
  };
}
