#include "core/proc/srun_options.hpp"

#include <algorithm>

#include "core/proc/words.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {
namespace {

// The bound keeps products from overflowing.
std::int64_t count_in(std::string_view text) {
  return std::clamp<std::int64_t>(parse_number(text).value_or(0), 0, 1 << 20);
}

// A size with no unit is in mebibytes.
Bytes slurm_size_in(std::string_view text) {
  if (text.empty()) return 0;
  const size_t unit = std::string_view("kKmMgGtT")
                          .find(text[std::min(text.find_first_not_of("0123456789"), text.size() - 1)]);
  const size_t shift = unit == std::string_view::npos ? 20 : 10 * (1 + unit / 2);
  return std::clamp<Bytes>(parse_number(text).value_or(0), 0, SrunOptions::kAnyMemory >> shift) << shift;
}

}  // namespace

SrunOptions parse_srun_options(std::string_view words, std::string_view environment) {
  const auto of_job = [&](std::string_view start) {
    return count_in(rest_of_word(environment, start).value_or(""));
  };
  const std::int64_t nodes = std::max<std::int64_t>(of_job("SLURM_JOB_NUM_NODES="), 1);
  SrunOptions options;
  options.tasks = options.tasks_of_job = std::max(of_job("SLURM_NTASKS="), nodes);
  options.cpus_per_task = of_job("SRUN_CPUS_PER_TASK=");

  take_until(words, '\0');
  // A word after an option may be its value, so the program is the first that follows none.
  for (bool may_be_value = false; !words.empty();) {
    const std::string_view word = take_until(words, '\0');
    const bool is_option = word.substr(0, 1) == "-";
    if (word == "--" || (!is_option && !may_be_value && word != ":")) break;
    if (!is_option) {
      may_be_value = false;
      continue;
    }
    // Short options that take no value can come first in one word, as in -lc4.
    const bool is_long = word.substr(0, 2) == "--";
    const std::string_view rest =
        word.substr(std::min(word.find_first_not_of(is_long ? "-" : "-EHOQXZlsuv"), word.size()));
    const std::string_view name = rest.substr(0, is_long ? rest.find('=') : 1);
    may_be_value = !name.empty() && name == rest;
    const std::string_view value =
        name == rest ? words.substr(0, words.find('\0')) : rest.substr(name.size() + (is_long ? 1 : 0));
    if (name == "n" || name == "ntasks") options.tasks = std::max<std::int64_t>(count_in(value), 1);
    if (name == "ntasks-per-node")
      options.tasks = std::max(options.tasks, std::min<std::int64_t>(count_in(value) * nodes, 1 << 20));
    if (name == "c" || name == "cpus-per-task") options.cpus_per_task = count_in(value);
    if (name == "mem") options.memory = slurm_size_in(value);
    if (name == "mem-per-cpu" || name == "mem-per-gpu") options.memory = SrunOptions::kAnyMemory;
    options.overlaps |= name == "overlap";
  }
  return options;
}

}  // namespace jobgauge::proc
