// A process that uses known amounts of memory and CPU. Each argument is one step:
//
//   take:MIB  share:MIB   touch that much new private, or shared, memory
//   huge:MIB              the same in private huge pages, where the kernel allows them
//   creep:MIB             take that much, a mebibyte every 8 ms
//   tables:MIB            make the kernel allocate that much for page tables
//   read  rewrite  free   go over all that has been taken, or give it back
//   lazy  drop            give back all that has been taken with MADV_FREE, or with MADV_DONTNEED
//   spin:MS  rest:MS      use that much CPU time, or none for that long
//   write:MIB:PATH        write a file
//   cache:MIB:PATH        the same, and go on only once all of it has been in the file cache at one time
//   map:PATH  lock:PATH   map a whole file, or map it and lock it in memory
//   load:PATH             map a whole file as code, as a library is
//   probe:N               read N bytes at random from all that has been taken or mapped
//   pread:N:PATH          read a file N times over, in pieces from random places
//   scatter:MIB:PATH      write 100 bytes at a time to random places of a new file, ten times for each page
//   turns:N:FOLDER        read a folder's files in turn N times, as a training run does, with a pause in each
//   batches:N:PATH        map a file afresh N times, read 40 bytes of it at random each time, and pause
//   threads:N             start N threads that do nothing
//   bursts:MIB            two threads that never sleep take that much in turn, and mark each step
//   together:N            N times, work on two CPUs at once for 5 ms and then rest for 8 ms
//   spawn:N               run /bin/true N times, by posix_spawn
//   vfork:MS              have a child share the address space for that long
//   unwaited:N            fork N children in turn that each use 5 ms of CPU time, with SIGCHLD ignored
//   hide                  become a process whose memory only root may look into
//   leave                 end the first thread, and do the other steps on a new one
//   say:WORD  wait        print a line; wait for a byte of input, or its end
//   mark:NAME             send a mark to $JOBGAUGE_SOCKET
//   forks:N ... join      N children do the steps in between and then rest. The parent goes on when all have
//   daemon ... join       the same, with one child that is orphaned at once
//   reap                  let the resting children exit, and wait until they have
//   signals               from now on, print the number of each signal received, until SIGWINCH
//   exit                  leave at once
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "core/marks/client.hpp"
#include "core/marks/mark.hpp"
#include "core/os/folder.hpp"
#include "core/text.hpp"

namespace jobgauge {
namespace {

constexpr size_t kPage = 4096;

struct Region {
  volatile char* start;
  size_t size;
};

// The read end, and the write end.
using Pipe = std::array<int, 2>;

struct State {
  std::vector<Region> regions;
  bool is_child = false;
  Pipe arrived{};
  Pipe released{};
  Pipe alive{};
};

void require(bool succeeded, const char* what) {
  if (succeeded) return;
  std::perror(what);
  _exit(99);
}

void say(const std::string& line) {
  require(write(STDOUT_FILENO, (line + '\n').data(), line.size() + 1) > 0, "write");
}

void read_one_byte(int fd) {
  char byte = 0;
  require(read(fd, &byte, 1) >= 0, "read");
}

void touch(const Region& region, bool writing) {
  for (size_t offset = 0; offset < region.size; offset += kPage) {
    const char byte = writing ? char{1} : region.start[offset];
    if (writing) region.start[offset] = byte;
  }
}

Region take(Bytes size, int visibility, int pages = MADV_NOHUGEPAGE) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, visibility | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, "mmap");
  madvise(start, size, pages);
  const Region region{static_cast<char*>(start), static_cast<size_t>(size)};
  touch(region, true);
  return region;
}

void creep(State& state, std::int64_t mebibytes) {
  for (; mebibytes > 0; --mebibytes) {
    state.regions.push_back(take(kMiB, MAP_PRIVATE));
    std::this_thread::sleep_for(std::chrono::milliseconds(8));
  }
}

