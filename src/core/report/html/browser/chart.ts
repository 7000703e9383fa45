import uPlot from "uplot";
import type { ChartData } from "../chart-data.js";
import { colour, LANE_PIXELS, MOST_LANES, paintLimits, paintOom, paintPhases } from "./overlays.js";
import { MEMORY_STEPS, memoryLabel, TIME_STEPS, timeLabel } from "./scales.js";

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

function axis(options: uPlot.Axis): uPlot.Axis {
  const rule = { stroke: () => colour("rule"), width: 1 };
  return { stroke: () => colour("dim"), grid: rule, ticks: rule, ...options };
}

/** Memory above CPU, on one time axis. */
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
    this.#addMemory();
    this.#addCpu();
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
    this.#status.textContent = `${timeLabel(min, step)} to ${timeLabel(max, step)}`;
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
    const { seconds, neededKiB, chargedKiB, limits, phases } = data;
    const lanes = Math.min(Math.max(...phases.map(({ lane }) => lane + 1), 0), MOST_LANES);
    const top = (highest: number): number =>
      1.12 * Math.max(highest, 64, ...limits.map(({ KiB }) => KiB).filter((KiB) => KiB < highest * MOST_LIMIT_RATIO));
    this.#add(chargedKiB ? [seconds, chargedKiB, neededKiB] : [seconds, neededKiB], {
      height: 300 + lanes * LANE_PIXELS,
      topPadding: lanes * LANE_PIXELS + 6,
      series: [
        ...(chargedKiB ? [line("charged", "charged", memoryLabel, false)] : []),
        line("needed", "needed", memoryLabel, true),
      ],
      yAxis: { incrs: MEMORY_STEPS, values: (_, values) => values.map(memoryLabel) },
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
    const { cpu } = data;
    if (!cpu) return;
    this.#add([cpu.seconds, cpu.busy], {
      height: 130,
      topPadding: 8,
      series: [line("CPUs busy", "cpu", (busy) => busy.toFixed(2), true)],
      yAxis: { space: 24 },
      top: (highest) => Math.max(highest * 1.05, cpu.given ?? 1),
      under: (plot) => paintPhases(plot, data, false),
      over: (plot) => paintOom(plot, data, false),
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
      series: [{ label: "time", value: (_, time) => (time === null ? "–" : timeLabel(time, 0.001)) }, ...series],
      axes: [
        axis({
          size: 32,
          space: 110,
          incrs: TIME_STEPS,
          values: (_, times, __, ___, step) => times.map((time) => timeLabel(time, step)),
        }),
        axis({ size: 76, ...yAxis }),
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
