// Finds a user's mail address in what `finger` prints:
//
// Login: alice                            Name: Alice
// Email: alice@example.org
import { tryProgram } from "../../base/program.js";
import { KiB } from "../../base/units.js";
import { isAddress, isLocalName } from "./address.js";

export function parseFinger(text: string): string | null {
  const [, address = ""] = /(?:^|[ \t])e-?mail:[ \t]*<?([^\s<>,]+)/im.exec(text) ?? [];
  return isAddress(address) ? address : null;
}

/** Returns the address that finger gives for a user, or null. Throws as `tryProgram` does. */
export async function fingerAddress(program: string, user: string, timeoutMs: number): Promise<string | null> {
  // A name with an @ would send finger to another host, and without -m it also matches other people's real names.
  if (!isLocalName(user)) return null;
  const { stdout } = await tryProgram(program, ["-m", user], { timeoutMs, maxOutputBytes: 64 * KiB });
  return parseFinger(stdout);
}
