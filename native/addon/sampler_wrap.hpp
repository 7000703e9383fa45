#pragma once

#include <napi.h>

#include <cstdint>
#include <map>
#include <memory>

#include "core/gpu/monitor.hpp"
#include "core/marks/server.hpp"
#include "core/sampling/batch_turns.hpp"
#include "core/sampling/sampler.hpp"

namespace jobgauge::addon {

// `NativeSampler` of src/base/addon/types.ts. Every method is called on the JavaScript thread.
class SamplerWrap : public Napi::ObjectWrap<SamplerWrap> {
 public:
  static Napi::Function define(Napi::Env env);

  explicit SamplerWrap(const Napi::CallbackInfo& info);
  SamplerWrap(const SamplerWrap&) = delete;
  SamplerWrap& operator=(const SamplerWrap&) = delete;
  ~SamplerWrap() override;

 private:
  struct Entry {
    std::shared_ptr<Watch> watch;
    // The same watch, if it is an adaptive one.
    std::shared_ptr<AdaptiveWatch> adaptive;
    std::unique_ptr<MarkServer> marks;
    bool is_patient = false;
  };

  // This holds everything that has a thread. When a worker is terminated, this object and the thread-safe
  // function are finalized in either order, and the threads must have been joined by the end of the first.
  struct Threads {
    std::unique_ptr<Sampler> sampler;
    // Each of these two is opened for the first target that needs it.
    std::shared_ptr<energy::Meter> meter;
    std::unique_ptr<gpu::Monitor> gpus;
    std::map<std::uint32_t, Entry> entries;

    // Returns whether the threads were still running.
    bool stop();
  };

  Napi::Value start(const Napi::CallbackInfo& info);
  void listen(const Napi::CallbackInfo& info);
  Napi::Value mark(const Napi::CallbackInfo& info);
  Napi::Value due(const Napi::CallbackInfo& info);
  Napi::Value take(const Napi::CallbackInfo& info);
  Napi::Value gauges(const Napi::CallbackInfo& info);
  void reweigh(const Napi::CallbackInfo& info);
  void give_gpus(const Napi::CallbackInfo& info);
  void pin(const Napi::CallbackInfo& info);
  Napi::Value stretch(const Napi::CallbackInfo& info);
  void finish(const Napi::CallbackInfo& info);
  Napi::Value status(const Napi::CallbackInfo& info);
  void remove(const Napi::CallbackInfo& info);
  void close(const Napi::CallbackInfo& info);

  Sampler& running(const Napi::CallbackInfo& info);
  Entry& entry(const Napi::CallbackInfo& info);
  AdaptiveWatch& adaptive(const Napi::CallbackInfo& info);

  std::shared_ptr<Threads> threads_ = std::make_shared<Threads>();
  Napi::ThreadSafeFunction on_event_;
  std::uint32_t last_id_ = 0;
  BatchTurns turns_;
};

}  // namespace jobgauge::addon
