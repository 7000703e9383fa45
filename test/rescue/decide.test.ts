import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MiB } from "../../src/base/units.js";
import { decide, POLICIES, type Rules, type Situation } from "../../src/rescue/decide.js";

const RULES: Rules = { incrementBytes: 30, policy: "wait", maxWaitMs: 1000 };
const JOB: Situation = {
  usedBytes: 150,
  limitBytes: 100,
  ceilingBytes: null,
  roomBytes: 80,
  rerunnable: true,
  waitingSinceMs: null,
};

test.for<[string, Partial<Situation>, Partial<Rules>, string, number | null]>([
  ["room for exactly the increase", {}, {}, "resume room", 180],
  ["room for the increment but not for the increase", { roomBytes: 79 }, {}, "wait no-room", 180],
  ["a limit that already covers usage", { limitBytes: 150, roomBytes: 0 }, {}, "resume room", null],
  ["no room even for that limit", { limitBytes: 150, roomBytes: -1 }, {}, "wait no-room", null],
  ["a margin that reaches past the limit", { usedBytes: 95, marginBytes: 10 }, {}, "resume room", 135],
  ["a ceiling above usage", { ceilingBytes: 160, roomBytes: 60 }, {}, "resume room", 160],
  ["a ceiling below usage", { ceilingBytes: 149 }, {}, "give-up ceiling", null],
  ["a limit at the ceiling", { usedBytes: 95, marginBytes: 10, ceilingBytes: 100 }, {}, "give-up ceiling", null],
  ["the policy requeue", { roomBytes: 0 }, { policy: "requeue" }, "requeue no-room", 180],
  ["the policy requeue, with room", {}, { policy: "requeue" }, "resume room", 180],
  [
    "the policy requeue, not rerunnable",
    { roomBytes: 0, rerunnable: false },
    { policy: "requeue" },
    "wait no-room",
    180,
  ],
  ["a wait that is nearly over", { roomBytes: 0, waitingSinceMs: 4001 }, {}, "wait no-room", 180],
  ["a wait that is over", { roomBytes: 0, waitingSinceMs: 4000 }, {}, "requeue wait-over", 180],
  ["a wait that is over, with room", { waitingSinceMs: 0 }, {}, "resume room", 180],
  [
    "a wait that is over, not rerunnable",
    { roomBytes: 0, waitingSinceMs: 0, rerunnable: false },
    {},
    "give-up wait-over",
    180,
  ],
  ["a clock that was set back", { roomBytes: 0, waitingSinceMs: 9000 }, {}, "wait no-room", 180],
])("%s", ([, job, rules, verdict, size]) => {
  const { action, cause, raiseToBytes } = decide({ ...JOB, ...job }, { ...RULES, ...rules }, 5000);
  expect([`${action} ${cause}`, raiseToBytes]).toEqual([verdict, size]);
});

test("the reason has the figures", () => {
  const job = { ...JOB, usedBytes: 150 * MiB, limitBytes: 100 * MiB, roomBytes: 20 * MiB, waitingSinceMs: 0 };
  expect(decide(job, { ...RULES, incrementBytes: 50 * MiB, maxWaitMs: 7_200_000 }, 90_000).reason).toBe(
    "uses 150 MiB of 100 MiB; the room for 200 MiB is 80.0 MiB short; it has waited 1m 30s of 2h 00m",
  );
});

test("no decision lowers a limit, passes the ceiling, takes more than the room, or reruns what may not be", () => {
  const small = fc.nat(50);
  const jobs = fc.record({
    usedBytes: small,
    marginBytes: small,
    limitBytes: small,
    ceilingBytes: fc.option(small),
    roomBytes: fc.integer({ min: -20, max: 80 }),
    rerunnable: fc.boolean(),
    waitingSinceMs: fc.option(small),
  });
  const settings = fc.record({ incrementBytes: small, policy: fc.constantFrom(...POLICIES), maxWaitMs: small });
  const property = fc.property(jobs, settings, small, (job, rules, nowMs) => {
    const { action, raiseToBytes: size } = decide(job, rules, nowMs);
    const isSound =
      size === null || (size > job.limitBytes && size >= job.usedBytes && size <= (job.ceilingBytes ?? size));
    const fits = (size ?? job.limitBytes) - job.limitBytes <= job.roomBytes;
    return isSound && (action !== "resume" || fits) && (action !== "requeue" || job.rerunnable);
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});
