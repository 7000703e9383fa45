import uPlot from "uplot";
import type { ChartData, Curve } from "../chart-data.js";
import { colour, LANE_PIXELS, MOST_LANES, paintLimits, paintOom, paintPhases } from "./overlays.js";
import { MEMORY_STEPS, memoryLabel, TIME_STEPS, timeLabel } from "./scales.js";
import { atTimes, curveColour, stack } from "./stack.js";

/** A limit further above the memory than this would flatten it. */
const MOST_LIMIT_RATIO = 4;

function line(label: string, name: string, format: (value: number) => string, filled: boolean): uPlot.Series {
  return {
    label,
    stroke: () => colour(name),
    ...(filled && { fill: () => colour(`${name}-fill`) }),
    width: 1.5,
    paths: uPlot.paths.stepped?.({ align: -1 }),
    points: { show: false },
    value: (_, value) => (value === null ? "–" : format(value)),
  };
}

function plainLine({ name }: Curve, index: number, format: (value: number) => string): uPlot.Series {
  return { ...line(name, "", format, false), stroke: curveColour(index) };
}

/** Each band is drawn from the axis up to its top, over the taller ones, so the last of a stack comes first. */
function bands(curves: Curve[], format: (value: number) => string): { columns: number[][]; series: uPlot.Series[] } {
  const series = curves.map((curve, index): uPlot.Series => {
    const own = (at: number | null): number => (curve.values[at ?? 0] ?? 0) - (curves[index - 1]?.values[at ?? 0] ?? 0);
    return {
      ...plainLine(curve, index, format),
      width: 0,
      fill: curveColour(index),
      value: (_, top, __, at) => (top === null ? "–" : format(own(at))),
    };
  });
  return { columns: curves.map(({ values }) => values).toReversed(), series: series.toReversed() };
}

const MEMORY_AXIS: uPlot.Axis = { incrs: MEMORY_STEPS, values: (_, values) => values.map(memoryLabel) };
const cpuLabel = (busy: number): string => busy.toFixed(2);
const rateLabel = (KiB: number): string => `${memoryLabel(KiB)}/s`;
const shareLabel = (share: number): string => `${Math.round(100 * share)}%`;

function axis(options: uPlot.Axis): uPlot.Axis {
  const rule = { stroke: () => colour("rule"), width: 1 };
  return { stroke: () => colour("dim"), grid: rule, ticks: rule, ...options };
}

/** Memory, CPUs, I/O, waits and ranks, on one time axis. */
export class Chart {
  readonly #figure: HTMLElement;
  readonly #data: ChartData;
  readonly #plots: uPlot[] = [];
  readonly #status = document.createElement("span");
  readonly #syncKey = String(Math.random());

  constructor(figure: HTMLElement, data: ChartData) {
    this.#figure = figure;
    this.#data = data;
    this.#addCaption();
    if (data.seconds.length > 0) this.#addMemory();
    this.#addCpu();
    const { seconds = [], KiBPerSecond = [], waits = [], gpuKiB = [], gpuBusy = [] } = data.layers ?? {};
    this.#addCurves(seconds, gpuKiB, memoryLabel, 130, MEMORY_STEPS);
    this.#addCurves(seconds, gpuBusy, shareLabel, 130, [0.25, 0.5, 1]);
    this.#addCurves(seconds, KiBPerSecond, rateLabel, 130, MEMORY_STEPS);
    this.#addCurves(seconds, waits, shareLabel, 130, [0.05, 0.1, 0.25, 0.5, 1]);
    for (const overlay of data.overlays ?? [])
      this.#addCurves(overlay.seconds, overlay.KiB, memoryLabel, 220, MEMORY_STEPS);
    this.#zoom(0, data.wallSeconds);

    new ResizeObserver(() => {
      for (const plot of this.#plots) plot.setSize({ width: figure.clientWidth, height: plot.height });
    }).observe(figure);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      for (const plot of this.#plots) plot.redraw(false, true);
    });
  }

  zoomAround(start: number, end: number): void {
    const margin = Math.max((end - start) / 20, 0.001);
    this.#zoom(Math.max(start - margin, 0), Math.min(end + margin, this.#data.wallSeconds));
  }

  #zoom(min: number, max: number): void {
    for (const plot of this.#plots) plot.setScale("x", { min, max });
    const step = (max - min) / 100;
    this.#status.textContent = `${timeLabel(min, step, max)} to ${timeLabel(max, step, max)}`;
  }

