#include "core/proc/jvm_counters.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/os/descriptor.hpp"
#include "core/proc/path.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {
namespace {

// Gives 0 for a number that is not all there.
template <typename Number>
Number number_at(std::string_view bytes, size_t offset) {
  Number number = 0;
  if (offset + sizeof number <= bytes.size()) std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

// Gives what lies from the offset that is stored at `pointer`.
std::string_view follow(std::string_view bytes, size_t pointer) {
  return bytes.substr(std::min<size_t>(number_at<std::uint32_t>(bytes, pointer), bytes.size()));
}

std::string_view up_to_nul(std::string_view bytes) { return take_until(bytes, '\0'); }

}  // namespace

std::optional<JvmCounters> parse_jvm_counters(std::string_view bytes) {
  if (bytes.substr(0, 4) != "\xca\xfe\xc0\xc0") return std::nullopt;
  std::optional<std::string_view> options;
  Bytes in_use = 0;
  for (auto entry = follow(bytes, 24); number_at<std::uint32_t>(entry, 0) > 0; entry = follow(entry, 0)) {
    const std::string_view whole = entry.substr(0, number_at<std::uint32_t>(entry, 0));
    const std::string_view name = up_to_nul(follow(whole, 4));
    const std::string_view value = follow(whole, 16);
    if (name == "java.rt.vmArgs") options = up_to_nul(value);
    if (name == "sun.gc.generation.0.capacity" || name == "sun.gc.generation.1.space.0.used")
      in_use += std::clamp<Bytes>(number_at<Bytes>(value, 0), 0, Bytes{1} << 48);
  }
  return options ? std::optional(JvmCounters{std::string(*options), in_use}) : std::nullopt;
}

std::string read_jvm_counters(int proc_root, pid_t pid, const std::string& path) {
  // Opening a device can have an effect, so the file is opened only once it is known to be none.
  const Descriptor place(openat(proc_root, (Path(pid, "root").c_str() + path).c_str(), O_PATH | O_CLOEXEC));
  struct stat status {};
  struct stat process {};
  if (fstat(place.get(), &status) != 0 || fstatat(proc_root, Path(pid, "").c_str(), &process, 0) != 0 ||
      !S_ISREG(status.st_mode) || status.st_uid != process.st_uid)
    return "";
  const std::string again = "/proc/thread-self/fd/" + std::to_string(place.get());
  const Descriptor file(open(again.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(std::min<Bytes>(status.st_size, 64 * kKiB), '\0');
  bytes.resize(std::max<ssize_t>(read(file.get(), bytes.data(), bytes.size()), 0));
  return bytes;
}

}  // namespace jobgauge::proc
