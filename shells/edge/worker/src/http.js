// As much of `wasi:http` as the edge components call, on `fetch`. What they send is buffered; what they read is not.

import { dispose, InputStream, OutputStream, Pollable } from "./io.js";

/** @typedef {[name: string, value: Uint8Array][]} Entries */

export class Fields {
  /** @param {Headers} headers */
  constructor(headers) {
    this.headers = headers;
  }

  /** @param {Entries} entries */
  static fromList(entries) {
    const headers = new Headers();
    for (const [name, value] of entries) headers.append(name, new TextDecoder().decode(value));
    return new Fields(headers);
  }

  /** @returns {Entries} */
  entries() {
    return [...this.headers].map(([name, value]) => [name, new TextEncoder().encode(value)]);
  }
}

export class IncomingBody {
  #source;

  /** @param {ReadableStream<Uint8Array> | null} source */
  constructor(source) {
    this.#source = source;
  }

  stream() {
    return new InputStream(this.#source);
  }
}

export class OutgoingBody {
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #chunks = [];
  /** @type {(content: Blob | null) => void} Never called for a body that is dropped unfinished. */
  onFinish = () => {};

  write() {
    return new OutputStream((bytes) => this.#chunks.push(bytes));
  }

  /** @param {OutgoingBody} body */
  static finish(body) {
    body.onFinish(body.#chunks.length > 0 ? new Blob(body.#chunks) : null);
  }
}

/** @template {Request | Response} Message */
class Incoming {
  /** @param {Message} message */
  constructor(message) {
    this.message = message;
  }

  headers() {
    return new Fields(this.message.headers);
  }

  consume() {
    return new IncomingBody(this.message.body);
  }
}

/** @extends {Incoming<Request>} */
export class IncomingRequest extends Incoming {
  method() {
    const tag = this.message.method.toLowerCase();
    return ["get", "head", "post", "put", "delete", "options", "patch"].includes(tag)
      ? { tag }
      : { tag: "other", val: this.message.method };
  }

  pathWithQuery() {
    const { pathname, search } = new URL(this.message.url);
    return pathname + search;
  }

  authority() {
    return new URL(this.message.url).host;
  }
}

/** @extends {Incoming<Response>} */
export class IncomingResponse extends Incoming {
  status() {
    return this.message.status;
  }
}

class Outgoing {
  content = new OutgoingBody();

  /** @param {Fields} fields */
  constructor(fields) {
    this.fields = fields;
  }

  body() {
    return this.content;
  }
}

export class OutgoingResponse extends Outgoing {
  status = 200;

  /** @param {number} status */
  setStatusCode(status) {
    this.status = status;
  }
}

export class ResponseOutparam {
  /** @type {Response | undefined} Set once the component has finished the body. */
  response;

  /**
   * @param {ResponseOutparam} outlet
   * @param {{ tag: "ok", val: OutgoingResponse } | { tag: "err" }} result
   */
  static set(outlet, result) {
    if (result.tag === "err") return;
    const { content, status, fields } = result.val;
    content.onFinish = (body) => (outlet.response = new Response(body, { status, headers: fields.headers }));
  }
}

export class OutgoingRequest extends Outgoing {
  target = { method: "GET", scheme: "https", authority: "", path: "/" };

  /** @param {{ tag: string }} method */
  setMethod(method) {
    this.target.method = method.tag.toUpperCase();
  }

  /** @param {{ tag: string }} scheme */
  setScheme(scheme) {
    this.target.scheme = scheme.tag.toLowerCase();
  }

  /** @param {string} authority */
  setAuthority(authority) {
    this.target.authority = authority;
  }

  /** @param {string} path */
  setPathWithQuery(path) {
    this.target.path = path;
  }
}

export class FutureIncomingResponse {
  #abort = new AbortController();
  /** @type {{ tag: "ok" | "err", val: unknown } | undefined} */
  #result;
  #settled;

  /** @param {OutgoingRequest} request */
  constructor(request) {
    this.#settled = this.#send(request).then(
      (response) => (this.#result = { tag: "ok", val: new IncomingResponse(response) }),
      (error) => (this.#result = { tag: "err", val: { tag: "internal-error", val: String(error) } }),
    );
  }

  subscribe() {
    return new Pollable(() => (this.#result ? undefined : this.#settled));
  }

  get() {
    return this.#result && { tag: "ok", val: this.#result };
  }

  /** The egress holds this until it has read the reply or given up on it. */
  [dispose]() {
    this.#abort.abort();
  }

  /** @param {OutgoingRequest} request */
  async #send({ target: { method, scheme, authority, path }, fields: { headers }, content }) {
    /** @type {Blob | null} */
    const body = await new Promise((resolve) => (content.onFinish = resolve));
    // The policy judged only this URL, and a shared cache would not know whose token a reply was for.
    /** @type {RequestInit} */
    const options = { method, headers, body, redirect: "manual", cache: "no-store", signal: this.#abort.signal };
    return fetch(`${scheme}://${authority}${path}`, options);
  }
}
