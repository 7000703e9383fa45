#include "core/history/job_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>

#include "core/os/acl.hpp"
#include "core/os/descriptor.hpp"
#include "core/os/error.hpp"

namespace jobgauge::history {
namespace {

void write_file(const std::string& path, int flags, Bytes offset, std::string_view bytes, bool syncs) {
  Descriptor file(open(path.c_str(), flags | O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) throw_errno("cannot open " + path);
  while (!bytes.empty()) {
    const ssize_t size = pwrite(file.get(), bytes.data(), bytes.size(), offset);
    if (size < 0) throw_errno("cannot write " + path);
    bytes.remove_prefix(static_cast<size_t>(size));
    offset += size;
  }
  // A file server may report a failed write only when the file is closed.
  if ((syncs && fdatasync(file.get()) != 0) || !file.close()) throw_errno("cannot write " + path);
}

// Makes a file read-only, gives it to `owner`, and moves it. Returns false, with errno set, if that fails.
bool hand_over(const std::string& path, uid_t owner, const std::string& destination) {
  if (chmod(path.c_str(), S_IRUSR) != 0) return false;
  // An agent that is not root, or a file server that squashes root, keeps the file and shares it if it can.
  if (owner != 0 && lchown(path.c_str(), owner, static_cast<gid_t>(-1)) != 0)
    let_user_read(path.c_str(), owner);
  return std::rename(path.c_str(), destination.c_str()) == 0;
}

// Whatever the umask, users must be able to reach their records.
void make_day_folder(const std::string& path) {
  constexpr mode_t kMode = 0755;
  const bool is_there = mkdir(path.c_str(), kMode) == 0 ? chmod(path.c_str(), kMode) == 0 : errno == EEXIST;
  if (!is_there) throw_errno("cannot make " + path);
}

}  // namespace

void append(const Appending& appending) {
  write_file(appending.recording, 0, appending.offset, appending.bytes, false);
  if (appending.reader != 0) let_user_read(appending.recording.c_str(), appending.reader);
}

void file_job(const Filing& filing) {
  const std::string destination = filing.day_folder + '/' + filing.stem;
  const std::string draft = filing.recording + ".draft";
  make_day_folder(filing.day_folder);
  try {
    write_file(draft, O_EXCL, 0, filing.summary, filing.syncs);
    if (!hand_over(draft, filing.owner, destination + ".json")) throw_errno("cannot file " + draft);
  } catch (const std::system_error&) {
    unlink(draft.c_str());
    throw;
  }
  // There is no recording if all of it was dropped while the disk was full.
  if (!hand_over(filing.recording, filing.owner, destination + ".jgr") && errno != ENOENT)
    throw_errno("cannot file " + filing.recording);
}

}  // namespace jobgauge::history
