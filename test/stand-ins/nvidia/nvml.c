// A libnvidia-ml.so.1 whose node is the file $STAND_IN_GPUS, which it reads at every call.
//
//   gpu UUID MIB BUSY WATTS [lost|denied|no-power]
//   mig UUID MIB                   an instance of the GPU above
//   process PID MIB BUSY [Compute|Graphics|MPSCompute]
//                                  on the GPU or instance above; -1 MiB is not available
//   unlisted MIB                   memory in use there that is no process's
//   lag MS | hang | crash | no-driver | ballast MIB | burn MS
//
// It adds its pid to $STAND_IN_GPUS.rounds whenever it lists what computes on the first GPU, and to .hung
// when it hangs. With -DOLD_DRIVER it has only the oldest functions.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kOk, kUninitialised, kUnsupported = 3, kDenied, kNotFound = 6, kTooSmall, kNoDriver = 9, kLost = 15 };
enum { kMostUnits = 16, kMostProcesses = 512, kReservedMebibytes = 480 };

static struct Unit {
  char uuid[96], trait[16];
  long mebibytes, busy, watts, parent, used;
} units[kMostUnits];
static struct Process {
  char kind[16];
  long pid, mebibytes, busy, unit;
} processes[kMostProcesses];
static long unit_count, process_count;
static int is_started;
static char* ballast;

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void note_pid(const char* extension) {
  char path[4096];
  snprintf(path, sizeof path, "%s.%s", getenv("STAND_IN_GPUS"), extension);
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
  dprintf(file, "%d\n", getpid());
  close(file);
}

static int load(void) {
  FILE* file = fopen(getenv("STAND_IN_GPUS"), "r");
  if (!file) return kNoDriver;
  int status = kOk;
  long card = -1, amount = 0;
  unit_count = process_count = 0;
  for (char line[256]; fgets(line, sizeof line, file);) {
    struct Unit u = {.parent = -1};
    struct Process p = {.kind = "Compute", .unit = unit_count - 1};
    if (sscanf(line, "gpu %95s %ld %ld %ld %15s", u.uuid, &u.mebibytes, &u.busy, &u.watts, u.trait) >= 4)
      units[card = unit_count++] = u;
    if (sscanf(line, "mig %95s %ld", u.uuid, &u.mebibytes) == 2) u.parent = card, units[unit_count++] = u;
    if (sscanf(line, "process %ld %ld %ld %15s", &p.pid, &p.mebibytes, &p.busy, p.kind) >= 3)
      processes[process_count++] = p, units[p.unit].used += p.mebibytes < 0 ? 0 : p.mebibytes;
    if (sscanf(line, "unlisted %ld", &amount) == 1) units[p.unit].used += amount;
    if (sscanf(line, "lag %ld", &amount) == 1) usleep(amount * 1000);
    if (sscanf(line, "ballast %ld", &amount) == 1 && !ballast)
      memset(ballast = malloc(amount << 20), 1, amount << 20);
    if (sscanf(line, "burn %ld", &amount) == 1)
      while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) * 1000 < (double)amount) continue;
    if (!strcmp(line, "crash\n")) _exit(70);
    if (!strcmp(line, "no-driver\n")) status = kNoDriver;
    for (; !strcmp(line, "hang\n"); pause()) note_pid("hung");
  }
  fclose(file);
  return status;
}

static int has(const struct Unit* unit, const char* trait) { return !strcmp(unit->trait, trait); }

static int reach(const struct Unit* unit) {
  if (!is_started) return kUninitialised;
  return load() != kOk || unit - units >= unit_count || has(unit, "lost") ? kLost : kOk;
}
#define REACH(unit) \
  if (reach(unit) != kOk) return kLost

// Finds the unit that is number `index` among those of `parent`.
static int find(long parent, unsigned index, struct Unit** found) {
  for (*found = units; *found < units + unit_count; ++*found)
    if ((*found)->parent == parent && index-- == 0) return has(*found, "denied") ? kDenied : kOk;
  return kNotFound;
}

