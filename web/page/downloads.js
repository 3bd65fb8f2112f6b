// The answer as a file, with all its rows, in the table's order.

import { extended, send } from "./api.js";
import { element, save } from "./dom.js";
import { state, update } from "./state.js";

/**
 * @param {import("./api.js").Request} request
 * @param {string} name The file's name without its ending.
 * @param {HTMLButtonElement} pressed Its value is the format.
 */
export async function download(request, name, pressed) {
  const whole = { ...request, parameters: request.parameters.filter(([name]) => name !== "limit") };
  pressed.ariaBusy = "true";
  try {
    save(await (await send(extended(whole, { format: pressed.value }))).blob(), `${name}.${pressed.value}`);
  } catch (error) {
    update({ notice: /** @type {Error} */ (error).message });
  }
  pressed.ariaBusy = "false";
}

export function setUp() {
  for (const button of element("downloads").querySelectorAll("button")) {
    button.onclick = () => {
      const { answer, sort } = state;
      if (!answer) return;
      const key = sort && `${sort.isDescending ? "-" : ""}${answer.columns[sort.column]}`;
      const request = key && !key.includes(",") ? extended(answer.request, { sort: key }) : answer.request;
      download(request, state.pattern.replace("/", "-") || answer.query, button);
    };
  }
}
