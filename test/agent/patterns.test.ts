import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Matcher } from "../../src/agent/jobs/matcher.js";

const matches = (pattern: string, path: string) => new Matcher([pattern]).jobAt(path) !== null;

test.each([
  ["/system.slice/docker-*.scope", "/system.slice/docker-1f.scope", true],
  ["/system.slice/docker-*.scope", "/system.slice/docker-1f/a.scope", false],
  ["/system.slice/*", "/systemXslice/a", false],
  ["/a/*", "/a/.hidden", true],
  ["/a/?", "/a/bc", false],
  ["/a/b/", "/a/b", true],
  ["/a/**", "/a", false],
  ["/a/**", "/a/b/c", true],
  ["/a/**/c", "/a/c", true],
  ["/a/**/c", "/a/b/b/c", true],
  ["/a/**.scope", "/a/b/c.scope", true],
  ["/machine.slice/machine-qemu\\x2d*.scope", "/machine.slice/machine-qemu\\x2d1\\x2dvm.scope", true],
  ["/machine.slice/machine-qemu\\x2d*.scope", "/machine.slice/machine-qemu-1.scope", false],
  ["/user.slice/*/user@*.service", "/user.slice/user-7.slice/user@7.service", true],
  ["/jobs/7[1]*", "/jobs/7[1].head", true],
  ["/jobs/7[1]*", "/jobs/71.head", false],
  ["/jobs/{a,b}", "/jobs/a", false],
  ["/jobs/@(a|b)", "/jobs/a", false],
])("whether the pattern %s takes %s for a job is %s", (pattern, path, expected) => {
  expect(matches(pattern, path)).toBe(expected);
});

test.each([
  ["/web", "/", true],
  ["/web", "/web", false],
  ["/*/web", "/", false],
  ["/*/web", "/a", true],
  ["/a/**/web/", "/a/b/c", true],
])("whether the pattern %s leads to jobs beneath %s is %s", (pattern, path, expected) => {
  expect(new Matcher([pattern]).isJobRoot(path)).toBe(expected);
});

/** Matches as the manual says, one character at a time. */
function documented(pattern: string, path: string): boolean {
  if (pattern === "") return path === "";
  if (pattern.startsWith("/**/") && documented(pattern.slice(3), path)) return true;
  const stars = /^\*+/.exec(pattern)?.[0].length ?? 0;
  if (stars > 0 && documented(pattern.slice(stars), path)) return true;
  if (path === "") return false;
  if (stars > 0) return (stars > 1 || path[0] !== "/") && documented(pattern, path.slice(1));
  return (pattern[0] === "?" ? path[0] !== "/" : pattern[0] === path[0]) && documented(pattern.slice(1), path.slice(1));
}

test("only stars and question marks are special in a pattern", () => {
  const literal = fc.constantFrom("a", "1", "\\x2d", "{1}", "é", ...'.@\\-+!^$,:;"|()[]{} '.split(""));
  const text = fc.string({ unit: literal, maxLength: 2 });
  // Each piece of the pattern is paired with what stands at its place in the path, so that many paths match.
  const piece = fc.oneof(
    literal.map((same) => [same, same]),
    fc.tuple(fc.constantFrom("*", "?", "**"), text),
    fc.tuple(fc.constantFrom("*", "?", "**"), fc.constantFrom("a/a", "a/.a/a")),
    fc.tuple(literal, text),
  );
  const name = fc.array(piece, { minLength: 1, maxLength: 3 });
  let matched = 0;
  fc.assert(
    fc.property(fc.array(name, { minLength: 1, maxLength: 3 }), (names) => {
      const side = (index: number) => names.map((pieces) => `/${pieces.map((pair) => pair[index]).join("")}`).join("");
      const [pattern, path] = [side(0), side(1)];
      // No cgroup has an empty name, or is called . or ..
      fc.pre(!/\/\.{0,2}(\/|$)/.test(path));
      const expected = documented(pattern, path);
      if (expected) matched++;
      expect(matches(pattern, path)).toBe(expected);
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(matched).toBeGreaterThan(500);
});
