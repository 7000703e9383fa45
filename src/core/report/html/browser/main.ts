// The script of the HTML report. It runs in a browser, and draws each part's chart when that is first unfolded.
import type { ChartData } from "../chart-data.js";
import { Chart } from "./chart.js";

function draw(section: HTMLElement): void {
  const figure = section.querySelector("figure");
  if (!figure) return;
  const data: ChartData = JSON.parse(figure.querySelector("script")?.textContent ?? "");
  const chart = new Chart(figure, data);
  section.addEventListener("click", ({ target }) => {
    const id = target instanceof HTMLElement ? target.dataset.phase : undefined;
    const phase = data.phases.find((candidate) => String(candidate.id) === id);
    if (!phase) return;
    chart.zoomAround(phase.start, phase.end);
    figure.scrollIntoView({ block: "nearest" });
  });
}

for (const section of document.querySelectorAll<HTMLElement>("section.part, section.merged")) {
  const fold = section.closest("details");
  if (fold && !fold.open) fold.addEventListener("toggle", () => draw(section), { once: true });
  else draw(section);
}
