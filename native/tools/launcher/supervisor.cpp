#include "tools/launcher/supervisor.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "core/marks/client.hpp"
#include "core/marks/mark.hpp"
#include "tools/launcher/arguments.hpp"
#include "tools/launcher/earlier_reports.hpp"

namespace jobgauge::launcher {
namespace {

// The exit status of a sidecar that was asked for help. It is not 0, or any program called node that exited 0
// would make a job seem to succeed without running.
constexpr int kPrintedHelp = 64;

// Once the command has ended and the launcher has been asked to terminate, the sampler has this long to print
// its table.
constexpr Nanos kSamplerTimeout = 5 * kSecond;

// Ends the launcher with the given wait status: the same exit code, or the same signal.
[[noreturn]] void end_as(int status) {
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  // A core dump of ours could overwrite the command's.
  prctl(PR_SET_DUMPABLE, 0);
  raise_by_default(WTERMSIG(status));
  // The first process of a container cannot kill itself.
  _exit(128 + WTERMSIG(status));
}

}  // namespace

Supervisor::Supervisor(char** words, const Inheritance& inheritance, Channel control, Sidecar* sidecar)
    : words_(words),
      inheritance_(inheritance),
      control_(std::move(control)),
      sidecar_(sidecar),
      command_(words, inheritance, control_.fd()),
      signals_(command_.pid(), inheritance),
      look_at_(sidecar != nullptr ? monotonic_now() + Sidecar::kLookPeriod : kNever) {}

void Supervisor::run() {
  control_.send("held", std::to_string(signals_.witness()) + ' ' + std::to_string(command_.pid()));
  while (!command_status_ || sampler_running() || tearing_down()) {
    if (monotonic_now() >= sampler_deadline()) {
      last_report_.give_out();
      end_as(*command_status_);
    }
    const bool was_running = sampler_running();
    wait_for_event();
    control_.receive(MSG_DONTWAIT);
    while (const auto message = control_.next()) handle_message(*message);
    forward_replies();
    signals_.relay();
    reap();
    if (tearing_down()) teardown_->advance();
    if (command_status_ && command_ended_at_ == 0 && !tearing_down()) command_ended();
    if (monotonic_now() >= look_at_) look_at_sidecar();
    if (was_running && !sampler_running()) sampler_ended();
  }
  last_report_.give_out();
  remove_leftovers();
  // Left to exit by itself, the witness would be an orphan for someone else to reap.
  if (waitpid(signals_.witness(), nullptr, WNOHANG) == 0 && kill(signals_.witness(), SIGKILL) == 0) {
    waitpid(signals_.witness(), nullptr, 0);
  }
  // If the sidecar refuses the command, it and the held fork both exit with kOwnFailure. Asking for help is
  // no failure.
  end_as(sidecar_status_ == W_EXITCODE(kPrintedHelp, 0) ? 0 : *command_status_);
}

void Supervisor::wait_for_event() {
  std::array<pollfd, 3> polled{
      {{signals_.fd(), POLLIN, 0}, {control_.fd(), POLLIN, 0}, {command_.gate().fd(), POLLIN, 0}}};
  const Nanos deadline = std::min(
      {signals_.deadline(), sampler_deadline(), look_at_, teardown_ ? teardown_->deadline() : kNever});
  const timespec timeout = to_timespec(std::max<Nanos>(deadline - monotonic_now(), 0));
  ppoll(polled.data(), polled.size(), deadline == kNever ? nullptr : &timeout, nullptr);
}

void Supervisor::handle_message(const Message& message) {
  if (message.verb == "remove") leftovers_.push_back(message.argument);
  if (message.verb == "socket") mark_socket_ = message.argument;
  for (const char* verb : {"socket", "join", "set", "become", "enter"}) {
    if (message.verb == verb) command_.gate().send(message.verb, message.argument);
  }
  if (message.verb == "start") start(message.number());
  if (message.verb == "stuck") sampler_stuck_ = true;
  if (message.verb == "signal" && !command_status_) kill(command_.pid(), message.number());
  if (message.verb == "abort" && !teardown_) teardown_.emplace(signals_.witness());
  last_report_.take(message);
}

void Supervisor::forward_replies() {
  command_.gate().receive(MSG_DONTWAIT);
  while (const auto message = command_.gate().next()) {
    control_.send(message->verb, message->argument);
    if (message->verb == "failed" && sidecar_ != nullptr && !sampler_running()) {
      complain(std::string("cannot run the command: ") + std::strerror(message->number()));
    }
  }
}

void Supervisor::start(int word_count) {
  started_ = true;
  command_.gate().send("start", std::to_string(word_count));
  inheritance_.close_descriptors();
  // The library prints no table, and waits for the end of the command's output while we are still there.
  if (sidecar_ == nullptr) close(STDERR_FILENO);
}

// Kills a sidecar that hangs before it has started the command.
void Supervisor::look_at_sidecar() {
  look_at_ = kNever;
  if (started_ || !sampler_running()) return;
  if (sidecar_hung_) {
    sampler_stuck_ = true;
    return;
  }
  sidecar_hung_ = sidecar_->seems_hung();
  if (sidecar_hung_) kill(-sidecar_->pid(), SIGKILL);
  look_at_ = monotonic_now() + (sidecar_hung_ ? kSamplerTimeout : Sidecar::kLookPeriod);
}

void Supervisor::reap() {
  int stopped_by = 0;
  int status = 0;
  rusage used{};
  for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG | WUNTRACED, &used)) > 0;) {
    const bool is_command = pid == command_.pid() && !command_status_;
    if (is_command) stopped_by = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    if (WIFSTOPPED(status)) continue;
    if (is_command) {
      command_status_ = status;
      signals_.command_ended();
    }
    if (sidecar_ != nullptr && pid == sidecar_->pid() && !sidecar_status_) {
      sidecar_status_ = status;
    } else {
      largest_resident_kib_ = std::max(largest_resident_kib_, used.ru_maxrss);
    }
  }
  if (stopped_by != 0) signals_.stop_with_command(stopped_by);
}