// Reading maps the page of zeros, which costs nothing but the table that points to it.
void make_page_tables(Bytes size) {
  constexpr size_t kPerTable = kPage / sizeof(void*) * kPage;
  const size_t length = static_cast<size_t>(size) / kPage * kPerTable;
  void* start = mmap(nullptr, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED, "mmap");
  madvise(start, length, MADV_NOHUGEPAGE);
  for (size_t offset = 0; offset < length; offset += kPerTable)
    touch({static_cast<char*>(start) + offset, 1}, false);
}

void spin(Nanos time, clockid_t clock = CLOCK_PROCESS_CPUTIME_ID) {
  const Nanos end = read_clock(clock) + time;
  while (read_clock(clock) < end) {
    for (volatile int turn = 0; turn < 20000;) turn = turn + 1;
  }
}

void work_together(std::int64_t rounds) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  const auto began = std::chrono::steady_clock::now();
  std::vector<std::thread> threads;
  for (int cpu = 0; cpu < CPU_SETSIZE && threads.size() < 2; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    threads.emplace_back([=] {
      cpu_set_t own{};
      CPU_SET(cpu, &own);
      sched_setaffinity(0, sizeof own, &own);
      for (std::int64_t round = 0; round < rounds; ++round) {
        std::this_thread::sleep_until(began + round * std::chrono::milliseconds(13));
        spin(5 * kMillisecond, CLOCK_THREAD_CPUTIME_ID);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void write_file(const std::string& path, std::int64_t mebibytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600));
  const std::vector<char> block(kMiB / 4, 'x');
  for (std::int64_t count = 0; count < 4 * mebibytes; ++count) {
    require(write(file.get(), block.data(), block.size()) == kMiB / 4, "write");
  }
  require(fsync(file.get()) == 0, "fsync");
}

// Some hosts reclaim file cache though memory is plentiful.
void cache_file(const std::string& path, std::int64_t mebibytes) {
  write_file(path, mebibytes);
  const Descriptor file(open(path.c_str(), O_RDONLY));
  const auto size = static_cast<size_t>(mebibytes * kMiB);
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  require(start != MAP_FAILED, "mmap");
  std::vector<unsigned char> cached(size / kPage);
  const auto is_cached = [](unsigned char page) { return (page & 1U) != 0; };
  for (;;) {
    require(mincore(start, size, cached.data()) == 0, "mincore");
    if (std::all_of(cached.begin(), cached.end(), is_cached)) break;
    touch({static_cast<char*>(start), size}, false);
  }
  munmap(start, size);
}

Region map_file(const std::string& path, bool locks, int access = PROT_READ) {
  const Descriptor file(open(path.c_str(), O_RDONLY));
  const auto size = static_cast<size_t>(lseek(file.get(), 0, SEEK_END));
  void* start = mmap(nullptr, size, access, MAP_SHARED, file.get(), 0);
  require(start != MAP_FAILED, "mmap");
  require(!locks || mlock(start, size) == 0, "mlock");
  return {static_cast<char*>(start), size};
}

size_t next_random(size_t below) {
  static std::uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (state >> 20U) % below;
}

void probe(const State& state, std::int64_t count) {
  for (const Region& region : state.regions) {
    for (std::int64_t turn = 0; turn < count; ++turn)
      touch({region.start + next_random(region.size), 1}, false);
  }
}

void read_at_random(const std::string& path, std::int64_t passes) {
  const Descriptor file(open(path.c_str(), O_RDONLY));
  std::vector<char> piece(64 * kKiB);
  const size_t pieces = static_cast<size_t>(lseek(file.get(), 0, SEEK_END)) / piece.size();
  for (size_t turn = 0; turn < pieces * passes; ++turn) {
    const auto offset = static_cast<off_t>(next_random(pieces) * piece.size());
    require(pread(file.get(), piece.data(), piece.size(), offset) > 0, "pread");
  }
}

void write_at_random(const std::string& path, std::int64_t mebibytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644));
  const auto size = static_cast<size_t>(mebibytes * kMiB);
  require(ftruncate(file.get(), static_cast<off_t>(size)) == 0, "ftruncate");
  const std::array<char, 100> piece{};
  for (size_t turn = 0; turn < 10 * size / kPage; ++turn) {
    const auto offset = static_cast<off_t>(next_random(size - piece.size()));
    require(pwrite(file.get(), piece.data(), piece.size(), offset) > 0, "pwrite");
    if (turn % 200 == 0) usleep(1000);
  }
}

