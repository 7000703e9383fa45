import { expect, test } from "vitest";
import { defaultsOf } from "../../../src/base/settings/setting.js";
import { programRunner } from "../../../src/clients/pbs/commands.js";
import { detectServer } from "../../../src/clients/pbs/detect.js";
import { PBS_SETTINGS } from "../../../src/clients/pbs/settings.js";
import { execute } from "../../harness/process.js";
import { PATIENCE, startPolicy, startsOf, submit } from "./cluster.js";

/** Call this last, because it stops the server. */
export function testWhatBothDo(): void {
  test("a running job is shown by its number, and rerun only if it may be", async () => {
    const server = await detectServer(
      programRunner(defaultsOf(PBS_SETTINGS), () => {}),
      PATIENCE.timeout,
    );
    const [free, bound] = [submit(1, "-M", "a@example.net"), submit(1, "-r", "n")];
    await expect.poll(() => startsOf(free) + startsOf(bound), PATIENCE).toBe(2);
    const job = await server.showJob(free.replace(".node1", ""));
    expect(job).toMatchObject({
      id: free,
      state: "running",
      rerunnable: true,
      hostCount: 1,
      mailUsers: ["a@example.net"],
    });
    await expect(server.rerun(await server.showJob(bound))).rejects.toThrow(/rerun/);
    await server.rerun(job);
    await expect.poll(() => [startsOf(free), startsOf(bound)], PATIENCE).toEqual([2, 1]);
  });

  test("with the server down, a pass fails", async () => {
    const policy = await startPolicy();
    // Torque's qterm can die of SIGPIPE once it has done its work.
    await execute(["qterm", "-t", "quick"]);
    await expect
      .poll(() => policy.once(), PATIENCE)
      .toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot connect/i) });
  });
}
