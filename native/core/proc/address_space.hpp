#pragma once

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace jobgauge::proc {

// Between vfork and exec, a child shows all of its parent's memory as its own, even in smaps.
inline bool share_address_space(pid_t one, pid_t other) {
  return syscall(SYS_kcmp, one, other, KCMP_VM, 0, 0) == 0;
}

}  // namespace jobgauge::proc
