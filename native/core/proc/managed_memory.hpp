#pragma once

#include <sys/types.h>

#include "core/proc/memory.hpp"

namespace jobgauge::proc {

// One process's managed memory, as from cudaMallocManaged, which NVIDIA's driver moves between the host and
// a GPU.
//
// On the host the kernel shows it as a mapped file, though it cannot be dropped, and bills it as the kernel's
// own memory. A page that moves to the GPU is unmapped, but stays billed until it is freed.
class ManagedMemory {
 public:
  static bool host_has_driver();
  // All that a process has allocated, wherever that is now.
  static Bytes size_in(int proc_root, pid_t pid);

  // Call this at each look at the process.
  void look(int proc_root, pid_t pid, const Status& status);
  // Call this as often as the process's `Status::mapped_files` is known between looks.
  void note_mapped(Bytes mapped_files);

  [[nodiscard]] Bytes size() const { return size_; }
  // What is mapped, and what was and has moved. A page that has moved more than once counts each time, up to
  // `size`.
  [[nodiscard]] Bytes on_host() const { return on_host_; }
  // What was truly files, of the process's mapped files at the latest look.
  [[nodiscard]] Bytes files() const { return files_; }
  // Whether the process uses CUDA, and another look would find a change.
  [[nodiscard]] bool has_moved() const;

 private:
  void examine(int proc_root, pid_t pid, const Status& status);

  bool uses_cuda_ = false;
  Bytes size_ = 0;
  Bytes on_host_ = 0;
  Bytes files_ = 0;
  Bytes latest_mapped_ = 0;
  Bytes unmapped_ = 0;
  // What the latest examination found.
  Bytes address_space_ = 0;
  Bytes mapped_ = 0;
  Bytes unconfirmed_files_ = 0;
};

}  // namespace jobgauge::proc
