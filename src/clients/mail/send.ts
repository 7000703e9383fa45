// Hands one message to an SMTP server or to sendmail. nodemailer is loaded only when the first message is sent.
import { readFile } from "node:fs/promises";
import { Socket } from "node:net";
import { text } from "node:stream/consumers";
import { runProgram } from "../../base/program.js";
import { formatSeconds } from "../../base/units.js";

/** A message whose addresses have passed `isMailbox`. */
export interface Message {
  from: string;
  to: string[];
  cc: string[];
  subject: string;
  body: string;
}

export interface SmtpServer {
  host: string;
  port: number;
  /** Whether the connection uses TLS from the first byte, and not only after STARTTLS. */
  secure: boolean;
}

export interface SmtpLogin {
  user: string;
  passwordFile: string;
}

/** Parses text such as mail.example.org, localhost:2525, smtp://[::1] or smtps://mail.example.org, or returns null. */
export function parseSmtpServer(given: string): SmtpServer | null {
  const [, scheme = "smtp", name, bracketed, digits] =
    /^(?:(smtps?):\/\/)?(?:(\w[\w.-]*)|\[([\da-f:.]+)\])(?::(\d{1,5}))?\/?$/.exec(given.toLowerCase()) ?? [];
  const host = name ?? bracketed;
  const secure = scheme === "smtps";
  const port = Number(digits ?? (secure ? 465 : 25));
  return host !== undefined && port >= 1 && port <= 65_535 ? { host, port, secure } : null;
}

function fieldsOf({ from, to, cc, subject, body }: Message) {
  const mailbox = (address: string) => ({ name: "", address });
  return {
    from: mailbox(from),
    to: to.map(mailbox),
    cc: cc.map(mailbox),
    subject,
    text: body,
    // This header keeps holiday notices from answering the message (RFC 3834).
    headers: { "Auto-Submitted": "auto-generated" },
  };
}

/** Sends a message, and returns the recipients that the server refused. Throws if it refused all of them. */
export async function sendBySmtp(
  message: Message,
  server: SmtpServer,
  login: SmtpLogin | null,
  timeoutMs: number,
): Promise<string[]> {
  const { createTransport } = await import("nodemailer");
  const auth = login && { user: login.user, pass: (await readFile(login.passwordFile, "utf8")).replace(/\r?\n$/, "") };
  // The whole exchange needs a time limit. nodemailer's own limits are on silence, which a server that answers slowly
  // never reaches.
  const socket = new Socket().on("error", () => {});
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`it took over ${formatSeconds(timeoutMs / 1000)}`)), timeoutMs);
  });
  const transport = createTransport({
    ...server,
    socket,
    ...(auth && { auth, requireTLS: true }),
    // Where plain text would have done, so will a relay's self-signed certificate (RFC 7435).
    tls: { rejectUnauthorized: server.secure || auth !== null },
  });
  try {
    const { rejected } = await Promise.race([transport.sendMail(fieldsOf(message)), late]);
    return rejected;
  } finally {
    clearTimeout(timer);
    socket.destroy();
  }
}

export async function sendBySendmail(message: Message, program: string, timeoutMs: number): Promise<void> {
  const { createTransport } = await import("nodemailer");
  const composed = await createTransport({ streamTransport: true, newline: "unix" }).sendMail(fieldsOf(message));
  const input = Buffer.isBuffer(composed.message) ? composed.message.toString() : await text(composed.message);
  await runProgram(program, ["-i", "-f", message.from, "--", ...message.to, ...message.cc], { timeoutMs, input });
}
