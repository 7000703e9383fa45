// Messages on a socket, each a verb, a space and an argument, ended by a NUL.
// src/core/measure/launcher/launcher.ts lists those between the launcher and the process that samples.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "core/os/descriptor.hpp"
#include "core/os/error.hpp"
#include "core/os/unix_socket.hpp"
#include "core/text.hpp"
#include "tools/failure.hpp"

namespace jobgauge::launcher {

// One end of the pair is the launcher's, and the other is for the process that it forks.
struct SocketPair {
  Descriptor ours;
  Descriptor theirs;
};

inline SocketPair socket_pair(int type = SOCK_STREAM) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot make a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

struct Message {
  std::string verb;
  std::string argument;

  [[nodiscard]] int number() const { return static_cast<int>(parse_number(argument).value_or(0)); }
};

class Channel {
 public:
  Channel() = default;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
  void close() { socket_.close(); }

  // Sends a message, and ignores a failure: `receive` notices a peer that has gone.
  void send(const std::string& verb, const std::string& argument) const {
    send_whole(socket_.get(), verb + ' ' + argument + '\0');
  }

  // Reads what has arrived, and closes the channel if the peer has.
  void receive(int flags) {
    if (!is_open()) return;
    std::array<char, 16384> buffer;
    const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), flags);
    if (size > 0) {
      unread_.append(buffer.data(), static_cast<size_t>(size));
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
      close();
    }
  }

  // Returns the next whole message among those received, if there is one.
  std::optional<Message> next() {
    const size_t end = unread_.find('\0');
    if (end == std::string::npos) return std::nullopt;
    std::string_view text(unread_.data(), end);
    Message message{std::string(take_until(text, ' ')), std::string(text)};
    unread_.erase(0, end + 1);
    return message;
  }

 private:
  Descriptor socket_;
  std::string unread_;
};

}  // namespace jobgauge::launcher