static int list(struct Unit* unit, const char* kind, unsigned* count, char* entries, size_t size) {
  if (unit == units + (unit_count > 1 && units[1].parent == 0) && !strcmp(kind, "Compute"))
    note_pid("rounds");
  REACH(unit);
  const unsigned room = *count;
  *count = 0;
  for (const struct Process* p = processes; p < processes + process_count; ++p) {
    if (p->unit != unit - units || strcmp(p->kind, kind) != 0 || ++*count > room) continue;
    const uint64_t entry[] = {p->pid, p->mebibytes < 0 ? UINT64_MAX : (uint64_t)p->mebibytes << 20,
                              UINT64_MAX};
    memcpy(entries + (*count - 1) * size, entry, size);
  }
  return *count > room ? kTooSmall : kOk;
}
#define LIST(kind, version, size)                                                                         \
  int nvmlDeviceGet##kind##RunningProcesses##version(struct Unit* unit, unsigned* count, char* entries) { \
    return list(unit, #kind, count, entries, size);                                                       \
  }

int nvmlInit_v2(void) { return (is_started = load() == kOk) ? kOk : kNoDriver; }

const char* nvmlErrorString(int status) {
  return status == kNoDriver ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  struct Unit* unit;
  for (*count = 0; find(-1, *count, &unit) != kNotFound;) ++*count;
  return is_started ? kOk : kUninitialised;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct Unit** unit) { return find(-1, index, unit); }

int nvmlDeviceGetUUID(struct Unit* unit, char* text, unsigned size) {
  REACH(unit);
  return snprintf(text, size, "%s", unit->uuid) < (int)size ? kOk : kTooSmall;
}

int nvmlDeviceGetName(struct Unit* unit, char* text, unsigned size) {
  REACH(unit);
  return snprintf(text, size, "NVIDIA Stand-in%s", unit->parent < 0 ? "" : " MIG") < (int)size ? kOk
                                                                                               : kTooSmall;
}

int nvmlDeviceGetMinorNumber(struct Unit* unit, unsigned* minor) {
  REACH(unit);
  *minor = unit - units;
  return kOk;
}

int nvmlDeviceGetMemoryInfo(struct Unit* unit, uint64_t* memory) {
  REACH(unit);
  memory[0] = (uint64_t)unit->mebibytes << 20;
  memory[2] = (uint64_t)(unit->used + kReservedMebibytes) << 20;
  return kOk;
}

int nvmlDeviceGetUtilizationRates(struct Unit* unit, unsigned* rates) {
  REACH(unit);
  rates[0] = unit->busy;
  rates[1] = 1;
  return unit->parent < 0 ? kOk : kUnsupported;
}

int nvmlDeviceGetPowerUsage(struct Unit* unit, unsigned* milliwatts) {
  REACH(unit);
  *milliwatts = unit->watts * 1000;
  return unit->parent < 0 && !has(unit, "no-power") ? kOk : kUnsupported;
}

LIST(Compute, , 16)
LIST(Graphics, , 16)

#ifndef OLD_DRIVER
LIST(Compute, _v2, 24)
LIST(Graphics, _v2, 24)
LIST(MPSCompute, _v2, 24)

int nvmlDeviceGetMemoryInfo_v2(struct Unit* unit, uint64_t* memory) {
  REACH(unit);
  memory[1] = (uint64_t)unit->mebibytes << 20;
  memory[4] = (uint64_t)unit->used << 20;
  return kOk;
}

int nvmlDeviceGetProcessUtilization(struct Unit* unit, uint64_t (*samples)[4], unsigned* count,
                                    uint64_t since) {
  REACH(unit);
  if (unit->parent >= 0) return kUnsupported;
  const unsigned room = *count;
  const uint64_t now = (uint64_t)(seconds_on(CLOCK_REALTIME) * 1e6);
  *count = 0;
  for (const struct Process* p = processes; p < processes + process_count && since < now; ++p) {
    if (p->unit != unit - units || p->busy == 0 || ++*count > room) continue;
    const uint64_t sample[] = {p->pid, now, p->busy, 0};
    memcpy(samples[*count - 1], sample, sizeof sample);
  }
  return *count == 0 ? kNotFound : *count > room ? kTooSmall : kOk;
}

int nvmlDeviceGetMigMode(struct Unit* unit, unsigned* current, unsigned* pending) {
  struct Unit* first;
  REACH(unit);
  *current = *pending = find(unit - units, 0, &first) == kOk;
  return kOk;
}

int nvmlDeviceGetMaxMigDeviceCount(struct Unit* unit, unsigned* count) {
  *count = 7;
  return reach(unit);
}

int nvmlDeviceGetMigDeviceHandleByIndex(struct Unit* unit, unsigned index, struct Unit** instance) {
  return find(unit - units, index, instance);
}
#endif
