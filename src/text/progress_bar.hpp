// A progress bar on standard error.

#pragma once

#include <string>

#include "base/time.hpp"

namespace backstall {

// The bar is drawn only if standard error is a terminal, and only after 200 ms, so quick work shows none.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // `done` is from 0 to 1.
  void show(double done);
  // Clears the current line. This also removes a bar that another process left behind.
  static void erase();

 private:
  std::string label_;
  bool enabled_;
  bool drawn_ = false;
  Nanos next_draw_;
};

}  // namespace backstall
