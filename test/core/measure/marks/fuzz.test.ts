// test/fuzz/marks.cpp gives the server one connection's bytes. This has several at once, and goes on to the summary.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { client, listening } from "./listening.js";

const CLIENTS = 3;

const bytes = fc.oneof(
  fc
    .constantFrom("a", "b", "", " ", "\r", "x".repeat(512), "x".repeat(513), "é".repeat(257))
    .map((text) => Buffer.from(text)),
  fc.string({ unit: "binary" }).map((text) => Buffer.from(text)),
  fc.uint8Array({ maxLength: 40 }).map((array) => Buffer.from(array)),
);

const request = fc.record({
  from: fc.nat(CLIENTS - 1),
  verb: fc.constantFrom("mark", "begin", "end", "Mark", "marks", " mark", "finish", "", "\0"),
  name: bytes.filter((name) => !name.includes("\n")),
  ending: fc.constantFrom("\n", "\r\n"),
  cutAt: fc.nat(12),
});

test("whatever several clients send, in whatever pieces, each line is answered and only the sound ones count", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(request, { maxLength: 30, size: "max" }), async (requests) => {
      const { markSocket, names } = listening();
      const clients = await Promise.all(Array.from({ length: CLIENTS }, () => client(markSocket)));
      const bystander = await client(markSocket);
      const expected: string[] = [];

      for (const { from, verb, name, ending, cutAt } of requests) {
        const { socket, answer } = clients[from] ?? bystander;
        const line = Buffer.concat([Buffer.from(`${verb} `), name, Buffer.from(ending)]);
        socket.write(line.subarray(0, cutAt));
        // Once another client has been answered, the server has had the first piece by itself.
        bystander.socket.write("peaks\n");
        expect(await bystander.answer()).toBe("error this connection has sent no mark");
        socket.write(line.subarray(cutAt));

        const meant = ending === "\n" && name.at(-1) === 0x0d ? name.subarray(0, -1) : name;
        const isSound = ["mark", "begin", "end"].includes(verb) && meant.length >= 1 && meant.length <= 512;
        expect(await answer()).toMatch(isSound ? /^ok$/ : /^error \S/);
        if (isSound && verb !== "end") expected.push(meant.toString());
      }

      // A line that its sender never finishes is no mark.
      for (const { socket } of [...clients, bystander]) socket.end("mark unfinished");
      for (const { answer } of clients) expect(await answer()).toBeUndefined();
      expect(await names()).toEqual(expected);
    }),
    { seed: 20_260_131, numRuns: 200 },
  );
});