void Supervisor::command_ended() {
  command_ended_at_ = monotonic_now();

  // The sampler's native threads take this message, so the end is timed rightly even if its event loop is
  // busy.
  ReplyBuffer reply;
  if (!mark_socket_.empty()) ask_mark_server(mark_socket_, std::string(kFinishVerb) + '\n', reply);

  forward_replies();
  rusage reaped{};
  getrusage(RUSAGE_CHILDREN, &reaped);
  control_.send("ended", std::to_string(command_status_.value_or(0)) + ' ' +
                             std::to_string(reaped.ru_inblock) + ' ' + std::to_string(reaped.ru_oublock) +
                             ' ' + std::to_string(largest_resident_kib_));
}

// Reports a sampler that has crashed, and starts the command if it is still held. The command is not to
// suffer for the crash.
void Supervisor::sampler_ended() {
  const int status = sidecar_status_.value_or(0);
  const bool declined = status == W_EXITCODE(kOwnFailure, 0) || status == W_EXITCODE(kPrintedHelp, 0);
  const bool crashed = sidecar_ != nullptr && !declined && (status != 0 || !started_);
  const RunArguments arguments(words_);
  if (sidecar_ != nullptr && (declined || crashed)) write_error(sidecar_->crash_output());
  if (crashed) {
    const std::string how = sidecar_hung_ ? "hung as it started"
                            : WIFSIGNALED(status)
                                ? "was killed by signal " + std::to_string(WTERMSIG(status))
                                : "exited with status " + std::to_string(WEXITSTATUS(status));
    const char* outcome = command_status_                        ? ""
                          : started_ || arguments.word_count > 0 ? "; the command runs unmeasured"
                                                                 : "; the command was not run";
    complain("the sampler " + how + outcome);
    // The report waits for the command's end, unless the launcher may well be the kernel's next victim.
    if (last_report_.has_run_out()) last_report_.give_out();
  }
  if (started_) return;
  if (crashed && arguments.word_count > 0) {
    set_aside(arguments.reports);
    start(arguments.word_count);
  } else {
    command_.gate().close();
  }
}

bool Supervisor::sampler_running() const {
  return !sampler_stuck_ && (control_.is_open() || (sidecar_ != nullptr && !sidecar_status_));
}

Nanos Supervisor::sampler_deadline() const {
  if (!command_status_ || signals_.interrupted_at() == 0) return kNever;
  return std::max(command_ended_at_, signals_.interrupted_at()) + kSamplerTimeout;
}

// Removes the mark socket and the cgroups. The sampler does that itself, unless it died first.
void Supervisor::remove_leftovers() const {
  if (!mark_socket_.empty()) unlink(mark_socket_.c_str());
  for (const std::string& folder : leftovers_) rmdir(folder.c_str());
}

}  // namespace jobgauge::launcher
