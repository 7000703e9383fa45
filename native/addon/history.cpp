#include "addon/history.hpp"

#include <functional>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "addon/convert.hpp"
#include "core/history/job_file.hpp"

namespace jobgauge::addon {
namespace {

// Runs some work on a thread of Node's pool, and settles a promise with the outcome.
class PoolTask : public Napi::AsyncWorker {
 public:
  static Napi::Promise start(Napi::Env env, std::function<void()> work) {
    // The task deletes itself once the promise has settled.
    auto* task = new PoolTask(env, std::move(work));
    task->Queue();
    return task->outcome_.Promise();
  }

 private:
  PoolTask(Napi::Env env, std::function<void()> work)
      : AsyncWorker(env), work_(std::move(work)), outcome_(env) {}

  void Execute() override {
    try {
      work_();
    } catch (const std::system_error& error) {
      failure_ = error;
    }
  }

  void OnOK() override {
    if (failure_) {
      outcome_.Reject(to_js(Env(), *failure_).Value());
    } else {
      outcome_.Resolve(Env().Undefined());
    }
  }

  void OnError(const Napi::Error& error) override { outcome_.Reject(error.Value()); }

  std::function<void()> work_;
  Napi::Promise::Deferred outcome_;
  std::optional<std::system_error> failure_;
};

std::string copy_of_buffer(const Napi::Value& value) {
  const auto buffer = value.As<Napi::Buffer<char>>();
  return {buffer.Data(), buffer.Length()};
}

}  // namespace

Napi::Value append_recording(const Napi::CallbackInfo& info) {
  const auto given = info[0].As<Napi::Object>();
  history::Appending appending{given.Get("recording").As<Napi::String>(),
                               given.Get("earlierName").As<Napi::String>(),
                               given.Get("offset").As<Napi::Number>(), copy_of_buffer(given.Get("bytes")),
                               given.Get("readerUid").As<Napi::Number>()};
  return PoolTask::start(info.Env(), [appending = std::move(appending)] { history::append(appending); });
}

Napi::Value file_job(const Napi::CallbackInfo& info) {
  const auto given = info[0].As<Napi::Object>();
  const auto text = [&](const char* key) { return given.Get(key).As<Napi::String>().Utf8Value(); };
  history::Filing filing{text("recording"),
                         text("destination"),
                         copy_of_buffer(given.Get("summary")),
                         given.Get("syncs").As<Napi::Boolean>(),
                         given.Get("ownerUid").As<Napi::Number>(),
                         text("row"),
                         text("index"),
                         text("ownerIndex")};
  return PoolTask::start(info.Env(), [filing = std::move(filing)] { history::file_job(filing); });
}

Napi::Value write_shared(const Napi::CallbackInfo& info) {
  return PoolTask::start(info.Env(), [path = info[0].As<Napi::String>().Utf8Value(),
                                      bytes = info[1].As<Napi::String>().Utf8Value(),
                                      owner = info[2].As<Napi::Number>().Uint32Value()] {
    history::write_shared(path, bytes, owner, true);
  });
}

}  // namespace jobgauge::addon
