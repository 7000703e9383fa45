#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "core/os/clock.hpp"
#include "core/proc/open_files.hpp"

namespace jobgauge::proc {

// What a `FileLookout` seeks in each process. The virtual functions are for its background thread.
class FileSearch {
 public:
  // The size of each file or piece that a look has found.
  using InUse = std::map<PieceId, Bytes>;
  using Visit = std::function<void(const FileInUse&)>;

  struct Look {
    int proc_root;
    const std::vector<pid_t>& pids;
    const InUse& before;
    const InUse& found;
    bool has_news;
  };

  static constexpr size_t kMostInUse = 65536;

  virtual ~FileSearch() = default;

  // This comes before the first look after a pause of any length.
  virtual void resume(int /*proc_root*/, const std::vector<pid_t>& /*pids*/) {}
  virtual void for_each(int proc_root, pid_t pid, const Visit& visit) const = 0;
  virtual void note(const Look& look) = 0;
  // Whether it is worth looking often.
  [[nodiscard]] virtual bool is_promising() const = 0;
};

// Seeks files that are open for reading, and counts what is read from the cache while they come and go.
class OpenFileSearch final : public FileSearch {
 public:
  void resume(int proc_root, const std::vector<pid_t>& pids) override;
  void for_each(int proc_root, pid_t pid, const Visit& visit) const override;
  void note(const Look& look) override;
  [[nodiscard]] bool is_promising() const override { return true; }

  // Any thread may call this.
  [[nodiscard]] Bytes read() const { return read_; }

 private:
  std::atomic<Bytes> read_ = 0;
  Nanos counted_at_ = 0;
  Bytes count_ = 0;
  int looks_since_count_ = 0;
  double bytes_per_nanosecond_ = 0;
};

// Seeks the pieces of files that are mapped.
class MappedPieceSearch final : public FileSearch {
 public:
  void for_each(int proc_root, pid_t pid, const Visit& visit) const override;
  void note(const Look& look) override;
  // Most jobs unmap no data at all.
  [[nodiscard]] bool is_promising() const override { return gone_ == kMuchGone; }

  // The most that one look has found mapped, of the files that come and go. Any thread may call this.
  [[nodiscard]] Bytes most_at_once() const { return most_at_once_; }

 private:
  static constexpr Bytes kMuchGone = kMiB;

  std::atomic<Bytes> most_at_once_ = 0;
  // The files of which something has gone between two looks, and how much that was, up to a bound.
  std::set<FileId> have_gone_;
  Bytes gone_ = 0;
};

}  // namespace jobgauge::proc
