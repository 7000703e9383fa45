#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <optional>
#include <string_view>

namespace jobgauge {

class UnixAddress {
 public:
  // Returns nothing, with errno set, if the path is longer than a socket's may be.
  static std::optional<UnixAddress> of(std::string_view path) {
    UnixAddress address;
    if (path.size() >= sizeof address.raw_.sun_path) {
      errno = ENAMETOOLONG;
      return std::nullopt;
    }
    address.raw_.sun_family = AF_UNIX;
    path.copy(address.raw_.sun_path, path.size());
    return address;
  }

  [[nodiscard]] bool bind(int socket) const { return ::bind(socket, generic(), sizeof raw_) == 0; }
  [[nodiscard]] bool connect(int socket) const { return ::connect(socket, generic(), sizeof raw_) == 0; }

 private:
  [[nodiscard]] const sockaddr* generic() const { return reinterpret_cast<const sockaddr*>(&raw_); }

  sockaddr_un raw_{};
};

// Sends all of a short message or fails, and never raises SIGPIPE.
inline bool send_whole(int socket, std::string_view message) {
  return send(socket, message.data(), message.size(), MSG_NOSIGNAL) == static_cast<ssize_t>(message.size());
}

}  // namespace jobgauge
