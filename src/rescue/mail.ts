// Telling a job's owner, and the admin, what was done.
import { hostname } from "node:os";
import { hasCode, messageOf } from "../base/errors.js";
import { abbreviated, printable } from "../base/printable.js";
import { findProgram } from "../clients/find-program.js";
import { isAddress, isDomain, isLocalName, isMailbox } from "../clients/mail/address.js";
import { fingerAddress } from "../clients/mail/finger.js";
import { type Message, parseSmtpServer, sendBySendmail, sendBySmtp } from "../clients/mail/send.js";
import { DEFAULT_MAIL_SETTINGS, type MailSettings } from "./mail-settings.js";

export interface Notice {
  /** The job's owner, or null for a notice to the admin alone. */
  user: string | null;
  /** The addresses to which the job asked for its mail to go. A user wrote them, so they are not trusted. */
  addresses?: string[];
  subject: string;
  body: string;
}

/** Only "failed" is worth another try. "unsent" means that there is no mail, or nobody to send it to. */
export type Delivery = "sent" | "unsent" | "failed";

/** A notifier never throws or rejects: what goes wrong is logged. */
export type Notifier = (notice: Notice) => Promise<Delivery>;

type Log = (line: string) => void;

const MAX_ADDRESSES = 8;
/** These are where a mail system installs its sendmail. They are not on cron's PATH. */
const SENDMAIL_FOLDERS = ["/usr/sbin", "/usr/lib"];

/** Where the settings name no way to send mail, this adds the host's sendmail. If there is none, it logs that. */
export function withHostSendmail(
  settings: MailSettings,
  log: Log,
  environment = process.env,
  folders = SENDMAIL_FOLDERS,
): MailSettings {
  if (settings.smtp !== null || settings.sendmail !== null) return settings;
  const sendmail = findProgram("sendmail", environment, folders);
  if (sendmail === null) {
    const remedy = "Set mail.smtp, or mail.sendmail to a program or to false";
    log(`no mail can be sent, because this host has no sendmail: owners will not hear of requeued jobs. ${remedy}.`);
  }
  return { ...settings, sendmail: sendmail ?? false };
}

async function addressesOf({ user, addresses = [] }: Notice, settings: MailSettings, log: Log): Promise<string[]> {
  if (user === null) return [];
  const { domain, smtp } = settings;
  const complete = (name: string): string => (isLocalName(name) && domain !== null ? `${name}@${domain}` : name);
  // The host's own mail system knows its users by their bare names. A server elsewhere does not.
  const isUsable = smtp === null ? isMailbox : isAddress;
  const asked = [...new Set(addresses.map((address) => complete(address.trim())).filter(isUsable))];
  if (asked.length > 0) return asked.slice(0, MAX_ADDRESSES);
  try {
    const listed = settings.finger && (await fingerAddress(settings.finger, user, settings.timeoutMs));
    if (listed) return [listed];
  } catch (error) {
    // Most hosts have no finger.
    const missing = hasCode(error, "PROGRAM_NOT_FOUND");
    if (!missing || settings.finger !== DEFAULT_MAIL_SETTINGS.finger) log(messageOf(error));
  }
  return isLocalName(user) ? [complete(user)].filter(isUsable) : [];
}

async function compose(notice: Notice, settings: MailSettings, log: Log): Promise<Message> {
  const owner = await addressesOf(notice, settings, log);
  const admin = settings.admin === null || owner.includes(settings.admin) ? [] : [settings.admin];
  let body = notice.body.split("\n").map(printable).join("\n");
  if (notice.user !== null && owner.length === 0) {
    const unknown = `${abbreviated(notice.user, 64)} has not been told, because no address is known`;
    log(`${unknown}; set mail.domain`);
    body = `${body.trimEnd()}\n\n${unknown}.\n`;
  }
  return {
    from: settings.from ?? `jobgauge@${isDomain(hostname()) ? hostname() : "localhost"}`,
    ...(owner.length > 0 ? { to: owner, cc: admin } : { to: admin, cc: [] }),
    subject: abbreviated(notice.subject, 200),
    body,
  };
}

function routesOf(settings: MailSettings, log: Log): Map<string, (message: Message) => Promise<void>> {
  const { smtp, smtpUser: user, smtpPasswordFile: passwordFile, sendmail, timeoutMs } = settings;
  const routes: ReturnType<typeof routesOf> = new Map();
  const server = smtp === null ? null : parseSmtpServer(smtp);
  if (smtp !== null && server) {
    const login = user !== null && passwordFile !== null ? { user, passwordFile } : null;
    if (!login && (user ?? passwordFile) !== null) log("a login needs both mail.smtp_user and mail.smtp_password_file");
    routes.set(smtp, async (message) => {
      const refused = await sendBySmtp(message, server, login, timeoutMs);
      if (refused.length > 0) log(`${smtp} refused mail for ${refused.join(", ")}`);
    });
  }
  if (sendmail) routes.set(sendmail, (message) => sendBySendmail(message, sendmail, timeoutMs));
  return routes;
}

/** Whether the server gave a 5xx reply to the recipients or to the text, which another try would get again. */
function isRefusal(error: unknown): boolean {
  const isAboutMessage = error instanceof Error && "command" in error && /^(RCPT|DATA)/.test(String(error.command));
  return isAboutMessage && "responseCode" in error && Number(error.responseCode) >= 500;
}

export function makeNotifier(settings: MailSettings, log: Log): Notifier {
  const routes = routesOf(settings, log);
  return async (notice) => {
    if (routes.size === 0) return "unsent";
    const message = await compose(notice, settings, log);
    if (message.to.length === 0) return "unsent";
    let delivery: Delivery = "unsent";
    for (const [name, send] of routes) {
      try {
        await send(message);
        return "sent";
      } catch (error) {
        log(abbreviated(`cannot mail ${message.to.join(", ")} through ${name}: ${messageOf(error)}`, 600));
        if (!isRefusal(error)) delivery = "failed";
      }
    }
    return delivery;
  };
}
