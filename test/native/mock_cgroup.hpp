#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "core/units.hpp"
#include "scratch_folder.hpp"

namespace jobgauge {

// Ordinary files that look like one cgroup of v2. mock_hierarchy.hpp has whole trees, of either version.
class MockCgroup {
 public:
  explicit MockCgroup(const std::string& name) : folder_("cgroup-" + name) { hold(0); }

  void hold(Bytes heap, Bytes cache = 0) const {
    std::ofstream(folder_ / "memory.current") << heap + cache;
    std::ofstream(folder_ / "memory.stat") << "anon " << heap << "\nfile " << cache << '\n';
  }
  void set_limit(Bytes bytes) const { std::ofstream(folder_ / "memory.max") << bytes; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }

 private:
  ScratchFolder folder_;
};

}  // namespace jobgauge
