// Finds the user at the other end of a TCP connection within this host. /proc/net/tcp and tcp6 list each socket:
//
//   sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
//    3: 0100007F:A3C2 0100007F:245A 01 00000000:00000000 00:00000000 00000000  1000        0 52817 ...
//
// An address is in words of four bytes, each in the host's byte order.
import { readFile } from "node:fs/promises";
import { isIPv6, type Socket, SocketAddress } from "node:net";
import { endianness } from "node:os";
import { join } from "node:path";
import { ifMissing } from "../history/host-index.js";

/** The table is not read in one step, so a row can be missed while other sockets come and go. */
const TRIES = 3;

type Ends = Pick<Socket, "localAddress" | "localPort" | "remoteAddress" | "remotePort">;

/** Spells an address in one way, whether it came from a socket of IPv4 or of IPv6. */
function plain(address = ""): string {
  const bare = address.replace(/%.*/, "");
  return isIPv6(bare)
    ? new SocketAddress({ address: bare, family: "ipv6" }).address.replace(/^::ffff:(?=\d+\.)/, "")
    : bare;
}

function addressIn(hex: string): string {
  const bytes = Buffer.from(hex, "hex");
  if (endianness() === "LE") bytes.swap32();
  return plain(bytes.length === 4 ? bytes.join(".") : bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:"));
}

/**
 * Gives the uid of the socket that is connected to ours, or undefined if the table has none. A socket that has been closed
 * has no inode and shows as root's, so for that it gives null.
 */
export function peerUidIn(table: string, ends: Ends): number | null | undefined {
  const { localAddress, localPort = 0, remoteAddress, remotePort = 0 } = ends;
  const end = (port: number): string => `(\\w+):${port.toString(16).toUpperCase().padStart(4, "0")}`;
  const row = new RegExp(`: ${end(remotePort)} ${end(localPort)}(?: \\S+){4} +(\\d+) +\\d+ (\\d+)`, "g");
  for (const [, theirs = "", ours = "", uid, inode] of table.matchAll(row)) {
    if (addressIn(theirs) !== plain(remoteAddress) || addressIn(ours) !== plain(localAddress)) continue;
    return inode === "0" ? null : Number(uid);
  }
  return undefined;
}

/** Gives "remote" for a peer on another host or in another network namespace, and null for one that has gone. */
export async function peerOf(socket: Socket, procDir: string): Promise<number | "remote" | null> {
  for (let tries = 0; tries < TRIES; tries++) {
    for (const file of ["tcp", "tcp6"]) {
      if (socket.destroyed) return null;
      // A kernel without IPv6 has no second table.
      const table = await readFile(join(procDir, "self/net", file), "latin1").catch(ifMissing(""));
      const uid = peerUidIn(table, socket);
      if (uid !== undefined) return uid;
    }
  }
  const [theirs, ours] = [plain(socket.remoteAddress), plain(socket.localAddress)];
  return theirs === ours || [theirs, ours].some((address) => /^(127\.|::1$|$)/.test(address)) ? null : "remote";
}
