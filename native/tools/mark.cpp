// jobgauge-mark: tells the jobgauge that is measuring this job that a phase begins or ends.
//
// Scripts call it in loops, so it is static and allocates nothing. Only wrong usage makes it fail: a mark
// that cannot be taken must not stop the job.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/marks/client.hpp"
#include "core/marks/mark.hpp"
#include "core/text.hpp"

namespace jobgauge {
namespace {

constexpr const char* kUsage =
    "Usage: jobgauge-mark NAME            end the current phase and begin the next\n"
    "       jobgauge-mark --begin NAME    begin a phase that may nest in or overlap others\n"
    "       jobgauge-mark --end NAME      end the latest open phase of that name\n"
    "\n"
    "Outside jobgauge it does nothing. Put -- before a name that starts with a dash.\n"
    "\n"
    "Example:\n"
    "  jobgauge-mark sort && sort big.txt >sorted.txt\n";

struct Request {
  MarkKind kind;
  std::string_view name;
};

std::optional<Request> parse_arguments(int count, char** arguments) {
  if (count == 2 && arguments[1][0] != '-') return Request{MarkKind::kNext, arguments[1]};
  if (count != 3) return std::nullopt;
  const std::string_view option = arguments[1];
  if (option == "--") return Request{MarkKind::kNext, arguments[2]};
  if (option == "--begin") return Request{MarkKind::kBegin, arguments[2]};
  if (option == "--end") return Request{MarkKind::kEnd, arguments[2]};
  return std::nullopt;
}

// Cuts a long name between two UTF-8 characters.
std::string_view shorten(std::string_view name) {
  if (name.size() <= kMaxNameBytes) return name;
  size_t size = kMaxNameBytes;
  while (size > kMaxNameBytes - 3 && (static_cast<unsigned char>(name[size]) & 0xC0U) == 0x80U) --size;
  return {name.data(), size};
}

void report(std::string_view problem) {
  (void)std::fprintf(stderr, "jobgauge-mark: the mark was not taken: %.*s\n",
                     static_cast<int>(problem.size()), problem.data());
}

void send_mark(const char* socket_path, const Request& request) {
  const std::string_view verb = verb_of(request.kind);
  const std::string_view name = shorten(request.name);
  std::array<char, kMaxNameBytes + 16> line;
  char* end = std::copy(verb.begin(), verb.end(), line.data());
  *end++ = ' ';
  end = std::replace_copy(name.begin(), name.end(), end, '\n', ' ');
  *end++ = '\n';

  ReplyBuffer buffer;
  auto reply = ask_mark_server(socket_path, {line.data(), static_cast<size_t>(end - line.data())}, buffer);
  // With no socket, this is another node of the job, or jobgauge has ended: that is outside jobgauge.
  if (!reply && errno != ENOENT && errno != ECONNREFUSED) report(std::strerror(errno));
  if (reply && take_until(*reply, ' ') != "ok") report(*reply);
}

}  // namespace
}  // namespace jobgauge

int main(int count, char** arguments) {
  using namespace jobgauge;
  if (count == 2 && (std::strcmp(arguments[1], "--help") == 0 || std::strcmp(arguments[1], "-h") == 0)) {
    return std::fputs(kUsage, stdout) < 0 ? 1 : 0;
  }
  const auto request = parse_arguments(count, arguments);
  if (!request) {
    (void)std::fputs(kUsage, stderr);
    return 2;
  }
  const char* socket_path = std::getenv(kSocketVariable);
  if (socket_path != nullptr && *socket_path != '\0') send_mark(socket_path, *request);
  return 0;
}
