// The least that sampling can cost: wake at absolute deadlines, read some files, and parse nothing.
//
//   floor MICROSECONDS [FILE...]
//
// Like every baseline it samples from when it prints "ready" until it gets SIGTERM, and then
// prints one line of JSON.
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { kMaxFiles = 16, kNsPerSecond = 1000000000 };

static volatile sig_atomic_t stopping;

static void stop(int signal) { stopping = signal; }

static int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (int64_t)time.tv_sec * kNsPerSecond + time.tv_nsec;
}

int main(int argc, char** argv) {
  int files[kMaxFiles];
  const int count = argc - 2;
  if (count < 0 || count > kMaxFiles) return 2;
  const int64_t interval = strtol(argv[1], NULL, 10) * 1000;
  if (interval <= 0) return 2;
  for (int index = 0; index < count; index++) {
    files[index] = open(argv[index + 2], O_RDONLY);
    if (files[index] < 0) {
      perror(argv[index + 2]);
      return 1;
    }
  }
  prctl(PR_SET_TIMERSLACK, 1);
  if (signal(SIGTERM, stop) == SIG_ERR || puts("ready") < 0 || fflush(stdout) != 0) return 1;

  static char buffer[8192];
  long ticks = 0;
  const int64_t began = now_ns();
  for (int64_t next = began + interval; !stopping; ticks++) {
    const struct timespec deadline = {next / kNsPerSecond, next % kNsPerSecond};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
    for (int index = 0; index < count; index++) {
      if (pread(files[index], buffer, sizeof buffer, 0) < 0) return 1;
    }
    next += ((now_ns() - next) / interval + 1) * interval;
  }
  printf("{\"ticks\":%ld,\"wallSeconds\":%f}\n", ticks, (double)(now_ns() - began) / kNsPerSecond);
  return 0;
}
