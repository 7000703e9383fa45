#include "core/proc/mappings.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "core/os/read_file.hpp"
#include "core/proc/path.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {
namespace {

Bytes parse_hex(std::string_view text) {
  Bytes value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return std::clamp<Bytes>(value, 0, Bytes{1} << 60);
}

}  // namespace

std::vector<Mapping> parse_mappings(std::string_view maps) {
  std::vector<Mapping> mappings;
  std::set<std::string_view> code;
  while (!maps.empty()) {
    std::string_view line = take_until(maps, '\n');
    const size_t slash = line.find('/');
    if (slash == std::string_view::npos) continue;
    const std::string_view path = line.substr(slash);
    const Bytes start = parse_hex(take_until(line, '-'));
    const Bytes end = parse_hex(take_until(line, ' '));
    if (take_until(line, ' ').find('x') != std::string_view::npos) code.insert(path);
    if (end > start) mappings.push_back({start, end, parse_hex(line), path});
  }
  const auto is_small_code = [&](const Mapping& mapping) {
    return mapping.end - mapping.start < 16 * kMiB && code.count(mapping.path) != 0;
  };
  mappings.erase(std::remove_if(mappings.begin(), mappings.end(), is_small_code), mappings.end());
  return mappings;
}

Bytes size_of_stacks(std::string_view maps) {
  Bytes sum = 0;
  Bytes end_of_guard = -1;
  while (!maps.empty()) {
    std::string_view line = take_until(maps, '\n');
    if (line.find('/') != std::string_view::npos) continue;
    const Bytes start = parse_hex(take_until(line, '-'));
    const Bytes end = parse_hex(take_until(line, ' '));
    const std::string_view access = take_until(line, ' ');
    if (start == end_of_guard && access == "rw-p") sum += std::clamp<Bytes>(end - start, 0, 8 * kMiB);
    if (access == "---p" && end - start <= 64 * kKiB) end_of_guard = end;
  }
  return sum;
}

std::pair<Bytes, Bytes> anonymous_around(std::string_view smaps, Bytes address) {
  std::map<Bytes, Bytes> by_start;
  Bytes start = 0;
  for_each_field(smaps, ' ', [&](std::string_view key, std::string_view rest) {
    if (key.find('-') != std::string_view::npos) start = parse_hex(key);
    const Bytes kibibytes = key == "Anonymous:" ? parse_number(rest).value_or(0) : 0;
    if (kibibytes <= 0) return;
    // A mapping that grows while the file is being read is listed again, with all that it has taken in.
    by_start.erase(by_start.lower_bound(start), by_start.end());
    by_start[start] = std::min(kibibytes, Bytes{1} << 36) * kKiB;
  });
  std::pair<Bytes, Bytes> sums;
  for (const auto& [each, bytes] : by_start) (each < address ? sums.first : sums.second) += bytes;
  return sums;
}

std::string read_maps(int proc_root, pid_t pid, const char* file) {
  return read_to_end(open_file(proc_root, pid, file).descriptor()).value_or("");
}

}  // namespace jobgauge::proc
