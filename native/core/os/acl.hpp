#pragma once

#include <endian.h>
#include <sys/types.h>
#include <sys/xattr.h>

#include <array>
#include <cstdint>

namespace jobgauge {

// Gives a file the POSIX ACL "owner reads and writes, `reader` reads, nobody else does anything".
// Returns false where the file system has no such ACLs. The layout is that of <linux/posix_acl_xattr.h>.
inline bool let_user_read(const char* path, uid_t reader) {
  constexpr std::uint32_t kRead = 4U << 16U;
  constexpr std::uint32_t kWrite = 2U << 16U;
  constexpr std::uint32_t kNoId = ~0U;
  enum Tag : std::uint32_t { kOwner = 1, kUser = 2, kGroup = 4, kMask = 16, kOthers = 32 };
  std::array<std::uint32_t, 11> acl{2,     kOwner | kRead | kWrite, kNoId, kUser | kRead, reader, kGroup,
                                    kNoId, kMask | kRead,           kNoId, kOthers,       kNoId};
  for (std::uint32_t& word : acl) word = htole32(word);
  return lsetxattr(path, "system.posix_acl_access", acl.data(), sizeof acl, 0) == 0;
}

}  // namespace jobgauge
