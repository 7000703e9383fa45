// The least that sampling can cost: wake at absolute deadlines, read some files, and parse nothing.
//
//   floor FILE...
//
// Like every baseline it samples at 1 kHz from when it prints "ready" until it gets SIGTERM, and then
// prints one line of JSON.
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { kMaxFiles = 16, kIntervalNs = 1000000, kNsPerSecond = 1000000000 };

static volatile sig_atomic_t stopping;

static void stop(int signal) { stopping = signal; }

static int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (int64_t)time.tv_sec * kNsPerSecond + time.tv_nsec;
}

int main(int argc, char** argv) {
  int files[kMaxFiles];
  const int count = argc - 1;
  if (count > kMaxFiles) return 2;
  for (int index = 0; index < count; index++) {
    files[index] = open(argv[index + 1], O_RDONLY);
    if (files[index] < 0) {
      perror(argv[index + 1]);
      return 1;
    }
  }
  prctl(PR_SET_TIMERSLACK, 1);
  if (signal(SIGTERM, stop) == SIG_ERR || puts("ready") < 0 || fflush(stdout) != 0) return 1;

  static char buffer[8192];
  long ticks = 0;
  const int64_t began = now_ns();
  for (int64_t next = began + kIntervalNs; !stopping; ticks++) {
    const struct timespec deadline = {next / kNsPerSecond, next % kNsPerSecond};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
    for (int index = 0; index < count; index++) {
      if (pread(files[index], buffer, sizeof buffer, 0) < 0) return 1;
    }
    next += ((now_ns() - next) / kIntervalNs + 1) * kIntervalNs;
  }
  printf("{\"ticks\":%ld,\"wallSeconds\":%f}\n", ticks, (double)(now_ns() - began) / kNsPerSecond);
  return 0;
}
