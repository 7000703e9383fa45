// A loan is a rise in a job's memory limit. The guard's thread decides on one by itself, because a growing
// job leaves it about a millisecond. All else is JavaScript's to decide.
#pragma once

#include <algorithm>

#include "core/units.hpp"

namespace jobgauge::guard {

// The bounds within which the guard may lend to one job. JavaScript grants them beforehand.
struct Terms {
  Bytes requested = 0;
  // The most that the job's limit may become.
  Bytes ceiling = 0;
  // The job gets a loan when it comes this close to its limit. If it gets none, it is short of memory at half
  // this distance.
  Bytes margin = 0;
  // What a loan gives beyond the margin.
  Bytes increment = 0;
};

enum class Shortage { kNone, kPoolEmpty, kAtCeiling };

// How much of `free` to add to the limit. It is whole mebibytes, so the kernel stores it as it is written.
inline Bytes loan_for(Bytes needed, Bytes limit, const Terms& terms, Bytes free) {
  if (needed + terms.margin <= limit) return 0;
  const Bytes wanted = needed + terms.margin + terms.increment - limit + kMiB - 1;
  return std::max<Bytes>(std::min({wanted, terms.ceiling - limit, free}), 0) / kMiB * kMiB;
}

// Why a job is short of memory, if it still is after all that `loan_for` gives.
inline Shortage shortage_of(Bytes needed, Bytes limit, const Terms& terms) {
  if (needed + terms.margin / 2 <= limit) return Shortage::kNone;
  return terms.ceiling - limit < kMiB ? Shortage::kAtCeiling : Shortage::kPoolEmpty;
}

// How long a job can be left alone: as long as the fastest growth would take to reach the margin. One thread
// can take more than 30 MiB of huge pages in a millisecond.
inline Nanos safe_interval(Bytes needed, Bytes limit, const Terms& terms) {
  const Bytes most_per_millisecond = std::max(terms.margin / 4, 48 * kMiB);
  return std::clamp<Nanos>((limit - terms.margin - needed) / most_per_millisecond, 1, 100) * kMillisecond;
}

}  // namespace jobgauge::guard
