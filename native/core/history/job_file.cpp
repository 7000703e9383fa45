#include "core/history/job_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>
#include <vector>

#include "core/os/acl.hpp"
#include "core/os/descriptor.hpp"
#include "core/os/error.hpp"

namespace jobgauge::history {
namespace {

Descriptor open_to_write(const std::string& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_WRONLY | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) throw_errno("cannot open " + path);
  return file;
}

void write_all(const Descriptor& file, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t size = write(file.get(), bytes.data(), bytes.size());
    if (size < 0) throw_errno("cannot write " + path);
    bytes.remove_prefix(static_cast<size_t>(size));
  }
}

// A file server may report a failed write only when the file is closed.
void write_and_close(Descriptor file, std::string_view bytes, const std::string& path, bool syncs = false) {
  write_all(file, bytes, path);
  if ((syncs && fdatasync(file.get()) != 0) || !file.close()) throw_errno("cannot write " + path);
}

void move_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw_errno("cannot move " + from);
}

// Makes `path` in one step, from a new file that `fill` is given. Nothing is left behind if that throws.
template <typename Fill>
void replace_file(const std::string& path, Fill fill) {
  const std::string draft = path + ".draft";
  unlink(draft.c_str());
  try {
    fill(open_to_write(draft, O_CREAT | O_EXCL), draft);
    move_file(draft, path);
  } catch (const std::system_error&) {
    unlink(draft.c_str());
    throw;
  }
}

// Whatever the umask, users must be able to reach their records.
void make_folder(const std::string& path) {
  constexpr mode_t kMode = 0755;
  const bool is_there = mkdir(path.c_str(), kMode) == 0 ? chmod(path.c_str(), kMode) == 0 : errno == EEXIST;
  if (!is_there) throw_errno("cannot make " + path);
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

void copy_contents(const std::string& from, const Descriptor& to, const std::string& to_path) {
  const Descriptor source(open(from.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!source) throw_errno("cannot open " + from);
  std::vector<char> buffer(64 * kKiB);
  while (const ssize_t size = read(source.get(), buffer.data(), buffer.size())) {
    if (size < 0) throw_errno("cannot read " + from);
    write_all(to, {buffer.data(), static_cast<size_t>(size)}, to_path);
  }
}

// Lets `owner` read the file that is at `path` now, and that will be at `destination`.
void share(const std::string& path, const std::string& destination, uid_t owner) {
  if (owner == 0 || owner == geteuid() || let_user_read(path.c_str(), owner)) return;
  std::string copy = destination;
  copy.insert(copy.rfind('.'), ".own");
  try {
    replace_file(copy, [&](Descriptor file, const std::string& draft) {
      copy_contents(path, file, draft);
      if (fchmod(file.get(), S_IRUSR) != 0 || !file.close() ||
          lchown(draft.c_str(), owner, static_cast<gid_t>(-1)) != 0) {
        throw_errno("cannot give away " + draft);
      }
    });
  } catch (const std::system_error& error) {
    // An agent that is not root cannot give a file away, and an owner who is over their quota cannot take
    // one.
    const int code = error.code().value();
    if (code != EPERM && code != EINVAL && code != EDQUOT) throw;
  }
}

}  // namespace

void append(const Appending& appending) {
  const std::string& path = appending.recording;
  // If the earlier name has gone, either this is a second try or the open below fails.
  if (appending.earlier_name != path && std::rename(appending.earlier_name.c_str(), path.c_str()) != 0 &&
      errno != ENOENT) {
    throw_errno("cannot move " + appending.earlier_name);
  }
  Descriptor file = open_to_write(path, appending.offset == 0 ? O_CREAT : 0);
  if (lseek(file.get(), appending.offset, SEEK_SET) < 0) throw_errno("cannot write " + path);
  write_and_close(std::move(file), appending.bytes, path);
  if (appending.reader != 0) let_user_read(path.c_str(), appending.reader);
}

void write_shared(const std::string& path, const std::string& bytes, uid_t owner, bool syncs) {
  replace_file(path, [&](Descriptor file, const std::string& draft) {
    write_and_close(std::move(file), bytes, draft, syncs);
    share(draft, path, owner);
  });
}

void file_job(const Filing& filing) {
  make_folder(folder_of(filing.destination));
  write_shared(filing.destination + ".json", filing.summary, filing.owner, filing.syncs);

  // There is no recording if all of it was dropped while the disk was full.
  const bool has_recording = access(filing.recording.c_str(), F_OK) == 0;
  if (has_recording) share(filing.recording, filing.destination + ".jgr", filing.owner);

  // The host's index comes last, because a job that it lacks is filed again at the next start.
  if (filing.owner != 0) {
    make_folder(folder_of(filing.owner_index));
    write_and_close(open_to_write(filing.owner_index, O_CREAT | O_APPEND), filing.row, filing.owner_index);
    share(filing.owner_index, filing.owner_index, filing.owner);
  }
  write_and_close(open_to_write(filing.index, O_CREAT | O_APPEND), filing.row, filing.index);
  if (has_recording) move_file(filing.recording, filing.destination + ".jgr");
}

}  // namespace jobgauge::history
