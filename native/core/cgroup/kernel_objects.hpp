// /proc/sys/fs/dentry-state, whose second number counts the unused ones     /proc/vmstat
//
//   27275  23782  45  0  2533  0                                              nr_slab_reclaimable 16889
#pragma once

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "core/os/counter_file.hpp"
#include "core/os/pages.hpp"
#include "core/units.hpp"

namespace jobgauge::cgroup {

// Finds the kernel's memory that a v1 cgroup needs and that no process shows: the buffers of pipes and Unix
// sockets, the records of mappings, and the inodes of tmpfs. One counter has them with dentries and all else
// that the kernel can drop. So its growth is needed only as far as the host's counts of what can be dropped
// have stood still. On a busy host that is too little.
class KernelObjects {
 public:
  struct Host {
    std::int64_t unused_dentries = 0;
    Bytes reclaimable = 0;
    // These two move while the kernel is dropping things, which hides what is added.
    std::int64_t slabs_scanned = 0;
    std::int64_t shadow_nodes = 0;
  };

  static std::optional<Host> read_host(int proc_root) {
    const auto unused = CounterFile(proc_root, "sys/fs/dentry-state").read([](std::string_view text) {
      take_until(text, '\t');
      return parse_number(text);
    });
    if (!unused) return std::nullopt;
    return CounterFile(proc_root, "vmstat").read([&](std::string_view text) {
      const auto count = [&](std::string_view key) { return find_field(text, key).value_or(0); };
      return std::optional(Host{*unused, count("nr_slab_reclaimable") * page_size(), count("slabs_scanned"),
                                count("workingset_nodes")});
    });
  }

  // Each page of the cache can have buffer heads, and a part of an index.
  static Bytes droppable_with(Bytes cache) { return cache / 16; }

  // `unknown` is the cgroup's kernel memory without what its processes show, and `cache` is its file cache.
  [[nodiscard]] bool is_due(Nanos now, Bytes unknown) const {
    return !host_ || now - read_at_ >= kSecond || std::abs(unknown - settled_) >= kStep;
  }

  void update(Nanos now, Bytes unknown, Bytes cache, const Host& host) {
    read_at_ = now;
    const auto before = std::exchange(host_, host);
    const Bytes growth = unknown - settled_;
    explained_ += droppable_with(std::abs(cache - std::exchange(cache_, cache)));
    explained_ += before ? droppable_between(*before, host).value_or(std::abs(growth)) : unknown;
    if (growth > explained_ && growth < kStep) return;
    bytes_ = std::max<Bytes>(bytes_ + (growth < 0 ? growth : std::max<Bytes>(growth - explained_, 0)), 0);
    settled_ = unknown;
    explained_ = 0;
  }

  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  // The counter moves in steps, so less growth than this waits for its explanation.
  static constexpr Bytes kStep = 2 * kMiB;
  static constexpr Bytes kDentryWithInode = 2560;

  // A fall counts too, since another job's can hide a rise.
  static std::optional<Bytes> droppable_between(const Host& before, const Host& after) {
    if (after.slabs_scanned != before.slabs_scanned || after.shadow_nodes > before.shadow_nodes)
      return std::nullopt;
    return std::max(std::abs(after.unused_dentries - before.unused_dentries) * kDentryWithInode,
                    std::abs(after.reclaimable - before.reclaimable));
  }

  std::optional<Host> host_;
  Nanos read_at_ = 0;
  Bytes cache_ = 0;
  // The unknown memory that has been judged, and how much of what has come since may be droppable.
  Bytes settled_ = 0;
  Bytes explained_ = 0;
  Bytes bytes_ = 0;
};

}  // namespace jobgauge::cgroup
