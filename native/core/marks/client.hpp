#pragma once

#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>

#include "core/os/clock.hpp"
#include "core/os/descriptor.hpp"
#include "core/os/unix_socket.hpp"

namespace jobgauge {

using ReplyBuffer = std::array<char, 256>;

// Sends one line to a mark socket and waits for the answer, for a second at most in all. Returns the
// answer without its newline, or nothing with errno set.
inline std::optional<std::string_view> ask_mark_server(std::string_view path, std::string_view line,
                                                       ReplyBuffer& reply) {
  const Nanos deadline = monotonic_now() + kSecond;
  const auto address = UnixAddress::of(path);
  if (!address) return std::nullopt;
  const Descriptor server(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // This bounds `connect` too, which blocks while the server's queue is full.
  const timeval timeout{1, 0};
  setsockopt(server.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  if (!address->connect(server.get())) return std::nullopt;
  // A server that turns us away says why and hangs up, so there may be an answer even if this fails.
  send_whole(server.get(), line);

  pollfd readable{server.get(), POLLIN, 0};
  const timespec left = to_timespec(std::max<Nanos>(deadline - monotonic_now(), 0));
  errno = ETIMEDOUT;
  if (ppoll(&readable, 1, &left, nullptr) <= 0) return std::nullopt;
  errno = ECONNRESET;
  const ssize_t size = recv(server.get(), reply.data(), reply.size(), 0);
  if (size <= 0) return std::nullopt;
  return std::string_view(reply.data(), static_cast<size_t>(size) - 1);
}

}  // namespace jobgauge
