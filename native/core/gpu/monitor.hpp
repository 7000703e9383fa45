#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "core/gpu/round.hpp"
#include "core/os/child.hpp"
#include "core/proc/own_helpers.hpp"

namespace jobgauge::gpu {

struct MonitorSpec {
  // The command line of gpu-reader.
  std::vector<std::string> words;
  // A reader that is this late is taken to hang.
  Nanos patience = 60 * kSecond;
};

// Runs gpu-reader, and passes its rounds on from a thread of its own. A reader that fails is started again,
// after a pause that doubles each time. Nothing here ever waits for the reader.
class Monitor {
 public:
  // Returns false to hear no more. When the reader fails, it gets a round that has only its `from`.
  using Listener = std::function<bool(const Round&)>;

  // Throws std::system_error if the thread cannot be started.
  explicit Monitor(MonitorSpec spec);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  void add(Listener listener);

 private:
  struct Reader {
    explicit Reader(const std::vector<std::string>& words) : child(words), declared(child.pid()) {}
    Child child;
    proc::OwnHelper declared;
  };

  void run();
  // These two return false once the monitor is being destroyed.
  bool hear_until_failure();
  bool rest(Nanos time);
  void tell(const Round& round);

  const MonitorSpec spec_;
  const Descriptor stop_;
  // Only the monitor's thread uses these two, once it has started.
  std::unique_ptr<Reader> reader_;
  std::vector<Listener> listeners_;

  std::mutex mutex_;
  std::vector<Listener> arriving_;
  bool has_failed_ = false;
  std::thread thread_;
};

}  // namespace jobgauge::gpu
