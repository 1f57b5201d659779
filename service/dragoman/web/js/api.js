// Calls to the server. Addresses are relative, so that a proxy may serve the page under a path.

import { h } from "./dom.js";
import { recall } from "./preferences.js";

const DOWNLOAD_MILLISECONDS = 60_000;

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** `body` is form data, or else sent as JSON. */
async function send(method, path, { body, signal, key = recall("key") } = {}) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(`v1/${path}`, { method, headers, body, signal });
  } catch {
    signal?.throwIfAborted();
    throw new ApiError("The server cannot be reached. Check your connection.");
  }
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  throw new ApiError(reply.error ?? `The server answered ${response.status}.`, response.status);
}

export async function call(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : response.json();
}

/** Fetched rather than linked to, since a link cannot carry the key. */
export async function download(path) {
  const response = await send("GET", path);
  const [, name] = response.headers.get("Content-Disposition").match(/filename\*=UTF-8''([^;]+)/);
  // Under its own type, a translated web page could run its scripts on this origin.
  const file = new Blob([await response.blob()], { type: "application/octet-stream" });
  const href = URL.createObjectURL(file);
  h("a", { href, download: decodeURIComponent(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}

/** A series of requests of which only the newest may be answered. */
export class Latest {
  #controller;

  cancel() {
    this.#controller?.abort();
  }

  /** Cancels the call before it. Neither handler runs for a call that was cancelled. */
  async call(method, path, { body, done, failed }) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    await call(method, path, { body, signal }).then(
      (reply) => signal.aborted || done(reply),
      (error) => signal.aborted || failed(error),
    );
  }
}
