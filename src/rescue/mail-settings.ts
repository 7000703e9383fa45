// The [mail] table, which the memory policy and the guard share.

import { path, ranged, type SettingsTable, text } from "../base/settings/flags.js";
import { parseMilliseconds } from "../base/units.js";
import { isDomain, isMailbox } from "../clients/mail/address.js";
import { parseSmtpServer } from "../clients/mail/send.js";
import type { MailSettings } from "./mail.js";

export { DEFAULT_MAIL_SETTINGS } from "./mail.js";

const mailbox = text("one address, such as hpc@example.org", (given) => (isMailbox(given) ? given : null));

export const MAIL_TABLE: SettingsTable<MailSettings> = {
  smtp: [
    "mail.smtp",
    null,
    "the server to send through",
    text("a server such as localhost, relay:587 or smtps://relay", (given) => parseSmtpServer(given) && given),
  ],
  smtpUser: ["mail.smtp_user", null, "who to log in as", text("a name", (given) => given || null)],
  smtpPasswordFile: ["mail.smtp_password_file", null, "a file that holds the password", path],
  sendmail: ["mail.sendmail", null, "the program to send through", path],
  from: ["mail.from", null, "the sender", mailbox],
  admin: ["mail.admin", null, "who gets a copy of every mail", mailbox],
  finger: [
    "mail.finger",
    null,
    "the program to ask for a user's address",
    (value) => value !== false && text("a path, or false", (given) => given || null)(value),
  ],
  domain: [
    "mail.domain",
    null,
    "where a user with no other address is mailed",
    text("a domain such as example.org", (given) => (isDomain(given) ? given : null)),
  ],
  timeoutMs: [
    "mail.timeout",
    null,
    "for each try at sending",
    ranged([100, 600_000], parseMilliseconds, "a time from 100ms to 10m"),
  ],
};
