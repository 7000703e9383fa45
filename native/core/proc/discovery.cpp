#include "core/proc/discovery.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "core/os/folder.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {
namespace {

// With more new pids than this in one tick, searching the tree is cheaper than looking at each.
constexpr pid_t kMostNewPids = 32;
constexpr size_t kMostUnseen = 256;
// A pid that cannot be seen is offered on ticks 1, 2, 4 and so on, up to this one.
constexpr unsigned kLastOfferTick = 128;

// The file can be of any length, so it is read as a stream of digits.
void for_each_listed_pid(const Descriptor& file, const PidVisitor& visit) {
  std::array<char, 4096> buffer;
  pid_t pid = 0;
  ssize_t size = 0;
  while ((size = ::read(file.get(), buffer.data(), buffer.size())) > 0) {
    for (const char character : std::string_view(buffer.data(), static_cast<size_t>(size))) {
      if (character >= '0' && character <= '9') {
        pid = pid * 10 + (character - '0');
      } else if (pid != 0) {
        visit(std::exchange(pid, 0));
      }
    }
  }
}

}  // namespace

std::optional<pid_t> parse_newest_pid(std::string_view loadavg) {
  const size_t space = loadavg.rfind(' ');
  if (space == std::string_view::npos) return std::nullopt;
  const auto pid = parse_number(loadavg.substr(space));
  if (!pid) return std::nullopt;
  return static_cast<pid_t>(*pid);
}

bool lists_children(int proc_root) { return faccessat(proc_root, "thread-self/children", F_OK, 0) == 0; }

void for_each_child(int proc_root, pid_t parent, const PidVisitor& visit) {
  for_each_subfolder(proc_root, Path(parent, "task").c_str(), [&](const char* thread) {
    std::array<char, 40> leaf{};
    (void)std::snprintf(leaf.data(), leaf.size(), "task/%.16s/children", thread);
    const Descriptor file(openat(proc_root, Path(parent, leaf.data()).c_str(), O_RDONLY | O_CLOEXEC));
    if (file) for_each_listed_pid(file, visit);
  });
}

void for_each_process(int proc_root, const PidVisitor& visit) {
  for_each_subfolder(proc_root, ".", [&](const char* name) {
    if (const auto pid = parse_number(name)) visit(static_cast<pid_t>(*pid));
  });
}

NewPids::NewPids(int proc_root) : loadavg_(proc_root, "loadavg") { unseen_.reserve(kMostUnseen); }

bool NewPids::offer(const std::function<bool(pid_t)>& look) {
  const pid_t previous = newest_;
  newest_ = loadavg_.read(parse_newest_pid).value_or(previous);
  has_moved_ |= previous != 0 && newest_ != previous;
  const bool few = newest_ >= previous && newest_ - previous <= kMostNewPids &&
                   unseen_.size() + kMostNewPids <= kMostUnseen;
  if (few) {
    for (pid_t pid = previous + 1; pid <= newest_; ++pid) unseen_.push_back({pid, 0});
  }

  const auto is_done_with = [&](Unseen& unseen) {
    ++unseen.ticks;
    const bool due = (unseen.ticks & (unseen.ticks - 1)) == 0;
    return due && (look(unseen.pid) || unseen.ticks >= kLastOfferTick);
  };
  size_t kept = 0;
  for (Unseen& unseen : unseen_) {
    if (!is_done_with(unseen)) unseen_[kept++] = unseen;
  }
  unseen_.resize(kept);
  return few || newest_ == previous;
}

}  // namespace jobgauge::proc
