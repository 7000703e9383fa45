// Where a job runs.
//
//   exec_host, Torque 2.5    node01/3+node01/2+node02/0
//   exec_host, Torque 6      node01/0-3,6+node02/0
//   exec_vnode, OpenPBS      (node01:ncpus=2:mem=102400kb)+(node02[0]:ncpus=1:mem=1gb+node02[1]:mem=1gb)
import { OPENPBS_WORD_BYTES, parseSize, RESOURCES, type Sizes } from "./size.js";
import { unexpected } from "./unexpected.js";

const NODE_NAME = /^\w[\w.@#[\]-]*$/;

/** Returns the number of slots that the job has on each node. Throws REPLY_INVALID. */
export function parseExecHost(text: string | undefined): Map<string, number> {
  const slots = new Map<string, number>();
  for (const part of (text ?? "").split("+")) {
    const [node = "", list = "0"] = part.split("/");
    for (const range of list.split(",")) {
      const [, first, last = first] = /^(\d{1,6})(?:-(\d{1,6}))?$/.exec(range) ?? [];
      const count = Number(last) - Number(first) + 1;
      if (!NODE_NAME.test(node) || !(count > 0)) throw unexpected("an exec_host such as node01/0-3", text);
      slots.set(node, (slots.get(node) ?? 0) + count);
    }
  }
  return slots;
}

/** Returns the memory that the job has on each vnode. Throws REPLY_INVALID. */
export function parseExecVnode(text: string | undefined): Map<string, Sizes> {
  const vnodes = new Map<string, Sizes>();
  for (const part of (text ?? "").replace(/"[^"]*"|'[^']*'|[()]/g, "").split("+")) {
    const [vnode = "", ...resources] = part.split(":");
    if (!NODE_NAME.test(vnode)) throw unexpected("an exec_vnode such as (node01:mem=1gb)", text);
    const sizes = vnodes.get(vnode) ?? {};
    for (const resource of RESOURCES) {
      const size = resources.find((pair) => pair.startsWith(`${resource}=`))?.slice(resource.length + 1);
      if (size !== undefined) sizes[resource] = (sizes[resource] ?? 0) + parseSize(size, OPENPBS_WORD_BYTES);
    }
    vnodes.set(vnode, sizes);
  }
  return vnodes;
}

export function sumOf(values: Iterable<number>): number {
  let sum = 0;
  for (const value of values) sum += value;
  return sum;
}

/** Returns each node's share of the whole, in proportion to its weight. The shares are equal if all weights are 0. */
export function sharesOf(weights: Map<string, number>): Map<string, number> {
  const total = sumOf(weights.values());
  return new Map(Array.from(weights, ([node, weight]) => [node, total > 0 ? weight / total : 1 / weights.size]));
}
