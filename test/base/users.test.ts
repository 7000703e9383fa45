import { expect, onTestFinished, test, vi } from "vitest";
import { addon } from "../../src/base/addon/load.js";
import { userName } from "../../src/base/users.js";

test("a uid with no name is looked up once a minute, and one with a name only once", () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  const lookUp = vi.spyOn(addon(), "userName").mockReturnValue(null);
  onTestFinished(() => {
    lookUp.mockRestore();
    vi.useRealTimers();
  });
  expect([userName(4321), userName(4321)]).toEqual([null, null]);
  expect(lookUp).toHaveBeenCalledTimes(1);

  // The directory server has come back.
  lookUp.mockReturnValue("alice");
  vi.advanceTimersByTime(60_000);
  expect(userName(4321)).toBe("alice");
  vi.advanceTimersByTime(3_600_000);
  expect(userName(4321)).toBe("alice");
  expect(lookUp).toHaveBeenCalledTimes(2);
});