  #addCaption(): void {
    const caption = this.#figure.appendChild(document.createElement("figcaption"));
    const button = (text: string, action: () => void): void => {
      caption.append(
        Object.assign(document.createElement("button"), { type: "button", textContent: text, onclick: action }),
      );
    };
    const { wallSeconds, oomSeconds } = this.#data;
    button("Whole run", () => this.#zoom(0, wallSeconds));
    if (oomSeconds !== null) {
      button("Before the kill", () =>
        this.zoomAround(Math.max(oomSeconds - Math.min(5, oomSeconds / 2), 0), oomSeconds),
      );
    }
    this.#status.role = "status";
    caption.append(this.#status, "Drag across the chart, or choose a phase in the table, to zoom.");
  }

  #addMemory(): void {
    const data = this.#data;
    const { seconds, neededKiB, chargedKiB, limits, phases, layers } = data;
    const lanes = Math.min(Math.max(...phases.map(({ lane }) => lane + 1), 0), MOST_LANES);
    const top = (highest: number): number =>
      1.12 * Math.max(highest, 64, ...limits.map(({ KiB }) => KiB).filter((KiB) => KiB < highest * MOST_LIMIT_RATIO));
    const stacked = bands(layers ? stack(seconds, neededKiB, layers.seconds, layers.memoryShares) : [], memoryLabel);
    const filesKiB = layers?.workingFilesKiB && atTimes(seconds, layers.seconds, layers.workingFilesKiB);
    const lines = [chargedKiB, filesKiB, neededKiB].filter((column) => column !== null && column !== undefined);
    this.#add([seconds, ...stacked.columns, ...lines], {
      height: 300 + lanes * LANE_PIXELS,
      topPadding: lanes * LANE_PIXELS + 6,
      series: [
        ...stacked.series,
        ...(chargedKiB ? [line("charged", "charged", memoryLabel, false)] : []),
        ...(filesKiB ? [line("working files, at their peak", "files", memoryLabel, false)] : []),
        line("needed", "needed", memoryLabel, stacked.series.length === 0),
      ],
      yAxis: MEMORY_AXIS,
      top,
      under: (plot) => paintPhases(plot, data, true),
      over: (plot) => {
        paintLimits(plot, data);
        paintOom(plot, data, true);
      },
    });
  }

  #addCpu(): void {
    const data = this.#data;
    const { cpu, layers } = data;
    if (!cpu) return;
    const stacked = bands(layers ? stack(cpu.seconds, cpu.busy, layers.seconds, layers.cpuShares) : [], cpuLabel);
    this.#add([cpu.seconds, ...stacked.columns, cpu.busy], {
      height: 130,
      topPadding: 8,
      series: [...stacked.series, line("CPUs busy", "cpu", cpuLabel, stacked.series.length === 0)],
      yAxis: { space: 24 },
      top: (highest) => Math.max(highest * 1.05, cpu.given ?? 1),
      under: (plot) => paintPhases(plot, data, false),
      over: (plot) => paintOom(plot, data, false),
    });
  }

  #addCurves(
    seconds: number[],
    curves: Curve[],
    format: (value: number) => string,
    height: number,
    steps: number[],
  ): void {
    if (curves.length === 0) return;
    this.#add([seconds, ...curves.map(({ values }) => values)], {
      height,
      topPadding: 8,
      series: curves.map((curve, index) => plainLine(curve, index, format)),
      yAxis: { space: 24, incrs: steps, values: (_, values) => values.map(format) },
      top: (highest) => Math.max(highest * 1.05, steps[0] ?? 0),
      under: (plot) => paintPhases(plot, this.#data, false),
      over: (plot) => paintOom(plot, this.#data, false),
    });
  }

  #add(columns: uPlot.AlignedData, { height, topPadding, series, yAxis, top, under, over }: PlotOptions): void {
    const select = (plot: uPlot): void => {
      const { left, width } = plot.select;
      if (width >= 3) this.#zoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
      plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    };
    const options: uPlot.Options = {
      width: this.#figure.clientWidth,
      height,
      padding: [topPadding, 24, 0, 0],
      scales: { x: { time: false }, y: { range: (_, __, highest) => [0, top(highest ?? 0)] } },
      series: [
        { label: "time", value: (_, time) => (time === null ? "–" : timeLabel(time, 0.001, this.#data.wallSeconds)) },
        ...series,
      ],
      axes: [
        axis({
          size: 32,
          space: 110,
          incrs: TIME_STEPS,
          values: (_, times, __, ___, step) => times.map((time) => timeLabel(time, step, Math.max(step, ...times))),
        }),
        axis({ size: 84, ...yAxis }),
      ],
      cursor: {
        y: false,
        drag: { x: true, y: false, setScale: false },
        sync: { key: this.#syncKey, filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
        bind: { dblclick: () => () => (this.#zoom(0, this.#data.wallSeconds), null) },
      },
      hooks: { drawAxes: [under], draw: [over], setSelect: [select] },
    };
    this.#plots.push(new uPlot(options, columns, this.#figure));
  }
}

interface PlotOptions {
  height: number;
  topPadding: number;
  series: uPlot.Series[];
  yAxis: uPlot.Axis;
  /** The top of the scale, given the highest value in view. */
  top: (highest: number) => number;
  under: (plot: uPlot) => void;
  over: (plot: uPlot) => void;
}
