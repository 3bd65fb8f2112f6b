// Elements. Text from the data only ever becomes a text node.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * In UTC. Simulations start at the epoch, so its first day has no date.
 * @param {number} seconds
 */
export function clock(seconds) {
  const text = new Date(seconds * 1000).toISOString().replace("T", " ").slice(0, 21);
  return seconds >= 0 && seconds < 86400 ? text.slice(11) : text;
}

/** @param {import("./api.js").Cell} cell */
export function cellText(cell) {
  if (Array.isArray(cell)) return cell.map(clock).join(" to ");
  return typeof cell === "number"
    ? String(Math.abs(cell) < 0.1 ? Number(cell.toPrecision(3)) : Number(cell.toFixed(3)))
    : String(cell);
}
