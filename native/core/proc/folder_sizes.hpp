#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/os/folder.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {

// Counts the entries of the folders in which files have been seen. It is for a background thread.
class FolderSizes {
 public:
  struct Folder {
    // This is a hash of its path.
    size_t number = 0;
    std::optional<std::int64_t> entries;
  };

  // `file` is a path as the process sees it. A folder that `may_grow` is counted again, ever more rarely.
  Folder around(int proc_root, pid_t pid, std::string_view file, bool may_grow) {
    const std::string_view path = file.substr(0, file.rfind('/') + 1);
    const size_t number = std::hash<std::string_view>()(path);
    if (known_.size() >= kMostFolders && known_.count(number) == 0) return {number, std::nullopt};
    auto& [entries, times] = known_[number];
    if (times > 0 && !may_grow) return {number, entries};
    ++times;
    if ((times & (times - 1)) == 0) entries = count(proc_root, Path(pid, "root").c_str() + std::string(path));
    return {number, entries};
  }

 private:
  static constexpr size_t kMostFolders = 4096;
  static constexpr std::int64_t kMostEntries = 2'000'000;

  struct Known {
    std::optional<std::int64_t> entries;
    std::uint64_t times = 0;
  };

  std::optional<std::int64_t> count(int proc_root, const std::string& path) {
    if (in_all_ >= kMostEntries) return std::nullopt;
    std::int64_t entries = 0;
    for_each_entry(proc_root, path.c_str(), std::nullopt,
                   [&](int /*folder*/, const char* /*name*/) { ++entries; });
    in_all_ += entries;
    return entries > 0 ? std::optional(entries) : std::nullopt;
  }

  std::unordered_map<size_t, Known> known_;
  std::int64_t in_all_ = 0;
};

}  // namespace jobgauge::proc
