/** Calls `sample` from a 1 ms timer, as a baseline: see floor.c. It gives needed bytes, now or later. */
export function sampleOnTimer(sample: () => number | Promise<number>): void {
  const now = (): number => Number(process.hrtime.bigint()) / 1e9;
  const began = now();
  const trace = { seconds: [] as number[], neededBytes: [] as number[] };
  let waiting = false;
  const keep = (bytes: number): void => {
    trace.seconds.push(now());
    trace.neededBytes.push(bytes);
    waiting = false;
  };
  const timer = setInterval(() => {
    if (waiting) return;
    const bytes = sample();
    waiting = true;
    if (typeof bytes === "number") keep(bytes);
    else void bytes.then(keep);
  }, 1);
  process.once("SIGTERM", () => {
    clearInterval(timer);
    console.log(JSON.stringify({ ticks: trace.seconds.length, wallSeconds: now() - began, trace }));
  });
  console.log("ready");
}
