#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include <array>
#include <optional>
#include <string_view>

#include "core/os/descriptor.hpp"

namespace jobgauge {

inline Descriptor open_folder(int parent, const char* name) {
  return Descriptor(openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

// Calls `visit(folder, name)` for each entry of `parent`/`name` that is of a `type` such as DT_DIR, if one
// is given. A folder that has gone has none.
template <typename Visit>
void for_each_entry(int parent, const char* name, std::optional<unsigned char> type, Visit visit) {
  const Descriptor folder = open_folder(parent, name);
  if (!folder) return;
  alignas(dirent64) std::array<char, 8192> buffer;
  ssize_t size = 0;
  while ((size = syscall(SYS_getdents64, folder.get(), buffer.data(), buffer.size())) > 0) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      const std::string_view child = entry->d_name;
      if (entry->d_type == type.value_or(entry->d_type) && child != "." && child != "..")
        visit(folder.get(), child.data());
      offset += entry->d_reclen;
    }
  }
}

// Calls `visit(name)` for each subfolder of `parent`/`name`.
template <typename Visit>
void for_each_subfolder(int parent, const char* name, Visit visit) {
  for_each_entry(parent, name, DT_DIR, [&](int /*folder*/, const char* child) { visit(child); });
}

}  // namespace jobgauge
