// What the scenarios of every API share: their arguments, their output and their test data.

#pragma once

#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace scenario {

// Keeps main's arguments, and returns the first, which names the scenario.
std::string take_arguments(int count, char** arguments);

// The command-line arguments after the scenario's name.
const std::string& word(std::size_t position);
std::size_t number(std::size_t position);

void say(const char* what, long long value);
void say_hash(const char* what, std::span<const char> bytes);

// Pseudo-random bytes, so that a misplaced byte or row changes the result.
std::vector<char> pattern(std::size_t size, unsigned seed = 1);

inline void pause(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

// Waits for something that a driver's thread does shortly after a wait has ended. It gives up after about ten
// seconds, so that the caller can print what it sees instead.
inline void pause_until(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 10'000 && !holds(); ++tries) pause(1);
}

// Does the job of std::latch. MinGW's libstdc++ 12 can lose the wake-up of a latch or of an atomic's wait,
// which then never ends (GCC bug 106183).
class Latch {
 public:
  explicit Latch(std::size_t count) : left_(count) {}

  void count_down() { --left_; }
  void wait() const {
    while (left_ > 0) pause(1);
  }

 private:
  std::atomic<std::size_t> left_;
};

}  // namespace scenario
