// Who may see which jobs in /metrics.
import { createHash, timingSafeEqual } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import pLimit from "p-limit";
import { JobgaugeError } from "../../base/errors.js";
import { readText } from "../../base/files/input.js";
import { printable } from "../../base/printable.js";
import { KiB } from "../../base/units.js";
import { userId } from "../../base/users.js";
import type { AgentSettings } from "../settings.js";
import { peerOf } from "./peer.js";

/** A viewer sees every job, or only those of one uid. */
export type Viewer = "all" | number;

/** Says who is asking, from the connection and the Authorization header. It gives null for someone who may see nothing. */
export type Access = (socket: Socket, authorization: string | undefined) => Promise<Viewer | null>;

const USUAL_FIRST_UID = 1000;

/** The uids below this one are those of system accounts. */
function firstOrdinaryUid(): number {
  try {
    return Number(/^\s*UID_MIN\s+(\d+)/m.exec(readFileSync("/etc/login.defs", "latin1"))?.[1] ?? USUAL_FIRST_UID);
  } catch {
    return USUAL_FIRST_UID;
  }
}

function digestOf(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

function readToken(file: string): Buffer {
  const token = readText(file, 4 * KiB).trim();
  if (/^[!-~]{16,}$/.test(token)) return digestOf(token);
  const message = `${file} must hold one token of at least 16 characters. "openssl rand -hex 32" makes one.`;
  throw new JobgaugeError("BAD_CONFIG", printable(message));
}

/** Throws if the token cannot be read. */
export function accessOf({ tokenFile, metricsReaders }: AgentSettings, procDir: string): Access {
  const token = tokenFile === null ? null : readToken(tokenFile);
  const ordinaryFrom = firstOrdinaryUid();
  const seesAll = (uid: number): boolean =>
    uid < ordinaryFrom ||
    uid === process.geteuid?.() ||
    // systemd has this file while it lends the uid to a service with DynamicUser.
    existsSync(`/run/systemd/dynamic-uid/${uid}`) ||
    metricsReaders.some((name) => userId(name) === uid);
  // The look-ups take turns, so that a flood of connections cannot fill the threads that write history.
  const inTurn = pLimit(1);
  const peers = new WeakMap<Socket, ReturnType<typeof peerOf>>();

  return async (socket, authorization) => {
    const [, given] = /^Bearer +(\S+)$/i.exec(authorization ?? "") ?? [];
    if (token && given !== undefined) return timingSafeEqual(digestOf(given), token) ? "all" : null;
    if (!peers.has(socket)) peers.set(socket, inTurn(peerOf, socket, procDir));
    const peer = await peers.get(socket)?.catch((error: unknown) => {
      peers.delete(socket);
      throw error;
    });
    if (peer === "remote") return token ? null : "all";
    return typeof peer === "number" && seesAll(peer) ? "all" : (peer ?? null);
  };
}
