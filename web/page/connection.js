// Follows the server: what data it has, whether that is live, and whether it answers at all.

import { get, ofDataset, Refusal } from "./api.js";
import { counted, element } from "./dom.js";
import { state, unlessSame, update, watch } from "./state.js";

const POLL_MS = 500;
/** Seconds without a fact after which a feed is called silent. */
const SILENT_AFTER = 5;

async function poll() {
  const { dataset, status: before, outage } = state;
  try {
    /** @type {import("./api.js").Status} */
    const status = await get("status", ofDataset());
    const isOther =
      outage || !before || before.crs !== status.crs || (before.first === null) !== (status.first === null);
    const vocabulary = isOther ? await get("vocabulary", ofDataset()) : state.vocabulary;
    const report = dataset && !state.report ? await get(`datasets/${dataset}`) : state.report;
    if (dataset !== state.dataset) return;
    if (!before && status.first === null && !status.has_feeds && !status.sources.length) update({ tab: "data" });
    if (before?.first === null && status.live && state.tab === "data") update({ tab: "events" });
    update({ status: unlessSame("status", status), vocabulary, outage: "", report: state.report ?? report });
  } catch (error) {
    if (dataset !== state.dataset) return;
    if (error instanceof Refusal && error.status === 410) {
      update({
        dataset: "",
        report: undefined,
        tab: "data",
        notice: "The server no longer has the files. Open them again.",
      });
    } else if (error instanceof Refusal && error.status === 401) {
      update({ outage: "This server needs its token. Add #token=… to the address." });
    } else {
      update({ outage: `${/** @type {Error} */ (error).message} Trying again…` });
    }
  }
}

/** @returns {[string, string]} The class and the text of the sign. */
function feedSign() {
  const { status, outage } = state;
  if (outage) return ["down", outage];
  const broken = status?.feeds.find((feed) => feed.condition !== "up");
  if (broken) {
    const words = broken.condition === "down" ? "is down" : "is catching up";
    return [
      broken.condition === "down" ? "down" : "silent",
      `${broken.source} ${words}${broken.holds_time ? ", so time is held" : ""}`,
    ];
  }
  if (!status?.live) return status?.has_feeds ? ["silent", "Waiting for the feed"] : ["", ""];
  const seconds = Math.floor(status.silence ?? 0);
  return seconds < SILENT_AFTER ? ["live", "Live"] : ["silent", `No data for ${counted(seconds, "second")}`];
}

export function setUp() {
  watch(["dataset"], () => {
    update({ status: undefined, vocabulary: undefined, time: undefined, isPlaying: false, isFollowing: false });
    if (state.report?.id !== state.dataset) update({ report: undefined });
    poll();
  });
  const again = () => setTimeout(() => poll().then(again), POLL_MS);
  again();
  watch(["status", "outage"], () => {
    const [className, textContent] = feedSign();
    Object.assign(element("feed"), { className, textContent });
  });
  watch(["notice"], () => {
    element("notice").hidden = !state.notice;
    element("notice-text").textContent = state.notice;
  });
  element("dismiss").onclick = () => update({ notice: "" });
}
