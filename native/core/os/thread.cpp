#include "core/os/thread.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <utility>

#include "core/units.hpp"

namespace jobgauge {
namespace {

// The kernel's struct sched_attr, which glibc declares only from 2.41.
struct SchedulerAttributes {
  std::uint32_t size;
  std::uint32_t policy;
  std::uint64_t flags;
  std::int32_t nice;
  std::uint32_t priority;
  std::uint64_t runtime;
  std::uint64_t deadline;
  std::uint64_t period;
};

class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// Returns false where this code is part of a program, which cannot be unloaded anyway.
bool keep_library_loaded() {
  Dl_info library{};
  return dladdr(reinterpret_cast<void*>(&keep_library_loaded), &library) != 0 &&
         dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
}

}  // namespace

std::thread start_thread(const char* name, std::function<void()> body) {
  // A new thread inherits the signal mask of the one that starts it.
  const SignalsBlocked blocked;
  return std::thread([name, body = std::move(body)] {
    prctl(PR_SET_NAME, name);
    body();
  });
}

void start_detached_thread(const char* name, std::function<void()> body) {
  [[maybe_unused]] static const bool is_kept = keep_library_loaded();
  start_thread(name, std::move(body)).detach();
}

void request_prompt_wakeups() {
  prctl(PR_SET_TIMERSLACK, 1);

  // From Linux 6.12 a thread that asks for a short slice preempts a busy one when it wakes, in place of
  // waiting for that one's slice to end. Older kernels ignore the request.
  SchedulerAttributes attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.runtime = 200 * kMicrosecond;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace jobgauge
