// The mark protocol's words. docs/phases.md describes it for those who write a client.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace jobgauge {

constexpr const char* kSocketVariable = "JOBGAUGE_SOCKET";
constexpr size_t kMaxNameBytes = 512;

enum class MarkKind {
  kNext,   // Ends the phase that the last such mark began, and begins another.
  kBegin,  // Begins a phase and leaves the others open.
  kEnd,    // Ends the latest open phase of that name.
};

struct Mark {
  MarkKind kind;
  std::string name;
};

constexpr std::string_view verb_of(MarkKind kind) {
  if (kind == MarkKind::kNext) return "mark";
  return kind == MarkKind::kBegin ? "begin" : "end";
}

inline std::optional<MarkKind> kind_of(std::string_view verb) {
  for (const MarkKind kind : {MarkKind::kNext, MarkKind::kBegin, MarkKind::kEnd}) {
    if (verb == verb_of(kind)) return kind;
  }
  return std::nullopt;
}

// This verb asks for the peaks between the sender's last two marks.
constexpr std::string_view kPeaksVerb = "peaks";

// This verb ends the watch at once. Only the launcher may send it, as its command exits.
constexpr std::string_view kFinishVerb = "finish";

}  // namespace jobgauge
