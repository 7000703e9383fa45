#include "core/proc/memory.hpp"

#include <unistd.h>

#include "core/text.hpp"

namespace jobgauge::proc {
namespace {

// The result is bounded so that neither it nor a sum of many can overflow, whatever the file holds.
std::optional<Bytes> scale(std::optional<std::int64_t> count, Bytes unit) {
  constexpr Bytes kLargest = Bytes{1} << 50;
  if (!count) return std::nullopt;
  return std::min(*count, kLargest / unit) * unit;
}

std::optional<Bytes> find_size(std::string_view text, std::string_view key) {
  return scale(find_field(text, key, ':'), kKiB);
}

}  // namespace

std::optional<Statm> parse_statm(std::string_view text) {
  static const Bytes page = sysconf(_SC_PAGESIZE);
  const auto mapped = scale(parse_number(take_until(text, ' ')), page);
  const auto resident = scale(parse_number(take_until(text, ' ')), page);
  const auto backed = scale(parse_number(take_until(text, ' ')), page);
  if (!mapped || !resident || !backed) return std::nullopt;
  return Statm{*mapped, std::max<Bytes>(*resident - *backed, 0), *backed};
}

std::optional<Status> parse_status(std::string_view text) {
  const auto shared = find_size(text, "RssShmem");
  if (!shared) return std::nullopt;
  return Status{*shared,
                find_size(text, "VmSwap").value_or(0),
                find_size(text, "RssFile").value_or(0),
                find_size(text, "VmPTE").value_or(0),
                std::min<std::int64_t>(find_field(text, "Threads", ':').value_or(0), 1 << 22),
                text.substr(0, 11) == "Name:\tjava\n"};
}

std::optional<Rollup> parse_rollup(std::string_view text) {
  const auto anonymous = find_size(text, "Anonymous");
  const auto anonymous_share = find_size(text, "Pss_Anon");
  const auto shared = find_size(text, "Pss_Shmem");
  if (!anonymous || !anonymous_share || !shared) return std::nullopt;
  const Bytes whole = *anonymous + find_size(text, "Swap").value_or(0);
  const Bytes share = *anonymous_share + find_size(text, "SwapPss").value_or(0);
  return Rollup{std::max<Bytes>(whole - share, 0), *shared};
}

}  // namespace jobgauge::proc
