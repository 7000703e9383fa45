#include "tools/launcher/earlier_reports.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "core/text.hpp"
#include "tools/failure.hpp"

namespace jobgauge::launcher {
namespace {

// Returns the value of the first of these variables that has one.
std::string first_set(std::initializer_list<const char*> names, const std::string& otherwise) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return otherwise;
}

std::optional<std::string> pattern_value(char letter) {
  const std::string job = first_set({"SLURM_JOB_ID", "PBS_JOBID"}, "none");
  const std::string step =
      first_set({"SLURM_STEP_ID"}, std::getenv("SLURM_JOB_ID") != nullptr ? "batch" : "none");
  const std::string array = first_set({"SLURM_ARRAY_JOB_ID", "PBS_ARRAY_ID"}, job);
  const std::string index =
      first_set({"SLURM_ARRAY_TASK_ID", "PBS_ARRAY_INDEX", "PBS_ARRAYID"}, "4294967294");
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  switch (letter) {
    case '%':
      return "%";
    case 'A':
      return array.substr(0, array.find('['));
    case 'a':
      return index;
    case 'b':
      return index.substr(index.size() - 1);
    case 'h':
    case 'N':
      return std::string(host.data(), std::strcspn(host.data(), "."));
    case 'J':
      return parse_number(step) ? job + '.' + step : job;
    case 'j':
      return job;
    case 'n':
      return first_set({"SLURM_NODEID", "PBS_NODENUM"}, "0");
    case 's':
      return step;
    case 't':
      return first_set({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID", "PBS_TASKNUM"}, "0");
    case 'u':
      return first_set({"SLURM_JOB_USER", "USER"}, "none");
    case 'x':
      return first_set({"SLURM_JOB_NAME", "PBS_JOBNAME"}, "none");
    default:
      return std::nullopt;
  }
}

std::string expand_name(const std::string& pattern) {
  constexpr size_t kWidest = 10;
  std::string name;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const size_t letter = pattern.find_first_not_of("0123456789", at + 1);
    auto value =
        pattern[at] == '%' && letter != std::string::npos ? pattern_value(pattern[letter]) : std::nullopt;
    if (!value) {
      name += pattern[at];
      continue;
    }
    const auto width = std::min(static_cast<size_t>(parse_number(&pattern[at + 1]).value_or(0)), kWidest);
    const size_t digits = std::min(value->find_first_not_of("0123456789"), value->size());
    if (digits > 0 && digits < width && std::strchr("hNux", pattern[letter]) == nullptr)
      name.append(width - digits, '0');
    std::replace(value->begin(), value->end(), '/', '_');
    name += *value == "-" || *value == "." || *value == ".." ? "_" : *value;
    at = letter;
  }
  return name;
}

}  // namespace

void set_aside(const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    const std::string name = expand_name(pattern);
    // A name such as /dev/stdout can lead to a regular file, which is then no report of ours.
    const bool is_descriptor = name == "-" || name.rfind("/dev/std", 0) == 0 ||
                               name.rfind("/dev/fd/", 0) == 0 || name.rfind("/proc/", 0) == 0;
    std::array<char, PATH_MAX> path{};
    struct stat status {};
    if (is_descriptor || realpath(name.c_str(), path.data()) == nullptr) continue;
    if (stat(path.data(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (rename(path.data(), (std::string(path.data()) + ".jobgauge-old").c_str()) != 0 &&
        truncate(path.data(), 0) != 0) {
      complain(pattern + " is from an earlier run, and cannot be moved: " + std::strerror(errno));
    }
  }
}

}  // namespace jobgauge::launcher
