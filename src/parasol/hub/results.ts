// A line of the hub's results file:
//
//   768 localhost 16 exit3.sh 0 0 1798175696 1798175696 1798175696 nobody /tmp/para16.err '/data/run/exit3.sh'
//
// That is: wait status, host, id, program, user and system time in hundredths of a second, the times of
// submission, start and end, user, error file and command. Nothing in the command is escaped.

export interface ResultLine {
  /** The wait status, as `waitpid` gives it. */
  status: number;
  host: string;
  hubId: number;
  /** The start and the end are by the hub's clock, to the second. */
  startMs: number;
  endMs: number;
  /**
   * The file on the node that has the job's standard error. It is null for a job that ran through a restart of the hub.
   */
  errorFile: string | null;
  command: string;
}

const LINE = /^(\d{1,5}) (\S+) (\d{1,10}) \S* \d{1,20} \d{1,20} \d{1,12} (\d{1,12}) (\d{1,12}) \S+ (\S+) '([^\n]*)'$/;

/** Returns null for text that is no result, such as half a line, or either part of a command with a newline in it. */
export function parseResultLine(line: string): ResultLine | null {
  const match = LINE.exec(line);
  if (!match) return null;
  const [, status, host = "", hubId, start, end, errorFile = "", command = ""] = match;
  return {
    status: Number(status),
    host,
    hubId: Number(hubId),
    startMs: Number(start) * 1000,
    endMs: Number(end) * 1000,
    errorFile: errorFile === "(null)" ? null : errorFile,
    command,
  };
}
