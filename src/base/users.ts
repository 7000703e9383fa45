import { addon } from "./addon/load.js";

/** A uid can seem to have no name only because the directory server is down, so that answer expires. */
const NAMELESS_FOR_MS = 60_000;

const answers = new Map<number, { name: string | null; expiresAtMs: number }>();

/** Returns null if the uid has no name. Answers are cached, because a lookup can block on a directory server. */
export function userName(uid: number): string | null {
  const known = answers.get(uid);
  if (known && performance.now() < known.expiresAtMs) return known.name;
  const name = addon().userName(uid);
  answers.set(uid, { name, expiresAtMs: name === null ? performance.now() + NAMELESS_FOR_MS : Infinity });
  return name;
}

/** Takes a user's name, or a uid in digits. Returns null if this host knows no such name. */
export function userId(name: string): number | null {
  return addon().userId(name) ?? (/^\d{1,10}$/.test(name) ? Number(name) : null);
}
