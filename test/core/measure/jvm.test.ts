import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { MiB, requestMiB } from "../../harness/figures.js";
import { needsProgram, scratchFolder } from "../../harness/fixtures.js";
import { summarize } from "../../harness/process.js";

const fixture = (name: string) => join(import.meta.dirname, "../../fixtures", name);
const LIVE = `${fixture("Live.java")} 1 32 >&2`;

/** Under the name `host`, the JVM is a library of some other program, as it is of R or MATLAB. */
function measureScript(context: TestContext, script: string) {
  needsProgram(context, "javac");
  const folder = scratchFolder();
  symlinkSync(needsProgram(context, "java"), join(folder, "host"));
  writeFileSync(join(folder, "options"), "-Xmx1g\n");
  return summarize(["sh", "-c", `cd ${folder}; ${script}`], "--scope", "tree");
}

test.for([
  "java -Xmx500m -Xmx1g",
  "java -Xmx1g -XX:-UsePerfData",
  "JAVA_TOOL_OPTIONS='-Xss1m -Xmx1g' java",
  "java -Xms1g",
  "JAVA_TOOL_OPTIONS=-Xmx200m java @options",
  "JAVA_TOOL_OPTIONS=-Xmx1g ./host",
])("two JVMs at once get room for all of the heap that each is allowed: %s", async (java, context) => {
  const summary = await measureScript(context, `${java} ${LIVE} & ${java} ${LIVE}; wait`);
  expect(requestMiB(summary) / 2048).toBeGreaterThanOrEqual(1.2);
  expect(requestMiB(summary) / 2048).toBeLessThan(1.4);
});

test.for([
  "-XX:+UsePerfData",
  "-XX:-UsePerfData",
  "-XX:-UsePerfData -XX:+UseZGC",
  "-XX:-UsePerfData -XX:HeapBaseMinAddress=2048g",
])("what a JVM has outside its heap takes none of the heap's room, with %s", async (options, context) => {
  const marks = `${workload} take:64 mark:a mark:b mark:c mark:d`;
  const summary = await measureScript(context, `java -Xmx1g ${options} ${fixture("OffHeap.java")} 600 ${marks}`);
  expect(requestMiB(summary) / (1024 + 600)).toBeGreaterThanOrEqual(1.2);
  expect(requestMiB(summary) / (1024 + 600)).toBeLessThan(1.45);
});

test.for(["./host", "java -XX:+UseZGC"])("a JVM with no size gets room for its share: %s", async (java, context) => {
  const summary = await measureScript(context, `${java} ${fixture("Live.java")} 200 32 >&2`);
  expect(summary.request.memoryBytes).toBeGreaterThan(8 * 200 * MiB);
  expect(summary.request.reasons.join()).toMatch(/^A JVM with no -Xmx/);
});
