// With Parasol's programs on PATH: test/harness/sandbox npm run test:parasol
import { describe } from "vitest";
import { realParasol, under } from "../../parasol/cluster.js";

under.programs = realParasol();

for (const name of ["hub-habits", "wrapper", "driver", "adversity", "stopping", "command", "lines", "format-1"]) {
  describe(`${name}, on the real Parasol`, async () => {
    await import(`../../parasol/${name}.test.ts`);
  });
}
