#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/units.hpp"

namespace jobgauge {

struct Sample {
  // The time since the watch began.
  Nanos time = 0;
  Bytes needed = 0;
  // Charged memory and CPU time are zero where the target has no such figure.
  Bytes charged = 0;
  Nanos cpu = 0;
};

// Holds samples until they are taken, in bounded memory. When it is full, neighbours are merged into
// one that has the later time and the higher memory, so detail is lost and no peak is.
class SampleBuffer {
 public:
  explicit SampleBuffer(size_t capacity) : capacity_(std::max<size_t>(capacity / 2 * 2, 2)) {}

  // Adds a sample, but keeps only the first and the last of a run that differs in nothing but time.
  void add_unless_level(const Sample& sample) {
    const auto is_same = [&](const Sample& other) {
      return other.needed == sample.needed && other.charged == sample.charged && other.cpu == sample.cpu;
    };
    if (samples_.size() >= 2 && std::all_of(samples_.end() - 2, samples_.end(), is_same)) {
      samples_.back() = sample;
    } else {
      add(sample);
    }
  }

  void add(const Sample& sample) {
    if (in_last_ > 0 && in_last_ < stride_) {
      samples_.back() = merge(samples_.back(), sample);
      ++in_last_;
      return;
    }
    if (samples_.size() == capacity_) halve();
    samples_.push_back(sample);
    in_last_ = 1;
  }

  std::vector<Sample> take() {
    std::vector<Sample> taken = std::exchange(samples_, {});
    // Room is made for as many again, so that the sampling thread seldom allocates.
    samples_.reserve(std::min(taken.size() + taken.size() / 4, capacity_));
    stride_ = 1;
    in_last_ = 0;
    return taken;
  }

  [[nodiscard]] size_t size() const { return samples_.size(); }
  [[nodiscard]] size_t capacity() const { return capacity_; }

 private:
  static Sample merge(const Sample& earlier, const Sample& later) {
    return {later.time, std::max(earlier.needed, later.needed), std::max(earlier.charged, later.charged),
            later.cpu};
  }

  void halve() {
    const size_t half = capacity_ / 2;
    for (size_t index = 0; index < half; ++index) {
      samples_[index] = merge(samples_[2 * index], samples_[2 * index + 1]);
    }
    samples_.resize(half);
    stride_ *= 2;
  }

  size_t capacity_;
  std::vector<Sample> samples_;
  // How many samples each entry stands for, and how many the last one has had.
  std::int64_t stride_ = 1;
  std::int64_t in_last_ = 0;
};

}  // namespace jobgauge
