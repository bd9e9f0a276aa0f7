// Starts the real program, in a folder of its own and on a free port.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const PROGRAM = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/cedro");

/** @typedef {{after: (end: () => unknown) => void}} Owner ends what is started for it */
/** @typedef {Awaited<ReturnType<typeof start>>} Gateway */

/** @param {Owner} owner @param {string[]} command @param {Record<string, string>} files */
async function start(owner, command, files = {}, token = "") {
  const cwd = await mkdtemp(join(tmpdir(), "cedro-console-"));
  for (const [name, text] of Object.entries(files)) await writeFile(join(cwd, name), text);
  let stop = async () => {};
  /** Its pages close first, so that they do not see it go. @type {(() => Promise<void>)[]} */
  const closers = [];
  owner.after(async () => {
    for (const close of closers) await close();
    await stop();
    await rm(cwd, { recursive: true });
  });

  /** @param {string} listen @returns {Promise<string>} */
  function launch(listen) {
    const env = { ...process.env, TMPDIR: cwd, CEDRO_TOKEN: token || undefined };
    const child = spawn(PROGRAM, [...command, "--listen", listen], { cwd, env });
    const ended = once(child, "close");
    stop = async () => {
      child.kill("SIGKILL");
      await ended;
    };
    return new Promise((found, fail) => {
      let said = "";
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (text) => {
          said += text;
          const origin = said.match(/listening on (http:\/\/[\d.]+:\d+)\D/)?.[1];
          if (origin) found(origin);
        });
      }
      ended.then(() => fail(new Error(`cedro ended: ${said}`)), fail);
    });
  }
  const origin = await launch("127.0.0.1:0");

  /** @param {string} method @param {string} path @param {string} [body] */
  function ask(method, path, body) {
    const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
    return fetch(origin + path, { method, body, headers });
  }

  /** @param {object[]} events */
  async function post(...events) {
    const answer = await ask("POST", "/events", JSON.stringify(events));
    assert.equal(answer.status, 200, await answer.text());
  }

  return {
    origin,
    ask,
    post,
    beforeEnd: closers.push.bind(closers),
    stop: () => stop(),
    resume: () => launch(new URL(origin).host),
  };
}

/** @param {Owner} owner */
export const demo = (owner) => start(owner, ["demo"]);

/** @param {Owner} owner @param {string} queries */
export function serve(owner, queries, { settings = "", token = "", files = {} } = {}) {
  const all = { "queries.cedr": queries, "gateway.toml": settings, ...files };
  return start(owner, ["serve", "queries.cedr", "--config", "gateway.toml"], all, token);
}
