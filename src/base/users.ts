import { addon } from "./addon/load.js";

const names = new Map<number, string>();

/** Each name is asked for once, because that can be a trip to a directory server. Null if the uid has none. */
export function userName(uid: number): string | null {
  const name = names.get(uid) ?? addon().userName(uid);
  if (name !== null) names.set(uid, name);
  return name;
}
