// What is painted on a plot besides its series: phases, limits and the OOM kill.
import type uPlot from "uplot";
import type { ChartData } from "../chart-data.js";

export const LANE_PIXELS = 20;
export const MOST_LANES = 4;

/** A colour of the current theme. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function painting(plot: uPlot, paint: (context: CanvasRenderingContext2D, pixel: number) => void): void {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, 0, bbox.width + devicePixelRatio, bbox.top + bbox.height);
  ctx.clip();
  ctx.font = `${12 * devicePixelRatio}px system-ui, sans-serif`;
  ctx.textBaseline = "middle";
  ctx.textAlign = "left";
  paint(ctx, devicePixelRatio);
  ctx.restore();
}

/** The first lane shades the plot. With `named`, each lane also has a strip of names above it. */
export function paintPhases(plot: uPlot, { phases }: ChartData, named: boolean): void {
  const { left, top, width, height } = plot.bbox;
  const [band, strip, text] = [colour("band"), colour("strip"), colour("text")];
  painting(plot, (context, pixel) => {
    let shaded = false;
    for (const { name, start, end, lane } of phases) {
      if (lane === 0) shaded = !shaded;
      const from = Math.max(plot.valToPos(start, "x", true), left);
      const to = Math.min(plot.valToPos(end, "x", true), left + width);
      if (to < from || lane >= MOST_LANES) continue;
      context.fillStyle = band;
      if (lane === 0 && shaded) context.fillRect(from, top, to - from, height);
      if (!named) continue;

      const y = lane * LANE_PIXELS * pixel;
      context.fillStyle = strip;
      context.fillRect(from, y, Math.max(to - from - pixel, pixel), (LANE_PIXELS - 2) * pixel);
      const room = to - from - 8 * pixel;
      const fitting = Math.floor((name.length * room) / context.measureText(name).width);
      context.fillStyle = text;
      const label = fitting >= name.length ? name : `${name.slice(0, fitting - 2)}…`;
      if (fitting >= Math.min(name.length, 4)) context.fillText(label, from + 4 * pixel, y + 9 * pixel, room);
    }
  });
}

/** A limit that is off the scale is named at the top. */
export function paintLimits(plot: uPlot, { limits }: ChartData): void {
  const { left, top, width } = plot.bbox;
  painting(plot, (context, pixel) => {
    context.strokeStyle = context.fillStyle = colour("alarm");
    context.lineWidth = pixel;
    context.setLineDash([6 * pixel, 4 * pixel]);
    for (const { label, KiB } of limits) {
      const y = plot.valToPos(KiB, "y", true);
      if (y < top) {
        context.fillText(`↑ ${label}`, left + 6 * pixel, top + 10 * pixel);
        continue;
      }
      context.stroke(new Path2D(`M${left} ${y}h${width}`));
      context.fillText(label, left + 6 * pixel, y - 9 * pixel);
    }
  });
}

export function paintOom(plot: uPlot, { oomSeconds }: ChartData, named: boolean): void {
  if (oomSeconds === null) return;
  const { left, top, width, height } = plot.bbox;
  const x = plot.valToPos(oomSeconds, "x", true);
  painting(plot, (context, pixel) => {
    context.strokeStyle = context.fillStyle = colour("alarm");
    context.lineWidth = 2 * pixel;
    context.stroke(new Path2D(`M${x} ${top}v${height}`));
    if (!named || x > left + width + pixel) return;
    const isOnRight = x > left + width / 2;
    context.font = `bold ${context.font}`;
    context.textAlign = isOnRight ? "right" : "left";
    context.fillText("OOM kill", x + (isOnRight ? -6 : 6) * pixel, top + 10 * pixel);
  });
}
