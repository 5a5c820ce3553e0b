// The Worker: a fresh instance of the edge component for each request. Every rule is in the component.

import { IncomingRequest, ResponseOutparam } from "./http.js";
import { wasi } from "./wasi.js";

const STOPPED =
  "The call was stopped by a fault, or at its memory or step limit. A change that it sent may have been applied: " +
  "check before repeating it, and ask for less.";

/**
 * @typedef {{ handle(request: IncomingRequest, outlet: ResponseOutparam): Promise<void> }} Handler
 * @typedef {(name: string) => WebAssembly.Module | undefined} FindModule
 */

/**
 * @param {(find: FindModule, imports: object) => Promise<{ incomingHandler: Handler }>} instantiate From `jco`.
 * @param {Record<string, WebAssembly.Module>} modules By the names that `jco` gave them.
 */
export function worker(instantiate, modules) {
  return {
    /**
     * @param {Request} request
     * @param {Record<string, unknown>} bindings
     */
    async fetch(request, bindings) {
      const outlet = new ResponseOutparam();
      try {
        const { incomingHandler } = await instantiate((name) => modules[name], wasi(bindings));
        await incomingHandler.handle(new IncomingRequest(request), outlet);
      } catch (error) {
        console.error(`sallyport error: the component stopped: ${error}`);
      }
      return outlet.response ?? new Response(STOPPED, { status: 500 });
    },
  };
}
