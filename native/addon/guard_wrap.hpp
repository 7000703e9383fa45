#pragma once

#include <napi.h>

#include <memory>

#include "core/guard/guard.hpp"

namespace jobgauge::addon {

// `NativeGuard` of src/base/addon/guard-types.ts. Every method is called on the JavaScript thread.
class GuardWrap : public Napi::ObjectWrap<GuardWrap> {
 public:
  static Napi::Function define(Napi::Env env);

  explicit GuardWrap(const Napi::CallbackInfo& info);
  GuardWrap(const GuardWrap&) = delete;
  GuardWrap& operator=(const GuardWrap&) = delete;
  ~GuardWrap() override;

 private:
  Napi::Value add(const Napi::CallbackInfo& info);
  void set_terms(const Napi::CallbackInfo& info);
  void set_freezer(const Napi::CallbackInfo& info);
  void thaw(const Napi::CallbackInfo& info);
  void stop_freezing(const Napi::CallbackInfo& info);
  Napi::Value status(const Napi::CallbackInfo& info);
  Napi::Value news(const Napi::CallbackInfo& info);
  void remove(const Napi::CallbackInfo& info);
  void set_pool_size(const Napi::CallbackInfo& info);
  Napi::Value lent_bytes(const Napi::CallbackInfo& info);
  Napi::Value cpu_clock(const Napi::CallbackInfo& info);
  void close(const Napi::CallbackInfo& info);

  guard::Guard& running(const Napi::CallbackInfo& info);
  void stop();

  // The guard is shared with the finalizer of `on_news_`, which may run before this object's destructor and
  // must then join the guard's thread.
  std::shared_ptr<std::unique_ptr<guard::Guard>> guard_ = std::make_shared<std::unique_ptr<guard::Guard>>();
  Napi::ThreadSafeFunction on_news_;
};

// `Addon.thaw`: thaws a job whose marker file shows that a guard froze it. It needs no running guard.
void thaw_marked(const Napi::CallbackInfo& info);

}  // namespace jobgauge::addon
