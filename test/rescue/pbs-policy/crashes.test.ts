// Whatever the jobs do and wherever the policy is killed, some things never happen. The pretend cluster is the judge.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MiB } from "../../../src/base/units.js";
import { isOutage } from "../../../src/clients/pbs/commands.js";
import { POLICIES } from "../../../src/rescue/decide.js";
import {
  type FakeJob,
  FLAVOURS,
  fakeJob,
  fakeWorld,
  isTorque,
  MB,
  partOn,
  resumePending,
} from "../../stand-ins/pbs/world.js";
import { HOUR, RAISED_KB, Simulation } from "./simulation.js";

const CEILING_MB = 900;
const NODES = [["node01"], ["node02"], ["node01", "node02"]];

const someJob = fc.nat(4);
const events = fc.oneof(
  { weight: 5, arbitrary: fc.record({ is: fc.constant("pass"), killedAfter: fc.option(fc.nat(14), { freq: 3 }) }) },
  {
    weight: 3,
    arbitrary: fc.record({ is: fc.constant("outgrow"), job: someJob, byMb: fc.integer({ min: 1, max: 400 }) }),
  },
  { weight: 2, arbitrary: fc.record({ is: fc.constantFrom("schedule", "hours") }) },
  fc.record({ is: fc.constantFrom("end", "start", "forbid-rerun"), job: someJob }),
  fc.record({ is: fc.constant("trouble"), line: fc.constantFrom("", "qalter", "qsig", "qrerun", "qrls", "down") }),
);
type Event = typeof events extends fc.Arbitrary<infer Value> ? Value : never;

/** What a job has been given to run with: on OpenPBS that is what the hook would let it use. */
function givenKb(pbs: Simulation, job: FakeJob): number {
  const entry = pbs.state?.jobs.find(({ id, run }) => id === job.id && run === job.runs);
  return Math.max(job.memKb ?? 0, (entry?.allowed.mem ?? 0) / 1024);
}

function isOverbooked(pbs: Simulation, resumed: FakeJob): boolean {
  const heldKb = (job: FakeJob): number => {
    if (job === resumed || job.state === "R" || job.preempted) return givenKb(pbs, job);
    return job.state === "S" ? (job.usedKb ?? 0) : 0;
  };
  return pbs.world.nodes
    .filter(({ name }) => resumed.nodes.includes(name))
    .some(
      (node) => pbs.world.jobs.reduce((sum, job) => sum + partOn(node, job, heldKb(job)), 0) > node.totalMb * MB + 1,
    );
}

async function happen(pbs: Simulation, event: Event): Promise<void> {
  const { world } = pbs;
  const job = "job" in event ? world.jobs[event.job] : undefined;
  if (event.is === "pass") {
    await pbs.pass(event.killedAfter ?? undefined).catch((error: unknown) => {
      if (!isOutage(error)) throw error;
    });
  } else if (event.is === "trouble") {
    world.down = event.line === "down";
    world.faults = event.line ? [{ line: event.line, status: 1, stderr: "refused" }] : [];
  } else if (event.is === "outgrow" && job?.state === "R") {
    Object.assign(job, { state: "S", usedKb: givenKb(pbs, job) + event.byMb * MB });
  } else if (event.is === "start" && job?.state === "Q") {
    Object.assign(job, { state: "R", runs: job.runs + 1, usedKb: MB });
  } else if (event.is === "forbid-rerun" && job) job.rerunnable = false;
  else if (event.is === "end" && job) world.jobs.splice(event.job, 1);
  else if (event.is === "schedule") resumePending(world);
  else if (event.is === "hours") pbs.nowMs += 7 * HOUR;
}

test.for(FLAVOURS)(
  "%s: no forbidden rerun, no size past the ceiling, no memory given twice, no job left held",
  async (flavour) => {
    const seen = { resumes: 0, reruns: 0, heldByCrash: 0 };
    const jobs = fc.array(fc.record({ nodes: fc.constantFrom(...NODES), rerunnable: fc.boolean() }), {
      minLength: 2,
      maxLength: 5,
    });
    const story = fc.array(events, { minLength: 8, maxLength: 40, size: "max" });
    const property = fc.asyncProperty(jobs, fc.constantFrom(...POLICIES), story, async (kinds, policy, story) => {
      const nodes = [
        { name: "node01", totalMb: 1000 },
        { name: "node02", totalMb: 700 },
      ];
      const world = fakeWorld(
        flavour,
        kinds.map((kind, number) => fakeJob(number, kind)),
        { nodes },
      );
      const pbs = new Simulation(world, { policy, ceilingBytes: CEILING_MB * MiB });
      const offences: string[] = [];
      pbs.beforeCommand = (line) => {
        const job = world.jobs.find(({ id }) => line.endsWith(` ${id}`));
        if (job && line.startsWith("qrerun") && !job.rerunnable) offences.push(line);
        if (job && line.startsWith("qsig") && isOverbooked(pbs, job)) offences.push(line);
        if (line.startsWith("qsig")) seen.resumes++;
      };
      for (const event of story) {
        await happen(pbs, event);
        expect(world.jobs.filter((job) => givenKb(pbs, job) > CEILING_MB * MB)).toEqual([]);
        if (world.jobs.some(({ holds }) => holds)) seen.heldByCrash++;
      }
      await happen(pbs, { is: "trouble", line: "" });
      await pbs.pass();
      expect([offences, world.jobs.filter(({ holds }) => holds)]).toEqual([[], []]);
      seen.reruns += world.reruns.length;
    });
    await fc.assert(property, { seed: 6, numRuns: 150 });
    expect(Math.min(seen.resumes, seen.reruns, flavour.startsWith("torque") ? 99 : seen.heldByCrash)).toBeGreaterThan(
      20,
    );
  },
);

test.for(FLAVOURS.flatMap((flavour) => [[flavour, "resume"] as const, [flavour, "requeue"] as const]))(
  "%s: a %s that is killed at any point is finished by the next process, and happens once",
  async ([flavour, action]) => {
    for (let effects = 0, isDone = false; !isDone; effects++) {
      const filler = fakeJob(99, { state: "R", memKb: (action === "resume" ? 200 : 3900) * MB });
      const pbs = new Simulation(fakeWorld(flavour, [fakeJob(1), filler]), { policy: "requeue" });
      isDone = (await pbs.pass(effects)).length > 0;
      const mailedBefore = pbs.mails.length;
      await pbs.pass();
      resumePending(pbs.world);
      await pbs.pass();
      const memKb = action === "requeue" || isTorque(pbs.world) ? RAISED_KB : 100 * MB;
      expect(pbs.job(1), `after ${effects}`).toMatchObject({
        state: action === "resume" ? "R" : "Q",
        memKb,
        holds: "",
      });
      expect(pbs.world.reruns).toHaveLength(action === "resume" ? 0 : 1);
      // Only a kill between handing a mail over and noting that can send it twice.
      expect([...new Set(pbs.subjects)], `after ${effects}`).toEqual([expect.stringContaining(`${action}d`)]);
      expect(pbs.mails.length).toBeLessThanOrEqual(mailedBefore + 1);
    }
  },
);
