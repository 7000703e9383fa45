import { printable } from "../../base/printable.js";
import type { Diagnosis, Offers } from "./examine.js";

const OFFERS: [keyof Offers, string][] = [
  ["chargedMemory", "charged memory and tmpfs files"],
  ["exactChargedPerPhase", "an exact charged peak for every phase"],
  ["oomKills", "OOM kills"],
  ["memoryLimit", "--memory-limit"],
];

export function formatDiagnosis({
  kernel,
  node,
  cgroups,
  ownCgroup,
  job,
  scope,
  scopes,
  offers,
  figures,
  gpus,
  energy,
  advice,
}: Diagnosis): string {
  const answer = (yes: boolean): string => (yes ? "yes" : "no ");
  const lines = [
    `Linux ${kernel}, Node.js ${node}, ${cgroups === null ? "no memory cgroups" : `${cgroups} cgroups`}`,
    ...(ownCgroup === null ? [] : [`This process is in ${ownCgroup}`]),
    ...(job === null ? [] : [`It is part of ${job.scheduler} job ${job.id}`]),
    "",
    "Scopes:",
    ...scopes.map((finding) => `  ${answer(finding.available)}  ${finding.scope.padEnd(7)}  ${finding.reason}`),
    "",
    `"jobgauge run" would use the ${scope} scope, the first that suits. Besides needed memory and CPU time, it gives:`,
    ...OFFERS.map(([key, words]) => `  ${answer(offers[key])}  ${words}`),
    ...figures.map(({ available, label }) => `  ${answer(available)}  ${label}, by phase`),
    "",
    gpus.found.length > 0 ? "GPUs:" : "No GPU can be read:",
    ...gpus.found.map(({ uuid, name }) => `  yes  ${name} (${uuid})`),
    ...(gpus.problem === null ? [] : [`  no   ${gpus.problem}`]),
    "",
    energy.some(({ used }) => used) ? "Energy:" : "Energy is unavailable:",
    ...energy.map(({ used, kind, reason }) => `  ${answer(used)}  ${kind.padEnd(11)}  ${reason}`),
    ...(advice.length === 0 ? [] : ["", "To do better:", ...advice.map((sentence) => `  ${sentence}`)]),
  ];
  return `${lines.map(printable).join("\n")}\n`;
}
