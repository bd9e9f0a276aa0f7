// Numbers, times and values as the page writes them. Times are in the reader's zone.

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} number @param {string} one */
export const counted = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

/** @type {[number, string][]} */
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
  [1e-3, "ms"],
];

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return "none";
  if (seconds === 0) return "0 s";
  const [size, unit] = UNITS.find(([size]) => seconds >= size) ?? [1e-6, "µs"];
  const amount = seconds / size;
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${unit}`;
}

/** @param {number} number */
const two = (number) => String(number).padStart(2, "0");

/** @param {number} time in milliseconds since 1970, as all times here */
export function clock(time) {
  const date = new Date(time);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(two).join(":");
}

/** @param {number} time */
export function day(time) {
  const date = new Date(time);
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(two).join("-");
}

/** The time of day, after the date unless that is today. @param {number} time */
export const moment = (time) =>
  day(time) === day(Date.now()) ? clock(time) : `${day(time)} ${clock(time)}`;

/** @param {unknown} value */
export const valueText = (value) =>
  typeof value === "string" && value !== "" ? value : JSON.stringify(value ?? null);

/** @param {string} name */
export const spaced = (name) => name.replaceAll("_", " ");

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];

/** Round times for an axis, with their labels. @param {number} from @param {number} to @param {number} most */
export function timeTicks(from, to, most) {
  const least = (to - from) / 1000 / Math.max(most, 1);
  const seconds = STEPS.find((step) => step >= least) ?? Math.ceil(least / 86400) * 86400;
  const [step, zone] = [seconds * 1000, new Date(from).getTimezoneOffset() * 60000];
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= to; time += step) {
    const label = seconds >= 86400 ? day(time) : clock(time).slice(0, seconds >= 60 ? 5 : 8);
    ticks.push({ time, label });
  }
  return ticks;
}
