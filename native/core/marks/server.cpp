#include "core/marks/server.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/error.hpp"
#include "core/os/thread.hpp"
#include "core/os/unix_socket.hpp"
#include "core/text.hpp"

namespace jobgauge {
namespace {

constexpr size_t kMaxLineBytes = 4096;

Descriptor new_socket() { return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

bool is_abandoned_socket(const std::string& path, const UnixAddress& address) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) return false;
  const Descriptor probe = new_socket();
  return !address.connect(probe.get()) && errno == ECONNREFUSED;
}

Descriptor listen_at(const std::string& path) {
  const std::string failure = "cannot listen for marks at " + path;
  const auto address = UnixAddress::of(path);
  if (!address) throw_errno(failure, ENAMETOOLONG);
  if (is_abandoned_socket(path, *address)) unlink(path.c_str());
  Descriptor listener = new_socket();
  // The file that `bind` makes takes this mode, so it is never open to others.
  if (!listener || fchmod(listener.get(), S_IRUSR | S_IWUSR) != 0 || !address->bind(listener.get()) ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw_errno(failure);
  }
  return listener;
}

}  // namespace

MarkServer::MarkServer(std::string path, std::shared_ptr<Watch> watch, pid_t launcher)
    : path_(std::move(path)), watch_(std::move(watch)), launcher_(launcher), stop_(eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) throw_errno("cannot listen for marks");
  listener_ = listen_at(path_);
  try {
    thread_ = start_thread("jobgauge-marks", [this] { run(); });
  } catch (const std::system_error&) {
    unlink(path_.c_str());
    throw;
  }
}

MarkServer::~MarkServer() {
  unlink(path_.c_str());
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

void MarkServer::run() {
  request_prompt_wakeups();
  std::vector<pollfd> polled;
  for (;;) {
    polled = {{stop_.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
    for (const Client& client : clients_) polled.push_back({client.socket.get(), POLLIN, 0});
    if (poll(polled.data(), polled.size(), -1) < 0) continue;
    if (polled[0].revents != 0) return;

    for (size_t index = 0; index < clients_.size(); ++index) {
      if (polled[index + 2].revents != 0 && !serve(clients_[index])) clients_[index].socket.close();
    }
    clients_.erase(
        std::remove_if(clients_.begin(), clients_.end(), [](const Client& c) { return !c.socket; }),
        clients_.end());
    if (polled[1].revents != 0) accept_client();
  }
}

void MarkServer::accept_client() {
  Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  const bool out_of_descriptors = !socket && (errno == EMFILE || errno == ENFILE);
  if (clients_.size() == kMaxClients || (out_of_descriptors && !clients_.empty())) {
    clients_.erase(std::min_element(clients_.begin(), clients_.end(), [](const Client& a, const Client& b) {
      return a.heard_at < b.heard_at;
    }));
  } else if (out_of_descriptors) {
    // The listener stays readable, so without a pause this thread would spin.
    poll(nullptr, 0, 10);
  }
  if (!socket) return;

  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
  if (peer.uid != geteuid() && peer.uid != 0) {
    send_whole(socket.get(), "error the socket belongs to another user\n");
    return;
  }
  Client client{std::move(socket), peer.pid, monotonic_now(), {}};
  if (serve(client)) clients_.push_back(std::move(client));
}

// Answers the whole lines that have arrived. Returns false if the client is to be dropped.
bool MarkServer::serve(Client& client) {
  std::array<char, kMaxLineBytes> buffer;
  const ssize_t size = recv(client.socket.get(), buffer.data(), buffer.size(), 0);
  if (size <= 0) return size < 0 && errno == EAGAIN;
  client.heard_at = monotonic_now();
  client.unread.append(buffer.data(), static_cast<size_t>(size));

  std::string_view rest = client.unread;
  while (rest.find('\n') != std::string_view::npos) {
    // A client that does not read its answers loses them, and its marks still count.
    send_whole(client.socket.get(), answer(take_until(rest, '\n'), client));
  }
  client.unread.erase(0, client.unread.size() - rest.size());
  if (client.unread.size() < kMaxLineBytes) return true;
  send_whole(client.socket.get(), "error the line is too long\n");
  return false;
}

std::string MarkServer::answer(std::string_view line, Client& client) {
  if (!line.empty() && line.back() == '\r') line.remove_suffix(1);
  const std::string_view verb = take_until(line, ' ');
  if (verb == kFinishVerb && launcher_ != 0 && client.pid == launcher_) {
    watch_->finish();
    return "ok\n";
  }
  if (verb == kPeaksVerb) {
    if (client.later_mark == 0) return "error this connection has sent no mark\n";
    const Peaks peaks = watch_->peaks_between(client.earlier_mark, client.later_mark);
    const std::string charged = peaks.charged ? std::to_string(*peaks.charged) : "unavailable";
    return "ok " + std::to_string(peaks.needed) + ' ' + charged + '\n';
  }
  const auto kind = kind_of(verb);
  if (!kind) return "error expected mark, begin or end, a space and a name\n";
  size_t number = 0;
  const MarkResult result = watch_->mark({*kind, std::string(line)}, &number);
  if (result != MarkResult::kTaken) return std::string("error ") + describe(result) + "\n";
  client.earlier_mark = std::exchange(client.later_mark, number);
  return "ok\n";
}

}  // namespace jobgauge
