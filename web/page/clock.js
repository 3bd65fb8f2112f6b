// Instants as the clocks of the data's zone show them, and back.

import { state } from "./state.js";

const DAY = 86_400;
/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/**
 * "2026-05-01 08:30:00", which is how Swedish writes it.
 * @param {number} seconds
 */
function wallClock(seconds) {
  const timeZone = state.status?.zone ?? "UTC";
  const format =
    formats.get(timeZone) ?? new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
  formats.set(timeZone, format);
  return format.format(seconds * 1000);
}

/**
 * To a tenth of a second. Simulations start at the epoch, so its first day has no date.
 * @param {number} seconds
 */
export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const whole = Math.floor(tenths / 10);
  const text = `${wallClock(whole)}.${tenths - 10 * whole}`;
  return seconds >= 0 && seconds < DAY ? text.slice(11) : text;
}

/**
 * As `clock`, without the date where all the data is of one day.
 * @param {number} seconds
 */
export function shortClock(seconds) {
  const days = [state.status?.first ?? 0, state.status?.last ?? 0, seconds].map((time) => wallClock(time).slice(0, 10));
  return new Set(days).size === 1 ? clock(seconds).slice(-10) : clock(seconds);
}

/**
 * Reads seconds, RFC 3339, or a clock time with or without its date. Without one it is on the day of `near`, or on the
 * day before or after if only that is in the recording.
 * @param {string} typed
 * @param {number} near
 * @returns {number | undefined}
 */
export function parseTime(typed, near) {
  const text = typed.trim().replace(",", ".");
  if (/^-?\d+(\.\d*)?$/.test(text)) return Number(text);
  const parts = /^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d*)?))?(Z|[-+ ]\d\d:\d\d)?$/.exec(text);
  if (!parts || Number(parts[2]) > 23) return undefined;
  // An address turns an offset's plus into a space.
  const [, date, hours, minutes, seconds = "0", offset] = parts;
  const onDay = (/** @type {string} */ day) => {
    const stamp = `${day}T${hours.padStart(2, "0")}:${minutes}:00${offset?.replace(" ", "+") ?? "Z"}`;
    const wall = Date.parse(stamp) / 1000;
    if (offset || Number.isNaN(wall)) return wall + Number(seconds);
    const shift = (/** @type {number} */ time) => Date.parse(`${wallClock(time).replace(" ", "T")}Z`) / 1000 - time;
    // The offset is looked up twice, since it may change between the two readings.
    return wall - shift(wall - shift(wall)) + Number(seconds);
  };
  const times = (date ? [date] : [0, DAY, -DAY].map((step) => wallClock(near + step).slice(0, 10))).map(onDay);
  const found =
    times.find((time) => time >= (state.status?.first ?? 0) && time <= (state.status?.last ?? 0)) ?? times[0];
  return Number.isNaN(found) ? undefined : found;
}

/**
 * @param {import("./api.js").Cell} cell
 * @param {string} kind Of its column.
 */
export function cellText(cell, kind) {
  if (Array.isArray(cell)) return cell.map(shortClock).join(" to ");
  if (typeof cell !== "number") return cell === "None" && kind !== "text" ? "" : String(cell);
  if (kind === "instant") return shortClock(cell).slice(0, Number.isInteger(cell) ? -2 : undefined);
  return String(Math.abs(cell) < 0.1 ? Number(cell.toPrecision(3)) : Number(cell.toFixed(3)));
}
