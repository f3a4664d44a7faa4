// Each example is one source file and two programs: NAME-wasteful has the waste, and NAME-improved follows
// the advice.

#pragma once

#include "session.hpp"

namespace example {

void wasteful(Session& session);
void improved(Session& session);

// Prints the wall and CPU time of its own lifetime. It covers the part in which the two programs differ.
class Stopwatch {
 public:
  Stopwatch() = default;
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch();

 private:
  double start_ = seconds_now();
  double cpu_start_ = cpu_seconds_now();
};

}  // namespace example
