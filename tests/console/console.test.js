// All tests of the page. They run in one process, so that they share one browser.

import { after, describe } from "node:test";
import { closeBrowser } from "./browser.js";

after(closeBrowser);

for (const name of ["demo", "live", "editor", "archive", "devices", "access"]) {
  describe(name, { concurrency: 2 }, () => import(`./cases/${name}.js`));
}
