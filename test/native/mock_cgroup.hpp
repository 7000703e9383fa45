#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "core/units.hpp"

namespace jobgauge {

// Ordinary files that look like one cgroup of v2. mock_hierarchy.hpp has whole trees, of either version.
class MockCgroup {
 public:
  explicit MockCgroup(const std::string& name)
      : folder_(std::filesystem::temp_directory_path() /
                ("cgroup-" + std::to_string(getpid()) + "-" + name)) {
    std::filesystem::create_directories(folder_);
    hold(0);
  }
  MockCgroup(const MockCgroup&) = delete;
  MockCgroup& operator=(const MockCgroup&) = delete;
  ~MockCgroup() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  void hold(Bytes heap, Bytes cache = 0) const {
    std::ofstream(folder_ / "memory.current") << heap + cache;
    std::ofstream(folder_ / "memory.stat") << "anon " << heap << "\nfile " << cache << '\n';
  }
  void set_limit(Bytes bytes) const { std::ofstream(folder_ / "memory.max") << bytes; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
};

}  // namespace jobgauge
