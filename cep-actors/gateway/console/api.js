// Requests to the gateway. Paths are relative, so a proxy may serve the page under a prefix.

/** @import { Notice } from "./widgets.js" */
import { currentToken, replaceToken } from "./token.js";

/** The gateway answered, and said no. */
class Refused extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

class Unreachable extends Error {
  constructor() {
    super("The gateway cannot be reached.");
  }
}

/** @param {string} path @param {Record<string, string | number>} parameters empty ones are left out */
export function withParameters(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== "");
  return `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/** @param {Response} response */
async function refusal(response) {
  const body = await response.json().catch(() => null);
  return new Refused(response.status, body?.error ?? `The answer was status ${response.status}.`);
}

/** Asks for the token if need be. @param {string} path @param {RequestInit} options */
export async function request(path, options = {}) {
  for (;;) {
    const token = currentToken();
    const headers = new Headers(token === null ? {} : { Authorization: `Bearer ${token}` });
    const response = await fetch(path, { ...options, headers }).catch(() => {
      throw options.signal?.aborted ? options.signal.reason : new Unreachable();
    });
    if (response.ok) return response;
    const refused = await refusal(response);
    if (refused.status !== 401) throw refused;
    await replaceToken(token);
  }
}

/**
 * Reads JSON. Where the browser can, an integer too large for a float keeps its digits.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  const { rawJSON } = /** @type {{rawJSON?: (text: string) => unknown}} */ (JSON);
  if (!rawJSON || !/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, { source = "" } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? rawJSON(source) : value,
  );
}

/** @param {string} path @param {RequestInit} options */
export const json = async (path, options) => parse(await (await request(path, options)).text());

/**
 * The lines of an answer, as many at a time as have arrived.
 * @param {Response} response
 */
export async function* lineBatches(response) {
  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  let rest = "";
  try {
    while (reader) {
      const { done, value } = await reader.read().catch((error) => {
        throw error instanceof TypeError ? new Unreachable() : error;
      });
      if (done) break;
      const lines = (rest + decoder.decode(value, { stream: true })).split("\n");
      rest = lines.pop() ?? "";
      yield lines;
    }
    if (rest) yield [rest];
  } finally {
    reader?.cancel().catch(() => {});
  }
}

/** @param {Response} response */
export async function lines(response) {
  const batches = [];
  for await (const batch of lineBatches(response)) batches.push(batch);
  return batches.flat().filter(Boolean);
}

/** The path of the archive's next page. Only the link's parameters are used. @param {Response} response */
export function nextPage(response) {
  const parameters = response.headers.get("Link")?.match(/<[^?>]*\?([^>]*)>; *rel="next"/)?.[1];
  return parameters ? `archive?${parameters}` : null;
}

/** A warning if the archive lacks a part of what an answer was to cover. @param {Response} response */
export const gapWarning = (response) =>
  response.headers.has("Archive-Gaps") ? " The archive lacks a part of that stretch." : "";

/** For `catch`: null for a 404. @param {unknown} error */
export function ifAbsent(error) {
  if (error instanceof Refused && error.status === 404) return null;
  throw error;
}

/** Ends early with `signal`. @param {number} milliseconds @param {AbortSignal} signal */
export function pause(milliseconds, signal) {
  return new Promise((done) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      done(null);
    };
    const timer = setTimeout(end, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", end);
  });
}

/**
 * Repeats `step` until `signal`, never two at once. A lost connection is for the page's header to
 * report; any other failure stands in `problem` until a step succeeds.
 * @param {AbortSignal} signal
 * @param {number} milliseconds
 * @param {Notice} problem
 * @param {() => Promise<unknown>} step
 */
export async function poll(signal, milliseconds, problem, step) {
  while (!signal.aborted) {
    try {
      await step();
      problem.say();
    } catch (error) {
      if (!(error instanceof Unreachable)) problem.fail(error);
    }
    await pause(milliseconds, signal);
  }
}

/** Gives a function whose every call aborts the signal of the call before. */
export function latestOnly() {
  let controller = new AbortController();
  return (/** @type {AbortSignal | undefined} */ within = undefined) => {
    controller.abort();
    controller = new AbortController();
    return within ? AbortSignal.any([within, controller.signal]) : controller.signal;
  };
}
