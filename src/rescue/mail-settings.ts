// The settings for mail, which the memory policy and the guard share.
import { type Kind, PATH, text, time } from "../base/settings/kinds.js";
import { defaultsOf, type SettingsOf, setting } from "../base/settings/setting.js";
import { MINUTE_MS, SECOND_MS } from "../base/units.js";
import { isDomain, isMailbox } from "../clients/mail/address.js";
import { parseSmtpServer } from "../clients/mail/send.js";

const SERVER = text(
  "a server such as localhost, relay:587 or smtps://relay",
  (given) => parseSmtpServer(given) !== null,
);
const MAILBOX = text("one address, such as hpc@example.org", isMailbox);

const PROGRAM = text("a path, or false");
const PROGRAM_OR_NONE: Kind<string | false> = {
  ...PROGRAM,
  accepts: (value) => value === false || PROGRAM.accepts(value),
  read: (typed) => typed !== false && PROGRAM.read(typed),
  spell: String,
};

export const MAIL_SETTINGS = {
  /** The server to send through, as HOST, HOST:PORT or smtps://HOST. */
  smtp: setting(SERVER, { default: null, key: "mail.smtp" }),
  /** The name to log in with. A password is only ever sent over TLS, to a server whose certificate is valid. */
  smtpUser: setting(text("a name"), { default: null, key: "mail.smtp_user" }),
  /** The file that holds the password. */
  smtpPasswordFile: setting(PATH, { default: null, key: "mail.smtp_password_file" }),
  /** The program to send through, or false for none. With null, see `withHostSendmail`. */
  sendmail: setting(PROGRAM_OR_NONE, { default: null, key: "mail.sendmail" }),
  /** The sender's address. With null, it is jobgauge at this host. */
  from: setting(MAILBOX, { default: null, key: "mail.from" }),
  /** This address gets a copy of every mail. */
  admin: setting(MAILBOX, { default: null, key: "mail.admin" }),
  /** The program to ask for a user's address, or false for none. */
  finger: setting(PROGRAM_OR_NONE, { default: "finger", key: "mail.finger" }),
  /** A user with no other address is mailed at this domain. */
  domain: setting(text("a domain such as example.org", isDomain), { default: null, key: "mail.domain" }),
  /** The time limit for each try at sending, and for finger. */
  timeoutMs: setting(time(100, 10 * MINUTE_MS), { default: 20 * SECOND_MS, key: "mail.timeout" }),
};

/** With both `smtp` and `sendmail`, sendmail takes what the server did not. */
export type MailSettings = SettingsOf<typeof MAIL_SETTINGS>;

export const DEFAULT_MAIL_SETTINGS = defaultsOf(MAIL_SETTINGS);
