#include "core/proc/mapped_files.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace jobgauge::proc {

void MappedFiles::note(std::vector<Mapper> mappers) {
  mappers_ = std::move(mappers);
  Bytes sum = 0;
  Bytes largest = 0;
  for (const Mapper& mapper : mappers_) {
    sum += mapper.mapped;
    largest = std::max(largest, mapper.mapped);
  }
  in_others_ = sum - largest;
  mapped_ = count_once(&Mapper::mapped);
  locked_ = count_once(&Mapper::locked);
}

bool MappedFiles::update(Nanos now, int proc_root) {
  constexpr Bytes kNotable = 16 * kMiB;
  if (const auto entries = pass_.take(now)) {
    shares_.clear();
    for (const RollupEntry& entry : *entries) shares_[entry.pid] = entry.rollup.value_or(Rollup{}).files;
    note(std::move(mappers_));
    return true;
  }
  if (in_others_ < kNotable) in_others_at_pass_ = 0;
  const Bytes change = std::abs(in_others_ - in_others_at_pass_);
  if (change < std::max(kNotable, in_others_ / 50) || !pass_.may_start(now)) return false;
  std::vector<pid_t> pids;
  pids.reserve(mappers_.size());
  for (const Mapper& mapper : mappers_) pids.push_back(mapper.pid);
  pass_.start(now, proc_root, pids);
  if (pass_.is_running()) in_others_at_pass_ = in_others_;
  return false;
}

Bytes MappedFiles::count_once(Bytes Mapper::*kind) const {
  Bytes largest = 0;
  Bytes in_shares = 0;
  for (const Mapper& mapper : mappers_) {
    largest = std::max(largest, mapper.*kind);
    if (const auto share = shares_.find(mapper.pid); share != shares_.end())
      in_shares += std::min(share->second, mapper.*kind);
  }
  return std::max(largest, in_shares);
}

}  // namespace jobgauge::proc
