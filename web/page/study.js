// The traffic study of the recording, with the gates that have been drawn.

import { extended, ofDataset, send, superseding, wasAborted } from "./api.js";
import { button, byId, element, save } from "./dom.js";
import { download } from "./downloads.js";
import { ofGates } from "./gate-file.js";
import { state, watch } from "./state.js";

const frame = byId("study-page", HTMLIFrameElement);
const [title, period] = [byId("study-title", HTMLInputElement), byId("study-period", HTMLSelectElement)];
const restart = superseding();

/** Whether the page that is shown, or under way, is of the data and the gates as they are. */
let isCurrent = false;
/** @type {Blob | undefined} */
let page;

const request = () =>
  extended(
    { route: "study", parameters: [...ofDataset(), ...ofGates()] },
    { title: title.value, period: period.value },
  );

/**
 * @param {Blob | undefined} made
 * @param {string} message
 * @param {boolean} isBusy
 */
function show(made, message, isBusy = false) {
  URL.revokeObjectURL(frame.src);
  page = made;
  if (made) frame.src = URL.createObjectURL(made);
  frame.hidden = !made;
  button("study-html").disabled = button("study-xlsx").disabled = !made;
  element("study-message").textContent = message;
  element("study").ariaBusy = String(isBusy);
}

async function compile() {
  if (state.tab !== "study" || isCurrent || !state.vocabulary) return;
  const signal = restart();
  if (state.status?.first === null) return show(undefined, "There is no recording to study yet.");
  // A live recording grows, so its study is made anew at each visit.
  isCurrent = !state.status?.live;
  show(undefined, "", true);
  try {
    show(await (await send(request(), signal)).blob(), "");
  } catch (error) {
    if (wasAborted(error)) return;
    isCurrent = false;
    show(undefined, /** @type {Error} */ (error).message);
  }
}

function renew() {
  isCurrent = false;
  compile();
}

export function setUp() {
  title.onchange = period.onchange = renew;
  button("study-cancel").onclick = () => {
    restart();
    isCurrent = false;
    show(undefined, "Cancelled.");
  };
  button("study-html").onclick = () => page && save(page, "study.html");
  button("study-xlsx").onclick = () => download(request(), "study", button("study-xlsx"));
  watch(["vocabulary", "gates"], renew);
  watch(["tab"], compile);
}
