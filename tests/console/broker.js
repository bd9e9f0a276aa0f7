// A Mosquitto of the test's own, through which it plays devices.

/** @import { AddressInfo } from "node:net" */
/** @import { Owner } from "./gateway.js" */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { promisify } from "node:util";
import { eventually } from "./browser.js";

const run = promisify(execFile);

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return String(port);
}

/** @param {Owner} owner */
export async function broker(owner) {
  const port = await freePort();
  // Without a file of settings it listens on loopback only.
  const child = spawn("/usr/sbin/mosquitto", ["-p", port], { stdio: "ignore" });
  owner.after(() => child.kill());
  const address = ["-h", "127.0.0.1", "-p", port];

  /** @param {string} topic @param {string} message */
  const publish = (topic, message) =>
    run("mosquitto_pub", [...address, "-q", "1", "-t", topic, "-m", message]);

  /** Subscribes now, and gives a function that waits for the first message. @param {string} topic */
  async function listen(topic) {
    const session = [...address, "-c", "-i", "device", "-q", "1", "-t", topic];
    await run("mosquitto_sub", [...session, "-E"]);
    return async () =>
      (await run("mosquitto_sub", [...session, "-C", "1", "-W", "30"])).stdout.trim();
  }

  await eventually(() => publish("ready", "?"));
  return { url: `mqtt://127.0.0.1:${port}`, publish, listen };
}
