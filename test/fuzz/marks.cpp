// Sends the input to a real mark server, and compares the marks that it takes with docs/phases.md.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/marks/server.hpp"
#include "core/os/unix_socket.hpp"
#include "core/sampling/fixed_rate_watch.hpp"
#include "require.hpp"

namespace jobgauge {
namespace {

constexpr size_t kLongestLine = 4096;

struct StillReader : TargetReader {
  bool read(Nanos /*now*/, Depth /*depth*/) override { return true; }
};

struct Expected {
  // Each as "verb name".
  std::vector<std::string> marks;
  // From a line that is too long on, the server may hang up.
  bool may_hang_up = false;
};

Expected expected_of(std::string_view input) {
  Expected expected;
  for (size_t end = 0; (end = input.find('\n')) != std::string_view::npos; input.remove_prefix(end + 1)) {
    expected.may_hang_up |= end >= kLongestLine;
    const auto line = input.substr(0, end > 0 && input[end - 1] == '\r' ? end - 1 : end);
    for (const std::string_view verb : {"mark ", "begin ", "end "}) {
      const bool has_name = line.size() > verb.size() && line.size() <= verb.size() + 512;
      if (has_name && line.substr(0, verb.size()) == verb) expected.marks.emplace_back(line);
    }
  }
  return expected;
}

// Returns the answers, once the server has hung up.
std::string converse(const std::string& path, std::string_view input) {
  const Descriptor server(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto address = UnixAddress::of(path);
  require(address && address->connect(server.get()), "the server listens");
  send_whole(server.get(), input);
  shutdown(server.get(), SHUT_WR);

  std::string answers;
  std::array<char, 4096> buffer;
  for (;;) {
    const ssize_t size = recv(server.get(), buffer.data(), buffer.size(), 0);
    if (size > 0) answers.append(buffer.data(), static_cast<size_t>(size));
    // libFuzzer's own timer interrupts the call.
    if (size == 0 || (size < 0 && errno != EINTR)) return answers;
  }
}

void fuzz(std::string_view input) {
  static const std::string path =
      std::filesystem::temp_directory_path() / ("jobgauge-fuzz-" + std::to_string(getpid()));
  const auto watch =
      std::make_shared<FixedRateWatch>(Target{std::make_unique<StillReader>()}, 0, kSecond, [] {});
  const MarkServer server(path, watch, 0);

  const std::string answers = converse(path, input);
  for_each_field(answers, ' ', [](std::string_view word, std::string_view /*rest*/) {
    require(word == "ok" || word == "error", "every answer is ok or an error");
  });

  const Batch batch = watch->take_batch();
  require(!batch.ended, "only the launcher can end the watch");
  std::vector<std::string> taken;
  for (const Segment& segment : batch.segments) {
    if (const auto& mark = segment.ended_by)
      taken.push_back(std::string(verb_of(mark->kind)) + ' ' + mark->name);
  }
  Expected expected = expected_of(input);
  if (expected.may_hang_up && taken.size() < expected.marks.size()) expected.marks.resize(taken.size());
  require(taken == expected.marks, "the marks taken are the well-formed lines, in order");
}

}  // namespace
}  // namespace jobgauge

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  jobgauge::fuzz({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
