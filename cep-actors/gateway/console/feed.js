// The newest events or matches: what the gateway has stored, and then its stream.

/** @import { Entry } from "./records.js" */
/** @import { Notice } from "./widgets.js" */
import { ifAbsent, lineBatches, lines, poll, request } from "./api.js";
import { entry } from "./records.js";

/** How many are kept. */
export const KEPT = 1000;
/** A stream says something every 15 s, so one that is silent for this long is dead. */
const SILENCE = 45000;

const SOURCES = {
  event: { stream: "events/stream", stored: `archive?kind=event&order=newest&limit=${KEPT}` },
  match: { stream: "matches/stream", stored: `matches?last=${KEPT}` },
};

export class Feed {
  /** Oldest first, and replaced at every change. @type {Entry[]} */
  entries = [];
  /** How many have come by the stream. */
  arrived = 0;

  /** @param {Entry["kind"]} kind */
  constructor(kind) {
    this.kind = kind;
  }

  /**
   * Each connection starts afresh from the store. That fills what a break has left out, and is right
   * even if another gateway now has the address.
   * @param {AbortSignal} signal
   * @param {Notice} problem
   */
  follow(signal, problem) {
    poll(signal, 1000, problem, async () => {
      const connection = new AbortController();
      const end = () => connection.abort();
      signal.addEventListener("abort", end);
      let timer = 0;
      try {
        await this.#read(connection.signal, () => {
          problem.say();
          clearTimeout(timer);
          timer = window.setTimeout(end, SILENCE);
        });
      } finally {
        signal.removeEventListener("abort", end);
        clearTimeout(timer);
        end();
      }
    });
  }

  /** @param {AbortSignal} signal @param {() => void} onLife */
  async #read(signal, onLife) {
    // The stream is opened first, so that nothing falls between the two. Some may be in both.
    const stream = await request(SOURCES[this.kind].stream, { signal });
    // The archive may be turned off.
    const answer = await request(SOURCES[this.kind].stored, { signal }).catch(ifAbsent);
    const stored = answer ? await lines(answer) : [];
    if (this.kind === "event") stored.reverse();
    this.entries = stored.map((line) => entry(line, this.kind));
    const known = new Set(stored);
    for await (const batch of lineBatches(stream)) {
      onLife();
      const fresh = [];
      for (const line of batch) {
        // This reader was too slow, and the store has what it missed.
        if (line === "event: gap") return;
        const data = line.slice("data: ".length);
        if (line.startsWith("data: ") && !known.delete(data)) fresh.push(data);
      }
      this.arrived += fresh.length;
      const added = fresh.slice(-KEPT).map((line) => entry(line, this.kind));
      if (added.length) this.entries = this.entries.concat(added).slice(-KEPT);
    }
  }
}