// The pauses let a busy host find the files open too.
void read_in_turn(const std::string& folder, std::int64_t passes) {
  std::vector<char> piece(kMiB);
  for (; passes > 0; --passes) {
    for_each_entry(AT_FDCWD, folder.c_str(), DT_REG, [&](int parent, const char* name) {
      const Descriptor file(openat(parent, name, O_RDONLY));
      while (read(file.get(), piece.data(), piece.size()) > 0) usleep(1000);
    });
  }
}

void read_batches(const std::string& path, std::int64_t count) {
  for (; count > 0; --count) {
    const Region file = map_file(path, false);
    for (int turn = 0; turn < 40; ++turn) touch({file.start + next_random(file.size), 1}, false);
    usleep(1000);
    munmap(const_cast<char*>(file.start), file.size);
  }
}

void start_threads(std::int64_t count) {
  for (std::int64_t thread = 0; thread < count; ++thread) std::thread(pause).detach();
}

void spawn_many(std::int64_t count) {
  std::string program = "/bin/true";
  const std::array<char*, 2> words{program.data(), nullptr};
  for (pid_t child = 0; count > 0; --count) {
    require(posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) == 0, "posix_spawn");
    wait(nullptr);
  }
}

void vfork_slowly(std::int64_t milliseconds) {
  std::vector<char> stack(16 * kPage);
  auto microseconds = static_cast<useconds_t>(1000 * milliseconds);
  const auto rest = [](void* time) { return usleep(*static_cast<useconds_t*>(time)); };
  require(clone(rest, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &microseconds) > 0,
          "clone");
  wait(nullptr);
}

void fork_unwaited(std::int64_t count) {
  require(std::signal(SIGCHLD, SIG_IGN) != SIG_ERR, "signal");
  for (; count > 0; --count) {
    if (fork() == 0) {
      spin(5 * kMillisecond);
      _exit(0);
    }
    wait(nullptr);
  }
}

void mark(const std::string& name) {
  const char* path = std::getenv(kSocketVariable);
  ReplyBuffer reply;
  require(path != nullptr && ask_mark_server(path, "mark " + name + '\n', reply) == "ok", "mark");
}

void burst_in_turn(Bytes size) {
  constexpr int kSteps = 12;
  std::atomic<int> allowed = 0;
  std::atomic<int> done = 0;
  const auto work = [&](int first) {
    Region region{};
    for (int step = first; step < kSteps; step += step % 2 == 0 ? 1 : 3) {
      while (allowed <= step) sched_yield();
      if (step % 2 == 0) region = take(size, MAP_PRIVATE);
      if (step % 2 == 1) munmap(const_cast<char*>(region.start), region.size);
      ++done;
    }
    while (allowed <= kSteps) sched_yield();
  };
  std::array threads{std::thread(work, 0), std::thread(work, 2)};
  while (++allowed <= kSteps) {
    while (done < allowed) usleep(1000);
    mark("step");
  }
  for (std::thread& thread : threads) thread.join();
}

void start_children(State& state, std::int64_t count, bool orphaned) {
  for (Pipe* ends : {&state.arrived, &state.released, &state.alive}) require(pipe(ends->data()) == 0, "pipe");
  for (std::int64_t child = 0; child < count && !state.is_child; ++child) state.is_child = fork() == 0;
  if (state.is_child && orphaned && fork() != 0) _exit(0);
}

// Each of the pipes is used only for its end, which comes when all who could write to it have closed it.
void join(State& state) {
  close(state.arrived[1]);
  if (state.is_child) {
    close(state.released[1]);
    read_one_byte(state.released[0]);
    _exit(0);
  }
  read_one_byte(state.arrived[0]);
}

void reap(State& state) {
  close(state.released[1]);
  close(state.alive[1]);
  read_one_byte(state.alive[0]);
  while (wait(nullptr) > 0) {
  }
}

