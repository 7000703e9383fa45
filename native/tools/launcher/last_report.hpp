#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/launcher/channel.hpp"

namespace jobgauge::launcher {

// The table and the summary that the sampler keeps leaving with the launcher, to be given out if it dies.
// They come ready made, because a job that has filled its memory has no room for another Node.
// src/core/measure/last-report.ts is the other half.
class LastReport {
 public:
  // Takes the messages that are for it, and ignores others.
  void take(const Message& message);

  // Whether the kernel has killed a process for want of memory since the sampler began.
  [[nodiscard]] bool has_run_out() const { return oom_kills() > oom_kills_at_start_; }

  // Writes the summary and prints the table. A second call does nothing.
  void give_out();

 private:
  struct Texts {
    std::string table;
    std::string summary;
  };

  [[nodiscard]] std::optional<std::int64_t> oom_kills() const;
  [[nodiscard]] bool write_summary(const std::string& text) const;

  Texts plain_;
  // These tell of an OOM kill that the sampler did not live to see.
  Texts oom_;
  // The summary goes to one of these two.
  std::string path_;
  Descriptor stream_;
  std::string oom_events_file_;
  std::optional<std::int64_t> oom_kills_at_start_;
};

}  // namespace jobgauge::launcher
