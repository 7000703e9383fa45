// Every job of a run and all that has become of it: a file that only grows, with a line of JSON for each event.
import { closeSync, fdatasyncSync, ftruncateSync, openSync, writeFileSync } from "node:fs";
import * as v from "valibot";
import { JobgaugeError, reasonOf } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { MiB } from "../../base/units.js";
import { JobEnding, JobRequest, type ParasolJob } from "../job.js";
import { LineFollower } from "./line-follower.js";

const Event = v.variant("event", [
  v.object({ event: v.literal("submitted"), id: v.string(), request: JobRequest }),
  v.object({ event: v.literal("ended"), id: v.string(), ending: JobEnding }),
  v.object({ event: v.picklist(["lost", "stopping", "killed", "reported"]), id: v.string() }),
]);
type Event = v.InferOutput<typeof Event>;

export class EventLog {
  readonly #path: string;
  readonly #fd: number;
  readonly #jobs = new Map<string, ParasolJob>();
  #unsynced = false;
  #damage: JobgaugeError | null = null;

  /** Reads the log, and opens it for appending. Throws STATE_UNUSABLE, as do the methods. */
  constructor(path: string) {
    this.#path = path;
    const lines = new LineFollower(path, 2 * MiB);
    let lineNumber = 0;
    try {
      lines.read((line) => {
        lineNumber++;
        this.#apply(v.parse(Event, JSON.parse(line)));
      });
    } catch (cause) {
      throw this.#unusable(`read line ${lineNumber} of`, cause, "Restore the file, or begin a fresh run");
    }
    this.#fd = openSync(path, "a", 0o600);
    // A crash can leave half a line. It is cut off, which is safe because nothing acts on an event until it is written.
    ftruncateSync(this.#fd, lines.wholeBytes);
  }

  /** The jobs by id, in the order of submission. */
  get jobs(): ReadonlyMap<string, ParasolJob> {
    return this.#jobs;
  }

  /** Appends an event, and returns its job. Once this returns, the event survives a crash of the process. */
  record(event: Event): ParasolJob {
    if (this.#damage) throw this.#damage;
    try {
      writeFileSync(this.#fd, `${JSON.stringify(event)}\n`);
    } catch (cause) {
      // Nothing more is written, because half a line is harmless only as long as it is the last.
      this.#damage = this.#unusable("write", cause);
      throw this.#damage;
    }
    this.#unsynced = true;
    return this.#apply(event);
  }

  /** Once this returns, every event survives a crash of the host. */
  sync(): void {
    try {
      if (this.#unsynced) fdatasyncSync(this.#fd);
    } catch (cause) {
      throw this.#unusable("write", cause);
    }
    this.#unsynced = false;
  }

  close(): void {
    closeSync(this.#fd);
  }

  #apply(event: Event): ParasolJob {
    const { id } = event;
    let job = this.#jobs.get(id);
    if (event.event === "submitted") {
      // A job that was killed can be submitted again. Its old attempt must stay dead.
      const [number, attempt] = job ? [job.number, job.attempt + 1] : [this.#jobs.size + 1, 1];
      job = { number, id, request: event.request, attempt, losses: 0, state: "open", ending: null };
      this.#jobs.set(id, job);
    } else if (!job) {
      throw new Error(`job ${id} was never submitted`);
    } else if (event.event === "lost") {
      job.attempt++;
      job.losses++;
    } else {
      job.state = event.event;
      if (event.event === "ended") job.ending = event.ending;
    }
    return job;
  }

  #unusable(verb: string, cause: unknown, advice = "Put that right, and start again on this folder"): JobgaugeError {
    const message = `cannot ${verb} ${this.#path}: ${reasonOf(cause)}. ${advice}.`;
    return new JobgaugeError("STATE_UNUSABLE", printable(message), { cause });
  }
}
