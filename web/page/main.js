// Starts the parts of the page. They meet only in its state.

import * as address from "./address.js";
import * as chart from "./chart.js";
import * as connection from "./connection.js";
import { element, make } from "./dom.js";
import * as downloads from "./downloads.js";
import * as editor from "./editor.js";
import * as files from "./files.js";
import * as gates from "./gates.js";
import * as proof from "./proof.js";
import * as query from "./query.js";
import * as question from "./question.js";
import * as scene from "./scene.js";
import * as study from "./study.js";
import * as table from "./table.js";
import * as tabs from "./tabs.js";
import * as timeline from "./timeline.js";

const parts = [
  address,
  connection,
  tabs,
  files,
  editor,
  query,
  question,
  table,
  chart,
  proof,
  downloads,
  timeline,
  scene,
  gates,
  study,
];
for (const part of parts) part.setUp();

import("./map.js")
  .then((map) => map.setUp())
  .catch((error) => {
    element("map").replaceChildren(
      make("p", {}, `There is no map, which needs WebGL and a build with MapLibre: ${error}`),
    );
  });
