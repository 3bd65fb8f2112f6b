// The tabs, which the arrow keys go through.

import { element } from "./dom.js";
import { state, update, watch } from "./state.js";

export function setUp() {
  const tabs = [...element("tabs").querySelectorAll("button")];
  const nameOf = (/** @type {HTMLElement} */ tab) => tab.getAttribute("aria-controls") ?? "";
  for (const [index, tab] of tabs.entries()) {
    tab.onclick = () => update({ tab: nameOf(tab) });
    tab.onkeydown = ({ key }) => {
      const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[key];
      const next = step ? tabs[(index + step) % tabs.length] : undefined;
      next?.focus();
      next?.click();
    };
  }
  for (const link of document.querySelectorAll("button")) {
    if (link.dataset.opens) link.onclick = () => update({ tab: link.dataset.opens });
  }
  watch(["tab"], () => {
    document.body.dataset.tab = state.tab;
    for (const tab of tabs) {
      const isOpen = nameOf(tab) === state.tab;
      Object.assign(tab, { ariaSelected: String(isOpen), tabIndex: isOpen ? 0 : -1 });
      element(nameOf(tab)).hidden = !isOpen;
    }
  });
}
