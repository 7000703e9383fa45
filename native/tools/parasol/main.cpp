// parasol-wrapper ATTEMPT: runs one job on a Parasol node, in the run's folder. It needs no Node, which could
// not start within a small limit on address space.
//
// It claims the attempt, runs its command and writes the result. It exits 0 however the command ended, or the
// hub would take the node for sick. src/parasol/folder/attempts.ts and wrapper-records.ts describe the files.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "core/os/clock.hpp"
#include "core/os/descriptor.hpp"
#include "core/text.hpp"
#include "tools/descendants.hpp"
#include "tools/failure.hpp"
#include "tools/parasol/memory_watch.hpp"

namespace jobgauge::parasol {
namespace {

// The driver stops a running job through the folder, so this is how long a kill can take to be heard.
constexpr Nanos kStopCheckInterval = 400 * kMillisecond;

struct Job {
  Nanos heartbeat = 0;
  std::string folder;
  std::string log;
  std::vector<std::string> variables;
  std::vector<std::string> command;
};

struct Outcome {
  std::optional<int> status;
  bool stopped = false;
  MemoryWatch memory;
};

Job read_job(const std::string& path) {
  const std::optional<std::string> text = read_file(path);
  if (!text) fail("read " + path);
  std::string_view rest = *text;
  const auto next = [&rest] { return std::string(take_until(rest, '\0')); };
  const bool known = next() == "1";
  Job job{parse_number(next()).value_or(0) * kMillisecond, next(), next()};
  for (std::string word; !rest.empty() && (word = next()) != "--";) job.variables.push_back(word);
  while (!rest.empty()) job.command.push_back(next());
  if (known && job.heartbeat > 0 && !job.command.empty() && text->back() == '\0') return job;
  complain(path + " is damaged, or is for a newer jobgauge");
  _exit(kOwnFailure);
}

std::string field(const char* name, std::int64_t value) {
  return ' ' + (name + ('=' + std::to_string(value)));
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Creates a file with one line in it. Returns false if the file was there already.
bool create(const std::string& path, const std::string& line) {
  const int fd = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (fd < 0 && errno == EEXIST) return false;
  // On NFS it is the close that fails when the disk is full.
  if (fd < 0 || write(fd, line.data(), line.size()) != static_cast<ssize_t>(line.size()) || close(fd) != 0) {
    fail("write " + path);
  }
  return true;
}

[[noreturn]] void become_command(Job& job, const Descriptor& log, const sigset_t& inherited_mask) {
  // The command gets a process group of its own, so that its `kill 0` spares the wrapper.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
  if (dup2(log.get(), STDOUT_FILENO) < 0 || dup2(log.get(), STDERR_FILENO) < 0) fail("write " + job.log);
  if (chdir(job.folder.c_str()) != 0) fail("enter " + job.folder);
  setenv("PWD", job.folder.c_str(), 1);
  for (std::string& assignment : job.variables) putenv(assignment.data());
  std::vector<char*> words;
  words.reserve(job.command.size() + 1);
  for (std::string& word : job.command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(job.command[0].c_str(), words.data());
  fail("run " + job.command[0], errno == ENOENT ? kNotFound : kCannotRun);
}

// Signals each of the command's processes once, whichever process group it has moved to.
void signal_all(pid_t command, int signal) {
  const std::vector<pid_t> everyone = descendants();
  kill(-command, signal);
  for (const pid_t pid : everyone) {
    if (getpgid(pid) != command) kill(pid, signal);
  }
}

// Reaps the children that have ended, and returns whether any child is left.
bool reap(pid_t command, Outcome& outcome) {
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
    if (pid == command) outcome.status = status;
  }
  return pid == 0;
}

// Says whether the command has left processes at work. One that has made a session of its own is a daemon,
// such as ssh-agent, and may never end.
bool has_background_work() {
  const std::vector<pid_t> everyone = descendants();
  return std::any_of(everyone.begin(), everyone.end(), [](pid_t pid) { return getsid(pid) == getsid(0); });
}

// Waits for one of the signals and returns it, or -1 if the time ran out.
int wait_for(const sigset_t& signals, Nanos longest) {
  const timespec timeout = to_timespec(std::max<Nanos>(longest, 0));
  return sigtimedwait(&signals, nullptr, &timeout);
}

// The same, but the end of one of the job's processes also ends the wait. `pending` is a signalfd.
int wait_for(const sigset_t& signals, const Descriptor& pending, const MemoryWatch& memory, Nanos longest) {
  std::vector<pollfd> wanted{{pending.get(), POLLIN, 0}};
  memory.add_exits(wanted);
  const timespec timeout = to_timespec(std::max<Nanos>(longest, 0));
  ppoll(wanted.data(), wanted.size(), &timeout, nullptr);
  return wait_for(signals, 0);
}

// Touches the claim to show that the wrapper is alive. Returns false if the claim has been deleted.
bool send_heartbeat(const std::string& attempt) {
  return utimensat(AT_FDCWD, ("claims/" + attempt).c_str(), nullptr, 0) == 0 || errno != ENOENT;
}

// The folder is opened each time, because that makes an NFS client look again for a name that it lacked.
bool is_told_to_stop(const std::string& attempt) {
  const Descriptor stops(open("stops", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return stops && faccessat(stops.get(), attempt.c_str(), F_OK, 0) == 0;
}

// Ends the command's processes, since Parasol sends one SIGTERM and never checks. They get SIGTERM, and
// SIGKILL after `grace`. A process that survives that too is given up on.
void stop(pid_t command, Nanos grace, const sigset_t& signals, Outcome& outcome) {
  outcome.stopped = true;
  // A command that has exited 0 has not succeeded if its background work is cut short.
  if (outcome.status == 0) outcome.status = SIGTERM;
  signal_all(command, SIGTERM);
  for (const Nanos since = monotonic_now(); reap(command, outcome); wait_for(signals, 20 * kMillisecond)) {
    const Nanos waited = monotonic_now() - since;
    if (waited > 3 * grace) return;
    if (waited > grace) signal_all(command, SIGKILL);
  }
}

Outcome follow(pid_t command, const std::string& attempt, Nanos heartbeat, const sigset_t& signals) {
  Outcome outcome;
  const Nanos start = monotonic_now();
  Nanos sample_at = start;
  Nanos beat_at = start + heartbeat;
  Nanos check_at = start;
  const Descriptor pending(signalfd(-1, &signals, SFD_CLOEXEC));
  for (bool wanted = true; wanted;) {
    const int signal = wait_for(signals, pending, outcome.memory,
                                std::min({sample_at, beat_at, check_at}) - monotonic_now());
    wanted = signal != SIGTERM;
    const bool has_children = reap(command, outcome);
    const Nanos now = monotonic_now();
    if (!has_children) return outcome;
    if (outcome.status && (signal > 0 || now >= check_at) && !has_background_work()) return outcome;
    sample_at = outcome.memory.sample();
    if (now >= check_at) {
      wanted = wanted && !is_told_to_stop(attempt);
      check_at = now + std::min(heartbeat, kStopCheckInterval);
    }
    if (now >= beat_at) {
      wanted = send_heartbeat(attempt) && wanted;
      beat_at = now + heartbeat;
    }
  }
  // Stopping takes time, in which the driver must not take the wrapper for dead.
  send_heartbeat(attempt);
  stop(command, heartbeat, signals, outcome);
  return outcome;
}

// Runs the command, and returns the fields of its result.
std::string run(Job& job, const std::string& attempt, const sigset_t& signals,
                const sigset_t& inherited_mask) {
  const Descriptor log(open(job.log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
  if (!log) return field("status", W_EXITCODE(kOwnFailure, 0)) + " note=no-log";
  const pid_t command = fork();
  if (command < 0) fail("start the command");
  if (command == 0) become_command(job, log, inherited_mask);
  setpgid(command, command);

  const Outcome outcome = follow(command, attempt, job.heartbeat, signals);
  const std::int64_t address_space_kib = outcome.memory.peak_address_space_kib();
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  return field("status", outcome.status.value_or(SIGKILL)) + field("stopped", outcome.stopped ? 1 : 0) +
         field("userUs", to_nanos(used.ru_utime) / kMicrosecond) +
         field("systemUs", to_nanos(used.ru_stime) / kMicrosecond) + field("residentKiB", used.ru_maxrss) +
         (address_space_kib > 0 ? field("addressSpaceKiB", address_space_kib) : "") +
         field("totalResidentKiB",
               std::max<std::int64_t>(outcome.memory.peak_total_resident_kib(), used.ru_maxrss));
}

void claim_and_run(const std::string& attempt) {
  // From the claim on, SIGTERM must lead to a result.
  sigset_t signals{};
  sigset_t inherited_mask{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, &inherited_mask);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  Job job = read_job("jobs/" + attempt);
  const auto now_ms = [] { return read_clock(CLOCK_REALTIME) / kMillisecond; };
  const std::string started = "host=" + variable("HOST") + field("startMs", now_ms());
  const std::string claim =
      " hubId=" + variable("JOB_ID") + field("heartbeatMs", job.heartbeat / kMillisecond);
  if (!create("claims/" + attempt, started + claim + '\n')) return;

  const std::string figures = run(job, attempt, signals, inherited_mask);
  create("ended/" + attempt, started + field("endMs", now_ms()) + figures + '\n');
}

}  // namespace
}  // namespace jobgauge::parasol

int main(int count, char** arguments) {
  if (count != 2) {
    jobgauge::complain("usage: parasol-wrapper ATTEMPT");
    return jobgauge::kOwnFailure;
  }
  jobgauge::parasol::claim_and_run(arguments[1]);
}
