import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isMailbox } from "../../src/clients/mail/address.js";
import { parseFinger } from "../../src/clients/mail/finger.js";
import { parseSmtpServer } from "../../src/clients/mail/send.js";
import { makeNotifier, type Notice, withHostSendmail } from "../../src/rescue/mail.js";
import { DEFAULT_MAIL_SETTINGS, type MailSettings } from "../../src/rescue/mail-settings.js";
import { scratchFolder } from "../harness/fixtures.js";
import { parseMail, startSmtp } from "../harness/smtp.js";

const ADMIN = "hpc@example.org";

async function send(settings: Partial<MailSettings>, notice: Partial<Notice> = {}) {
  const log: string[] = [];
  const notify = makeNotifier({ ...DEFAULT_MAIL_SETTINGS, finger: false, admin: ADMIN, ...settings }, (line) =>
    log.push(line),
  );
  const delivery = await notify({ user: "alice", subject: "News", body: "Text\n", ...notice });
  return { delivery, log: log.join("\n") };
}

/** A program that keeps its arguments and its input beside it, and then runs `script`. */
function recorder(script = "") {
  const path = join(scratchFolder(), "program");
  writeFileSync(path, `#!/bin/sh\necho "$@" >"$0.args"\ncat >"$0.input"\n${script}\n`, { mode: 0o755 });
  return { path, read: (what: "args" | "input") => readFileSync(`${path}.${what}`, "utf8") };
}

const refusal = (responseCode: number): Error => Object.assign(new Error("no"), { responseCode });

test.for<[string, string[], string, string[]]>([
  [
    "the job's own addresses come first",
    ["a@example.net", " bob"],
    "Email: f@example.com",
    ["a@example.net", "bob@example.org"],
  ],
  ["then finger", ["-oQ/tmp@x", "|cat", "a@b\nBcc: c@d"], "Login: alice\nEmail: f@example.com", ["f@example.com"]],
  ["then the domain", [], "Email: /etc/passwd", ["alice@example.org"]],
])("%s", async ([, addresses, fingered, recipients]) => {
  const { address: smtp, mails } = await startSmtp();
  await send({ smtp, domain: "example.org", finger: recorder(`echo '${fingered}'`).path }, { addresses });
  expect(mails.map((mail) => [mail.recipients, mail.headers.get("cc")])).toEqual([[[...recipients, ADMIN], ADMIN]]);
});

test("with no address for the owner, the admin is told that too", async () => {
  const { address: smtp, mails } = await startSmtp();
  expect(await send({ smtp })).toEqual({ delivery: "sent", log: expect.stringContaining("set mail.domain") });
  expect(mails).toMatchObject([{ recipients: [ADMIN], body: expect.stringContaining("alice has not been told") }]);
});

test("the host's sendmail gets bare names", async () => {
  const sendmail = recorder();
  await send({ sendmail: sendmail.path, from: "pbs", admin: null });
  expect(sendmail.read("args")).toBe("-i -f pbs -- alice\n");
  await send({ sendmail: sendmail.path, from: "pbs", admin: null }, { addresses: ["bob", "-oQ", "|cat"] });
  expect(sendmail.read("args")).toBe("-i -f pbs -- bob\n");
});

test("the host's sendmail is used only where nothing is set, and its absence is said at once", () => {
  const [empty, sbin] = [scratchFolder(), scratchFolder()];
  writeFileSync(join(sbin, "sendmail"), "", { mode: 0o755 });
  const log: string[] = [];
  const chosen = (settings: Partial<MailSettings>, folder: string) =>
    withHostSendmail({ ...DEFAULT_MAIL_SETTINGS, ...settings }, (line) => log.push(line), { PATH: empty }, [folder])
      .sendmail;
  expect([{}, { smtp: "relay" }, { sendmail: false as const }].map((settings) => chosen(settings, sbin))).toEqual([
    join(sbin, "sendmail"),
    null,
    false,
  ]);
  expect([chosen({}, empty), log]).toEqual([false, [expect.stringContaining("no mail can be sent")]]);
});

