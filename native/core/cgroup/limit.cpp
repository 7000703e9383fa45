#include "core/cgroup/limit.hpp"

#include <algorithm>

namespace jobgauge::cgroup {

std::optional<Bytes> parse_limit(std::string_view text) {
  constexpr Bytes kBeyondAnyMachine = Bytes{1} << 62;
  if (text.substr(0, 3) == "max") return kUnlimited;
  const auto bytes = parse_number(text);
  return bytes >= kBeyondAnyMachine ? kUnlimited : bytes;
}

Limit::Limit(int folder, Version version, const std::string& above)
    : hard_(folder, above + file_names(version).limit) {
  if (version == Version::kV2) high_ = ControlFile(folder, above + "memory.high");
}

bool Limit::read() {
  const Bytes before = bytes_;
  bytes_ = hard_.read(parse_limit).value_or(bytes_);
  reclaims_at_ = std::min(bytes_, high_.read(parse_limit).value_or(kUnlimited));
  return bytes_ != before;
}

}  // namespace jobgauge::cgroup
