// `wasi:io` on promises. The component suspends in `poll` and nowhere else.

/** What `jco` calls when the component drops a resource. */
export const dispose = Symbol.dispose ?? Symbol.for("dispose");

const WRITE_BYTES = 1n << 20n;

export class Pollable {
  #pending;
  #cancel;

  /**
   * @param {() => Promise<unknown> | undefined} pending What to wait for, or nothing once it is ready.
   * @param {() => void} [cancel]
   */
  constructor(pending, cancel) {
    this.#pending = pending;
    this.#cancel = cancel;
  }

  /** @param {bigint} nanoseconds */
  static after(nanoseconds) {
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let timer;
    /** @type {Promise<unknown> | undefined} */
    let pending = new Promise((resolve) => {
      timer = setTimeout(() => resolve((pending = undefined)), Math.ceil(Number(nanoseconds) / 1e6));
    });
    return new Pollable(
      () => pending,
      () => clearTimeout(timer),
    );
  }

  /** @param {Pollable[]} pollables */
  static async poll(pollables) {
    for (;;) {
      const pending = pollables.map((pollable) => pollable.#pending());
      const ready = pending.flatMap((promise, position) => (promise ? [] : [position]));
      if (ready.length > 0) return Uint32Array.from(ready);
      await Promise.race(pending);
    }
  }

  ready() {
    return !this.#pending();
  }

  /** Only the standard library calls this, for stderr, which is always ready. */
  block() {
    if (!this.ready()) throw new Error("the component may wait only in poll");
  }

  [dispose]() {
    this.#cancel?.();
  }
}

export class IoError {
  toDebugString() {
    return "the stream failed";
  }
}

/** Pulls one chunk at a time, so the component's size limits bound what is held here too. */
export class InputStream {
  #reader;
  /** @type {Uint8Array} */
  #chunk = new Uint8Array();
  /** @type {{ tag: string, val?: IoError } | undefined} */
  #end;
  /** @type {Promise<void> | undefined} */
  #pulling;

  /** @param {ReadableStream<Uint8Array> | null} source */
  constructor(source) {
    this.#reader = source?.getReader();
  }

  /** @param {bigint} most */
  read(most) {
    if (this.#chunk.length === 0 && this.#end) throw this.#end;
    const bytes = this.#chunk.subarray(0, Number(most));
    this.#chunk = this.#chunk.subarray(bytes.length);
    return bytes;
  }

  subscribe() {
    return new Pollable(() => {
      if (this.#chunk.length > 0 || this.#end) return undefined;
      return (this.#pulling ??= this.#pull().finally(() => (this.#pulling = undefined)));
    });
  }

  async #pull() {
    try {
      const next = await this.#reader?.read();
      if (next?.value) this.#chunk = next.value;
      else this.#end = { tag: "closed" };
    } catch {
      this.#end = { tag: "last-operation-failed", val: new IoError() };
    }
  }
}

/** Hands each write straight to a sink, so it is always ready and has nothing to flush. */
export class OutputStream {
  #sink;

  /** @param {(bytes: Uint8Array<ArrayBuffer>) => void} sink */
  constructor(sink) {
    this.#sink = sink;
  }

  checkWrite() {
    return WRITE_BYTES;
  }

  /** @param {Uint8Array} bytes Possibly a view of the component's memory. */
  write(bytes) {
    this.#sink(bytes.slice());
  }

  /** @param {Uint8Array} bytes */
  blockingWriteAndFlush(bytes) {
    this.write(bytes);
  }

  flush() {}

  blockingFlush() {}

  subscribe() {
    return new Pollable(() => undefined);
  }
}
