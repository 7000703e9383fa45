// Prints the CPU time of each process in nanoseconds, one to a line. Unlike the counters of /proc/PID/task it
// has the threads that have ended, and unlike /proc/PID/stat it is not in steps of 10 ms.
//
//   cpu-clock PID...
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int count, char** words) {
  for (int index = 1; index < count; ++index) {
    clockid_t clock = 0;
    struct timespec time = {0, 0};
    // A process that has gone meanwhile counts for nothing.
    if (clock_getcpuclockid((pid_t)strtol(words[index], NULL, 10), &clock) == 0) clock_gettime(clock, &time);
    printf("%lld\n", (time.tv_sec * 1000000000LL) + time.tv_nsec);
  }
  return 0;
}
