import { once } from "node:events";
import { text } from "node:stream/consumers";
import { SMTPServer, type SMTPServerOptions } from "smtp-server";
import { onTestFinished } from "vitest";

export interface Mail {
  /** The envelope's. */
  from: string;
  recipients: string[];
  /** By lower-case name. */
  headers: Map<string, string>;
  subject: string;
  body: string;
}

export interface Mailbox {
  /** For `mail.smtp`. */
  address: string;
  mails: Mail[];
}

function decoded(content: string, encoding: string): string {
  if (/^b/i.test(encoding)) return Buffer.from(content, "base64").toString();
  if (!/^q/i.test(encoding)) return content;
  const byteOf = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return Buffer.from(content.replaceAll("=\n", "").replace(/=([\dA-F]{2})/g, byteOf), "latin1").toString();
}

export function parseMail(raw: string): Pick<Mail, "headers" | "subject" | "body"> {
  const [head = "", ...rest] = raw.replaceAll("\r\n", "\n").split("\n\n");
  const lines = head.replace(/\n[ \t]+/g, " ").split("\n");
  const headers = new Map(lines.map((line) => [line.replace(/:.*/, "").toLowerCase(), line.replace(/.*?: ?/, "")]));
  const subject = (headers.get("subject") ?? "").replace(/=\?utf-8\?(.)\?(.*?)\?= ?/gi, (_, how, word: string) =>
    decoded(word.replaceAll("_", " "), how),
  );
  return { headers, subject, body: decoded(rest.join("\n\n"), headers.get("content-transfer-encoding") ?? "") };
}

/** A real SMTP server on loopback, until the end of the test. Like many a relay, it offers a self-signed STARTTLS. */
export async function startSmtp(options: SMTPServerOptions = {}): Promise<Mailbox> {
  const mails: Mail[] = [];
  const server = new SMTPServer({
    authOptional: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    // Without this it warns of its well-known certificate at each start.
    logger: false,
    onData(stream, { envelope }, done) {
      const from = envelope.mailFrom ? envelope.mailFrom.address : "";
      const recipients = envelope.rcptTo.map(({ address }) => address);
      text(stream).then((raw) => {
        mails.push({ from, recipients, ...parseMail(raw) });
        done();
      }, done);
    },
    ...options,
  });
  // A client that is killed resets its connection.
  server.on("error", () => {});
  const listener = server.listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => new Promise<void>((resolve) => server.close(resolve)));
  const bound = listener.address();
  return { address: `127.0.0.1:${typeof bound === "object" ? bound?.port : bound}`, mails };
}
