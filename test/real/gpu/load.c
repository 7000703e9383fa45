// A CUDA job of known size and duty. It needs the driver's libcuda.so.1, and no toolkit.
//
//   load mark:train take:2048 work:50:6 free rest:3
//
// That marks a phase, takes 2048 MiB, keeps the GPU busy half the time for 6 s, frees it all and rests for 3
// s.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// The kernel spins for as many nanoseconds as it is given.
static const char kSpin[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry spin(.param .u64 time) {\n"
    "  .reg .u64 now, end; .reg .pred early;\n"
    "  ld.param.u64 end, [time]; mov.u64 now, %globaltimer; add.u64 end, end, now;\n"
    "again:\n"
    "  mov.u64 now, %globaltimer; setp.lt.u64 early, now, end; @early bra again;\n"
    "  ret;\n}\n";

static void* cuda;
static void* spin;

static void check(const char* name, int status) {
  if (status == 0) return;
  fprintf(stderr, "%s failed with %d\n", name, status);
  exit(1);
}
#define CALL(name, ...) check(name, cuda ? ((int (*)())dlsym(cuda, name))(__VA_ARGS__) : -1)

static void start(void) {
  void *context, *module;
  if (spin) return;
  cuda = dlopen("libcuda.so.1", RTLD_NOW);
  CALL("cuInit", 0);
  CALL("cuDevicePrimaryCtxRetain", &context, 0);
  CALL("cuCtxSetCurrent", context);
  CALL("cuModuleLoadData", &module, kSpin);
  CALL("cuModuleGetFunction", &spin, module, "spin");
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void work(int percent, int seconds) {
  const int64_t period = 20000000;
  int64_t busy = period * percent / 100;
  void* arguments[] = {&busy};
  for (int64_t due = now(), end = due + seconds * (int64_t)1000000000; due < end;) {
    CALL("cuLaunchKernel", spin, 128, 1, 1, 256, 1, 1, 0, NULL, arguments, NULL);
    CALL("cuStreamSynchronize", NULL);
    for (due += period; now() < due;) usleep(50);
  }
}

int main(int count, char** words) {
  uint64_t blocks[64];
  int held = 0, first = 0, second = 0;
  for (char** word = words + 1; word < words + count; ++word) {
    char command[256];
    if (!strncmp(*word, "mark:", 5)) {
      snprintf(command, sizeof command, "jobgauge-mark %s", *word + 5);
      check("jobgauge-mark", system(command));
    } else if (sscanf(*word, "take:%d", &first) == 1) {
      start();
      CALL("cuMemAlloc_v2", &blocks[held++], (size_t)first << 20);
    } else if (sscanf(*word, "work:%d:%d", &first, &second) == 2) {
      start();
      work(first, second);
    } else if (sscanf(*word, "rest:%d", &first) == 1) {
      sleep(first);
    } else {
      check(*word, strcmp(*word, "free"));
      while (held > 0) CALL("cuMemFree_v2", blocks[--held]);
    }
  }
  return 0;
}
