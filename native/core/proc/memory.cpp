#include "core/proc/memory.hpp"

#include "core/os/pages.hpp"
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
  const auto mapped = scale(parse_number(take_until(text, ' ')), page_size());
  const auto resident = scale(parse_number(take_until(text, ' ')), page_size());
  const auto backed = scale(parse_number(take_until(text, ' ')), page_size());
  if (!mapped || !resident || !backed) return std::nullopt;
  return Statm{*mapped, std::max<Bytes>(*resident - *backed, 0), *backed};
}

std::optional<Status> parse_status(std::string_view text) {
  const auto shared = find_size(text, "RssShmem");
  if (!shared) return std::nullopt;
  // A thread's kernel stack is 16 KiB, and its other structures come to about 8 more.
  constexpr Bytes kPerThread = 24 * kKiB;
  const auto size = [text](std::string_view key) { return find_size(text, key).value_or(0); };
  Status status;
  status.address_space = size("VmSize");
  status.peak_address_space = size("VmPeak");
  status.data = size("VmData");
  status.libraries = size("VmLib");
  status.shared = *shared;
  status.swapped = size("VmSwap");
  status.mapped_files = size("RssFile");
  status.locked_files = std::min(size("VmLck"), status.mapped_files);
  status.anonymous = size("RssAnon");
  status.peak_resident = size("VmHWM");
  status.threads = find_field(text, "Threads", ':').value_or(0);
  status.in_kernel = size("VmPTE") + scale(status.threads, kPerThread).value_or(0);
  // The first line has the name.
  take_until(text, '\t');
  status.name = take_until(text, '\n');
  return status;
}

std::optional<Rollup> parse_rollup(std::string_view text) {
  const auto anonymous = find_size(text, "Anonymous");
  const auto anonymous_share = find_size(text, "Pss_Anon");
  const auto shared = find_size(text, "Pss_Shmem");
  if (!anonymous || !anonymous_share || !shared) return std::nullopt;
  const Bytes whole = *anonymous + find_size(text, "Swap").value_or(0);
  const Bytes share = *anonymous_share + find_size(text, "SwapPss").value_or(0);
  const Bytes in_use = std::max<Bytes>(*anonymous_share - find_size(text, "LazyFree").value_or(0), 0);
  return Rollup{std::max<Bytes>(whole - share, 0), *shared, find_size(text, "Pss_File").value_or(0), in_use};
}

}  // namespace jobgauge::proc