test("a job's name stays text in the subject and the body", async () => {
  const { address: smtp, mails } = await startSmtp();
  await send({ smtp }, { user: null, subject: "größe\r\nBcc: x@example.net", body: "größe\u001b[2J\n.\nend\n" });
  expect(mails).toMatchObject([
    {
      recipients: [ADMIN],
      subject: expect.stringMatching(/^größe.+Bcc/),
      body: expect.stringMatching(/^größe.+\n\.\nend\n$/),
    },
  ]);
  expect([mails[0]?.headers.has("bcc"), mails[0]?.body.includes("\u001b")]).toEqual([false, false]);
});

test("sendmail gets the recipients after --, and takes what the server did not", async () => {
  const { address: smtp } = await startSmtp({ onMailFrom: (_, __, done) => done(refusal(451)) });
  const sendmail = recorder();
  const settings = { smtp, sendmail: sendmail.path, from: "pbs@example.org", domain: "example.org" };
  expect(await send(settings)).toEqual({ delivery: "sent", log: expect.stringContaining("451") });
  expect(sendmail.read("args")).toBe(`-i -f pbs@example.org -- alice@example.org ${ADMIN}\n`);
  expect(parseMail(sendmail.read("input"))).toMatchObject({ subject: "News", body: "Text\n" });
});

test.for([
  ["echo 'queue is full' >&2; exit 75", /exited 75: queue is full/, 60_000],
  ["exec sleep 600", /did not finish/, 100],
] as const)("a sendmail that does `%s` is a failure to try again", async ([script, log, timeoutMs]) => {
  expect(await send({ sendmail: recorder(script).path, timeoutMs })).toEqual({
    delivery: "failed",
    log: expect.stringMatching(log),
  });
});

test.for([
  [450, "failed"],
  [550, "unsent"],
] as const)("when every recipient gets %i, the mail is %s", async ([code, delivery]) => {
  const { address: smtp } = await startSmtp({ onRcptTo: (_, __, done) => done(refusal(code)) });
  expect(await send({ smtp })).toMatchObject({ delivery });
});

test("the admin gets the copy though the owner's address is refused", async () => {
  const { address: smtp, mails } = await startSmtp({
    onRcptTo: ({ address }, _, done) => done(address === ADMIN ? null : refusal(550)),
  });
  expect(await send({ smtp, domain: "example.org" })).toEqual({
    delivery: "sent",
    log: expect.stringContaining("refused mail for alice@"),
  });
  expect(mails).toMatchObject([{ recipients: [ADMIN] }]);
});

test("a server that never answers is given up on", async () => {
  const { address: smtp } = await startSmtp({ onConnect: () => {} });
  expect(await send({ smtp, timeoutMs: 100 })).toEqual({
    delivery: "failed",
    log: expect.stringContaining("took over"),
  });
});

test.for<[string, string[]]>([
  ["no TLS", ["STARTTLS"]],
  ["a certificate that is not valid", []],
])("a password is not sent to a server with %s", async ([, disabledCommands]) => {
  const logins: unknown[] = [];
  const { address: smtp } = await startSmtp({
    disabledCommands,
    allowInsecureAuth: true,
    onAuth: (login, _, done) => done(null, { user: logins.push(login) }),
  });
  const smtpPasswordFile = join(scratchFolder(), "password");
  writeFileSync(smtpPasswordFile, "not a real one\n");
  const { delivery } = await send({ smtp, smtpUser: "pbs", smtpPasswordFile });
  expect([delivery, logins]).toEqual(["failed", []]);
});

test.for([
  ["relay", { host: "relay", port: 25, secure: false }],
  ["smtps://Relay.example.org", { host: "relay.example.org", port: 465, secure: true }],
  ["smtp://[::1]:2525/", { host: "::1", port: 2525, secure: false }],
  ["relay:65536", null],
  ["user:secret@relay", null],
] as const)("the server %s", ([text, server]) => {
  expect(parseSmtpServer(text)).toEqual(server);
});

test("no text of up to 40 pieces gives an address that could be an option, a pipe, a file or two addresses", () => {
  const piece = fc.constantFrom("a", "b.c", "a@b", "@", "-", "|", "/", ",", " ", "\n", "<", ">", '"', "é", "Email: ");
  let accepted = 0;
  const property = fc.property(fc.string({ unit: piece, maxLength: 40 }), (text) => {
    const found = [isMailbox(text) ? text : null, parseFinger(`Email: ${text}`)].filter((each) => each !== null);
    accepted += found.length;
    return found.every((address) => /^[a-z][a-z.-]*(@[a-z.-]+)?$/.test(address));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(accepted).toBeGreaterThan(50);
});
