#include "tools/launcher/signal_relay.hpp"

#include <poll.h>

#include <algorithm>

#include "core/os/clock.hpp"
#include "tools/launcher/channel.hpp"
#include "tools/launcher/installation.hpp"

namespace jobgauge::launcher {
namespace {

// A scheduler signals a job's processes one by one, so the witness may hear later than we do. On a busy node
// that can be tens of milliseconds.
constexpr Nanos kGrace = 100 * kMillisecond;

bool asks_to_terminate(std::uint32_t signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

}  // namespace

SignalRelay::SignalRelay(pid_t command, const Inheritance& inheritance) : command_(command) {
  sigset_t all;
  sigfillset(&all);
  signals_ = Descriptor(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw_errno("cannot listen for signals");

  const std::string program = installed("libexec/signal-witness");
  SocketPair ends = socket_pair(SOCK_SEQPACKET);
  witness_ = fork();
  if (witness_ < 0) throw_errno("cannot start the signal witness");
  if (witness_ == 0) {
    inheritance.close_descriptors();
    dup2(ends.theirs.get(), STDIN_FILENO);
    close(STDERR_FILENO);
    execl(program.c_str(), "signal-witness", nullptr);
    _exit(kOwnFailure);
  }
  to_witness_ = std::move(ends.ours);
}

void SignalRelay::relay() {
  take_signals();
  if (waiting_.empty()) return;
  const Nanos asked_at = monotonic_now();
  const witness::Answer witnessed = ask_witness();
  // Whatever the witness has just reported has reached us too, perhaps since we last looked.
  take_signals();

  for (std::uint32_t index = 0; index < witnessed.count; ++index) {
    const witness::Signal& signal = witnessed.signals[index];
    const auto same = std::remove_if(waiting_.begin(), waiting_.end(), [&](const Waiting& waiting) {
      return waiting.info.ssi_signo == signal.number && waiting.info.ssi_pid == signal.sender;
    });
    if (same != waiting_.end()) deliver_to_new_group(static_cast<int>(signal.number));
    waiting_.erase(same, waiting_.end());
  }
  while (!waiting_.empty() && waiting_.front().deadline <= asked_at) {
    deliver(waiting_.front().info);
    waiting_.erase(waiting_.begin());
  }
}

void SignalRelay::take_signals() {
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof info) == sizeof info) {
    if (asks_to_terminate(info.ssi_signo)) interrupted_at_ = monotonic_now();
    const auto sender = static_cast<pid_t>(info.ssi_pid);
    const bool ours = info.ssi_signo == SIGCHLD || sender == getpid() || sender == witness_;
    if (!ours && command_ != 0) waiting_.push_back({info, monotonic_now() + kGrace});
  }
}

bool SignalRelay::tell_witness(witness::Request::Kind kind) {
  const witness::Request request{kind, command_};
  return send(to_witness_.get(), &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof request;
}

// Asks which signals have reached the witness. One that has been killed, or stays silent, is taken to have
// seen none.
witness::Answer SignalRelay::ask_witness() {
  witness::Answer answer;
  // An answer that came too late for the last question is discarded.
  while (recv(to_witness_.get(), &answer, sizeof answer, MSG_DONTWAIT) > 0) {
  }
  if (!tell_witness(witness::Request::kReport)) return {};
  pollfd answered{to_witness_.get(), POLLIN, 0};
  if (poll(&answered, 1, 200) == 0) {
    // The whole group may have been stopped, and only the launcher continued.
    kill(witness_, SIGCONT);
    poll(&answered, 1, 2000);
  }
  if (recv(to_witness_.get(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer) return {};
  return answer;
}

void SignalRelay::deliver(const signalfd_siginfo& info) const {
  // A command that signals its parent means whoever started the launcher.
  const pid_t receiver = static_cast<pid_t>(info.ssi_pid) == command_ ? getppid() : command_;
  // The parent is 0 when it is outside our pid namespace, and to `kill` that means the whole group.
  if (receiver == 0) return;
  const auto signal = static_cast<int>(info.ssi_signo);
  if (info.ssi_code == SI_QUEUE) {
    sigval value{};
    static_assert(sizeof value <= sizeof info.ssi_ptr);
    std::memcpy(&value, &info.ssi_ptr, sizeof value);
    sigqueue(receiver, signal, value);
  } else {
    kill(receiver, signal);
  }
}

// A command such as `timeout` makes a process group of its own. Without the launcher it would have been
// the leader of this one, and that would have changed nothing: so this group's signals are still its own.
void SignalRelay::deliver_to_new_group(int signal) const {
  if (getpgrp() == getpid() && getpgid(command_) == command_) kill(-command_, signal);
}

void SignalRelay::stop_with_command(int signal) {
  if (!tell_witness(witness::Request::kStopping)) return;
  raise_by_default(signal);
  tell_witness(witness::Request::kAwake);
}

void SignalRelay::command_ended() {
  command_ = 0;
  waiting_.clear();
  to_witness_.close();
}

void raise_by_default(int signal) {
  const struct sigaction by_default {};
  sigaction(signal, &by_default, nullptr);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  kill(getpid(), signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace jobgauge::launcher
