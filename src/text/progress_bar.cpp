#include "text/progress_bar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "platform/clock.hpp"
#include "text/terminal.hpp"

namespace backstall {

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)),
      enabled_(is_capable_terminal(platform::StandardStream::kError)),
      next_draw_(platform::monotonic_time() + 200 * kMillisecond) {}

ProgressBar::~ProgressBar() {
  if (drawn_) erase();
}

void ProgressBar::erase() {
  if (is_capable_terminal(platform::StandardStream::kError)) platform::write_to_standard_error("\r\x1b[K");
}

void ProgressBar::show(double done) {
  constexpr std::size_t kCells = 30;
  if (!enabled_ || platform::monotonic_time() < next_draw_) return;
  next_draw_ = platform::monotonic_time() + 50 * kMillisecond;
  drawn_ = true;
  done = std::clamp(done, 0.0, 1.0);
  platform::write_to_standard_error(fmt::format("\r{} [{:<{}}] {:3.0f}%", label_,
                                                std::string(static_cast<std::size_t>(done * kCells), '#'),
                                                kCells, 100 * done));
}

}  // namespace backstall
