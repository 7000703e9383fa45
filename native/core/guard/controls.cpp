#include "core/guard/controls.hpp"

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <vector>

#include "core/cgroup/limit.hpp"
#include "core/os/counter_file.hpp"
#include "core/os/folder.hpp"

namespace jobgauge::guard {
namespace {

using cgroup::Version;

// The steps are bounded, because a job's owner may be able to make any number of cgroups in it.
constexpr size_t kMaxSteps = 512;

int write_control(int folder, const char* name, std::string_view text) {
  const Descriptor file(openat(folder, name, O_WRONLY | O_CLOEXEC));
  return file && write(file.get(), text.data(), text.size()) >= 0 ? 0 : errno;
}

Bytes read_limit(int folder, const char* name) {
  return CounterFile(folder, name).read(cgroup::parse_limit).value_or(kUnlimited);
}

Bytes lower_limit(int folder, Version version) {
  const Bytes hard = read_limit(folder, cgroup::file_names(version).limit);
  return version == Version::kV1 ? hard : std::min(hard, read_limit(folder, "memory.high"));
}

bool has_gone(int error) { return error == ENOENT || error == ENODEV; }

std::vector<std::string> subfolders(int folder) {
  std::vector<std::string> names;
  for_each_subfolder(folder, ".", [&](const char* name) {
    if (names.size() < kMaxSteps) names.emplace_back(name);
  });
  return names;
}

std::vector<std::string> freeze_files_of(const Freezer& freezer) {
  const std::string file = freezer.version == Version::kV1 ? "/freezer.state" : "/cgroup.freeze";
  if (!freezer.steps_only) return {freezer.folder + file};
  // On v2 a step's daemon is beside its tasks.
  const std::string in_step = freezer.version == Version::kV1 ? file : "/user" + file;
  std::vector<std::string> paths;
  for (const std::string& name : subfolders(open_folder(AT_FDCWD, freezer.folder.c_str()).get())) {
    if (name.rfind("step_", 0) == 0) paths.push_back((freezer.folder + "/").append(name).append(in_step));
  }
  return paths;
}

// v1 says "FROZEN" or "FREEZING", and v2 says "1".
bool says_frozen(const std::string& path) {
  const auto parse = [](std::string_view text) { return std::optional(text.find_first_of("F1") == 0); };
  return CounterFile(AT_FDCWD, path.c_str()).read(parse).value_or(false);
}

int write_all(const std::vector<std::string>& paths, std::string_view text) {
  int failure = 0;
  for (const std::string& path : paths) {
    const int error = write_control(AT_FDCWD, path.c_str(), text);
    if (error != 0 && !has_gone(error)) failure = error;
  }
  return failure;
}

}  // namespace

int raise_limit(int folder, Version version, Bytes to) {
  const char* name = cgroup::file_names(version).limit;
  const Bytes hard = read_limit(folder, name);
  // The companion goes first, because v1 refuses a memory limit above the one on memory and swap.
  const char* companion = version == Version::kV1 ? "memory.memsw.limit_in_bytes" : "memory.high";
  if (const Bytes bytes = read_limit(folder, companion); bytes != kUnlimited) {
    const Bytes wanted = version == Version::kV1 ? bytes + std::max<Bytes>(to - hard, 0) : to;
    const int error = wanted == bytes ? 0 : write_control(folder, companion, std::to_string(wanted));
    if (error != 0) return error;
  }
  return hard < to ? write_control(folder, name, std::to_string(to)) : 0;
}

int raise_steps(int job_folder, Version version, Bytes requested, Bytes to) {
  int failure = 0;
  for (const std::string& step : subfolders(job_folder)) {
    for (const std::string& path : {step, step + "/user"}) {
      const Descriptor folder = open_folder(job_folder, path.c_str());
      const Bytes limit = folder ? lower_limit(folder.get(), version) : kUnlimited;
      if (limit < requested || limit >= to) continue;
      const int error = raise_limit(folder.get(), version, to);
      if (error != 0 && !has_gone(error)) failure = error;
    }
  }
  return failure;
}

int freeze(const Freezer& freezer) {
  const std::vector<std::string> paths = freeze_files_of(freezer);
  if (paths.empty()) return ENOENT;
  if (access(freezer.marker.c_str(), F_OK) != 0) {
    if (std::any_of(paths.begin(), paths.end(), says_frozen)) return EBUSY;
    if (!Descriptor(open(freezer.marker.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600))) return errno;
  }
  return write_all(paths, freezer.version == Version::kV1 ? "FROZEN" : "1");
}

int thaw(const Freezer& freezer) {
  if (access(freezer.marker.c_str(), F_OK) != 0) return 0;
  const int error = write_all(freeze_files_of(freezer), freezer.version == Version::kV1 ? "THAWED" : "0");
  if (error == 0) unlink(freezer.marker.c_str());
  return error;
}

}  // namespace jobgauge::guard
