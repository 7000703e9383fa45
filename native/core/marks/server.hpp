#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "core/os/descriptor.hpp"
#include "core/sampling/watch.hpp"

namespace jobgauge {

// Takes marks for one watch from a Unix socket. It has a thread of its own, which sleeps between
// marks, so that ticks pay nothing for it and no client can hold them up.
class MarkServer {
 public:
  // When one more connects, the client that has been silent longest is dropped.
  static constexpr size_t kMaxClients = 512;

  // Replaces a socket at `path` only if nobody listens on it. Throws std::system_error.
  // `launcher` is the one process that may finish the watch, or 0.
  MarkServer(std::string path, std::shared_ptr<Watch> watch, pid_t launcher);
  MarkServer(const MarkServer&) = delete;
  MarkServer& operator=(const MarkServer&) = delete;
  // Removes the socket's file.
  ~MarkServer();

 private:
  struct Client {
    Descriptor socket;
    pid_t pid;
    Nanos heard_at;
    // The start of a line whose end has not arrived.
    std::string unread;
    // The numbers that the watch gave to this client's last two marks, or 0.
    size_t earlier_mark = 0;
    size_t later_mark = 0;
  };

  void run();
  void accept_client();
  bool serve(Client& client);
  std::string answer(std::string_view line, Client& client);

  std::string path_;
  std::shared_ptr<Watch> watch_;
  pid_t launcher_;
  Descriptor stop_;
  Descriptor listener_;
  std::vector<Client> clients_;
  std::thread thread_;
};

}  // namespace jobgauge
