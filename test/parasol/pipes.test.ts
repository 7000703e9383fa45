// Which commands of a line run, and how it ends, under integrations/parasol/pipes.bash. lines.test.ts does so on a node.
import { join } from "node:path";
import { expect, test } from "vitest";
import { markTestedPipes } from "../../src/parasol/folder/tested-pipes.js";
import { root } from "../harness/build-workload.js";
import { execute } from "../harness/process.js";

async function outcomeOf(script: string): Promise<[string, number | null]> {
  const { stdout, code } = await execute(["/bin/bash", "--norc", "-c", "--", script]);
  return [stdout.trim().replaceAll("\n", " "), code];
}

const asListLine = (line: string): string =>
  `. '${join(root, "integrations/parasol/pipes.bash")}'; ${markTestedPipes(line)}`;

test.for([
  ["(exit 3) | cat || echo $?", "3", 0],
  ["false|cat||false|cat||echo c", "c", 0],
  ["false | cat || exit 7", "", 7],
  ["false | cat && echo b || echo c; echo d", "c d", 0],
  ["true && false |& cat 2>&1 &>/dev/null && echo b || echo c", "c", 0],
  ["yes | head -1 && echo b || echo c", "y b", 0],
  ["set -eu; false | cat || echo c; echo d", "c d", 0],
  ["if false | cat; then echo b; elif false | cat; then echo c; else echo d; fi", "d", 0],
  ["if ! false | cat; then echo failed; fi", "failed", 0],
  ["if ! yes | head -1; then echo failed; fi", "y", 0],
  ["while false | cat; do exit 9; done; echo d", "d", 0],
  ["for n in 1 2; do false | cat || echo $n; done", "1 2", 0],
  ["false | while read -r x; do :; done || echo c", "c", 0],
  ["(cd /; false | cat) >/dev/null || echo c", "c", 0],
  ["{ false | cat; } || echo c", "c", 0],
  ["(false | cat || echo c); echo d", "c d", 0],
  ["n=$(false | wc -l) || echo c", "c", 0],
  ['n="$(false | wc -l)" || echo c', "c", 0],
  ['echo "$(false | cat || echo "c")"', "c", 0],
  ["f() { false | cat || echo c; }; f", "c", 0],
  ["[[ a =~ a|b || -z a ]] && false | cat || echo c # | it's", "c", 0],
])("a pipe that is tested has the status of its failed stage: %s", async ([line, ...expected]) => {
  expect(await outcomeOf(asListLine(String(line)))).toEqual(expected);
});

test.for([
  "false || false | cat; echo d",
  "false | cat && echo b; false || echo c",
  "{ false | cat; echo b; } || echo c",
  "(n=$(false | cat); echo b); echo d",
  "(false | cat) & wait; echo d",
  "if true; then false | cat; fi; echo d",
  "n=$(false | cat) true || echo c; echo d",
  'n="$(false | cat)$(true)" || echo c; echo d',
  "true $(false | cat) || echo c; echo d",
  "case a in a) false | cat || echo c;; esac",
])("any other pipe that fails ends the line: %s", async (line) => {
  expect(await outcomeOf(asListLine(line))).toEqual(["", 1]);
});

test.for([
  `echo 'a | b || c' "d | e || f" g\\|h\\|\\|i $'\\' | j || k' | cat || echo no`,
  `echo "$(echo "a | b || c" | cat)" "it's" | cat || echo no`,
  "echo $((1 | 2 || 0)) $(((1 | 2) || 0)); ((1 | 2 || 0)) && for ((n = 0; n < (1 | 0) || 0; n++)); do echo $n; done",
  `x='a|b||c'; echo \${x//|/||} \${y:-a|b||c} \${y:-"}|b||c"} || echo no`,
  "[[ b =~ ^(a|b)$ || -z a ]] && echo yes",
  "case b in a|b) echo yes || echo no;; esac",
  "echo `echo 'a | b || c'` a#b | cat || echo no",
  "echo if then do done fi { } ! | cat <(echo a | cat) - >|/dev/null || echo no",
  "echo a b; true | true && echo $_ || echo no",
  "cat <<<'a | b || c' | false || echo yes",
  "echo a | cat & wait; read -r x <<<b; trap 'echo $x' EXIT; true | true",
  "! true | false # a | b || c",
  "true | true || echo (",
])("a line in which no early stage fails runs as in bash itself: %s", async (line) => {
  expect(await outcomeOf(asListLine(line))).toEqual(await outcomeOf(line));
});
