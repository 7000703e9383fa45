import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Bucketer } from "../../../src/core/recording/bucketer.js";
import { decodeSeries, encodeSeries } from "../../../src/core/recording/series.js";
import { Tail } from "../../../src/core/sampling/tail.js";

function samplesOf(seconds: number[], needed: number[]) {
  return {
    seconds: Float64Array.from(seconds),
    neededBytes: Float64Array.from(needed),
    chargedBytes: null,
    cpuSeconds: null,
  };
}

const ticks = (from: number, count: number): number[] => Array.from({ length: count }, (_, tick) => from + tick / 1000);

test("a series comes back exactly, up to sizes and times far beyond any job's", () => {
  const bytes = fc.oneof(
    fc.constant(0),
    fc.integer({ min: 0, max: 2 ** 50 }),
    fc.nat(2 ** 30).map((pages) => pages * 4096),
  );
  const row = fc.tuple(fc.integer({ min: 0, max: 2 ** 48 }), bytes, bytes);
  fc.assert(
    fc.property(fc.array(row), (rows) => {
      const column = (select: (row: [number, number, number]) => number) => Float64Array.from(rows, select);
      const series = {
        seconds: column(([micros]) => micros / 1e6),
        peakNeededBytes: column(([, last, more]) => last + more),
        lastNeededBytes: column(([, last]) => last),
        peakChargedBytes: column(([, , last]) => last),
        lastChargedBytes: column(([, , last]) => last),
        cpuSeconds: null,
      };
      expect(decodeSeries(encodeSeries(series))).toEqual(series);
    }),
    { seed: 1 },
  );
});

test("an hour in, a bucket is 0.36 s wide and keeps a spike of one sample", () => {
  const bucketer = new Bucketer(0.001);
  const seconds = ticks(3600, 1000);
  bucketer.add(
    samplesOf(
      seconds,
      seconds.map((_, tick) => (tick === 500 ? 900 : 100)),
    ),
  );
  const series = bucketer.take(false);
  expect([...series.peakNeededBytes]).toEqual([100, 900, 100]);
  expect([...series.lastNeededBytes]).toEqual([100, 100, 100]);
  expect(series.seconds[0]).toBeCloseTo(3600.36, 2);
});

test("a fixed width holds across writes, and one of a tick keeps samples that come close together", () => {
  const fixed = new Bucketer(0.001, 0.5);
  const lengths = [0, 0.25, 0.5, 0.75].map((from) => {
    fixed.add(
      samplesOf(
        ticks(from, 250),
        ticks(from, 250).map(() => 1 + from),
      ),
    );
    return [...fixed.take(from === 0.75).peakNeededBytes];
  });
  expect(lengths).toEqual([[], [], [1.25], [1.75]]);

  const every = new Bucketer(0.001, 0.001);
  every.add(samplesOf([9000.0011, 9000.0019, 9000.002], [1, 2, 3]));
  expect([...every.take(false).lastNeededBytes]).toEqual([1, 2, 3]);
});

test("the tail has the last five seconds whole, however long the run", () => {
  const tail = new Tail();
  for (let batch = 0; batch < 240; batch++) {
    const seconds = ticks(batch / 4, 250);
    tail.add(
      samplesOf(
        seconds,
        seconds.map((_, tick) => batch * 250 + tick),
      ),
    );
  }
  expect([...tail.around(59.9995).neededBytes]).toEqual(Array.from({ length: 5000 }, (_, tick) => 55_000 + tick));
});