void print_signals() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  say("listening");
  for (int signal = 0; (signal = sigwaitinfo(&all, nullptr)) != SIGWINCH;) {
    if (signal > 0) say("signal " + std::to_string(signal));
  }
}

void do_step(State& state, std::string_view verb, std::string_view rest) {
  const std::int64_t number = parse_number(rest).value_or(0);
  if (verb == "take") return state.regions.push_back(take(number * kMiB, MAP_PRIVATE));
  if (verb == "huge") return state.regions.push_back(take(number * kMiB, MAP_PRIVATE, MADV_HUGEPAGE));
  if (verb == "creep") return creep(state, number);
  if (verb == "share") return state.regions.push_back(take(number * kMiB, MAP_SHARED));
  if (verb == "read" || verb == "rewrite") {
    for (const Region& region : state.regions) touch(region, verb == "rewrite");
    return;
  }
  if (verb == "free") {
    for (const Region& region : state.regions) munmap(const_cast<char*>(region.start), region.size);
    return state.regions.clear();
  }
  if (verb == "lazy" || verb == "drop") {
    const int advice = verb == "lazy" ? MADV_FREE : MADV_DONTNEED;
    for (const Region& region : state.regions)
      require(madvise(const_cast<char*>(region.start), region.size, advice) == 0, "madvise");
    return;
  }
  if (verb == "spawn") return spawn_many(number);
  if (verb == "vfork") return vfork_slowly(number);
  if (verb == "unwaited") return fork_unwaited(number);
  if (verb == "hide") return require(prctl(PR_SET_DUMPABLE, 0) == 0, "prctl");
  if (verb == "tables") return make_page_tables(number * kMiB);
  if (verb == "spin") return spin(number * kMillisecond);
  if (verb == "rest") return std::this_thread::sleep_for(std::chrono::milliseconds(number));
  if (verb == "write") return write_file(std::string(rest.substr(rest.find(':') + 1)), number);
  if (verb == "cache") return cache_file(std::string(rest.substr(rest.find(':') + 1)), number);
  if (verb == "map" || verb == "lock")
    return state.regions.push_back(map_file(std::string(rest), verb == "lock"));
  if (verb == "load")
    return state.regions.push_back(map_file(std::string(rest), false, PROT_READ | PROT_EXEC));
  if (verb == "probe") return probe(state, number);
  if (verb == "pread") return read_at_random(std::string(rest.substr(rest.find(':') + 1)), number);
  if (verb == "scatter") return write_at_random(std::string(rest.substr(rest.find(':') + 1)), number);
  if (verb == "turns") return read_in_turn(std::string(rest.substr(rest.find(':') + 1)), number);
  if (verb == "batches") return read_batches(std::string(rest.substr(rest.find(':') + 1)), number);
  if (verb == "together") return work_together(number);
  if (verb == "threads") return start_threads(number);
  if (verb == "bursts") return burst_in_turn(number * kMiB);
  if (verb == "say") return say(std::string(rest));
  if (verb == "wait") return read_one_byte(STDIN_FILENO);
  if (verb == "mark") return mark(std::string(rest));
  if (verb == "forks" || verb == "daemon")
    return start_children(state, verb == "daemon" ? 1 : number, verb == "daemon");
  if (verb == "join") return join(state);
  if (verb == "reap") return reap(state);
  if (verb == "signals") return print_signals();
  require(verb == "exit", "unknown step");
  _exit(0);
}

void do_steps(char** steps) {
  State state;
  bool for_children = false;
  for (; *steps != nullptr; ++steps) {
    std::string_view rest = *steps;
    const std::string_view verb = take_until(rest, ':');
    if (verb == "leave") {
      std::thread(do_steps, steps + 1).detach();
      syscall(SYS_exit, 0);
    }
    if (verb == "join") for_children = false;
    if (!for_children || state.is_child) do_step(state, verb, rest);
    if (verb == "forks" || verb == "daemon") for_children = true;
  }
  _exit(0);
}

}  // namespace
}  // namespace jobgauge

int main(int /*count*/, char** arguments) {
  jobgauge::do_steps(arguments + 1);
  return 0;
}
