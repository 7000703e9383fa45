import { accessSync, constants, existsSync, type Stats } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { chunksOf } from "../../base/files/input.js";
import { BlockReader } from "../../core/recording/block-reader.js";
import { Replay } from "../../core/recording/replay.js";
import { ownCopyOf } from "./layout.js";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;

/** Gives the owner's copy of one of the agent's files, if there is one and this user may not read the original. */
export function readablePath(path: string): string {
  try {
    accessSync(path, constants.R_OK);
    return path;
  } catch {
    return existsSync(ownCopyOf(path)) ? ownCopyOf(path) : path;
  }
}

/** Gives `use` the file only if it is a regular one, and not a link to something else. */
export async function withRegularFile<T>(
  path: string,
  use: (file: FileHandle, status: Stats) => Promise<T>,
): Promise<T> {
  const file = await open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    const status = await file.stat();
    if (!status.isFile()) throw new Error("it is not a regular file");
    return await use(file, status);
  } finally {
    await file.close();
  }
}

/**
 * Replays a recording that the agent is writing, or was writing when it stopped. `soundBytes` is where its last
 * undamaged block ends.
 */
export async function replayOf(file: FileHandle, name: string): Promise<{ replay: Replay; soundBytes: number }> {
  const reader = new BlockReader(name);
  const replay = new Replay();
  const take = (chunk: Buffer | null): void => {
    for (const reading of reader.read(chunk)) if (reading.type !== "warning") replay.add(reading);
  };
  for await (const chunk of chunksOf(file.fd, name)) take(chunk);
  take(null);
  // The agent is outside the job and does not die with it, so ending near the limit is no sign of a kill.
  if (replay.postMortem?.cause === "cut-off") replay.postMortem = null;
  return { replay, soundBytes: reader.soundBytes };
}
