// Tells from the readings of a CPU clock when its time was used.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

// Visits each stretch of time with the CPU time that was used in it, evenly as far as anyone knows.
template <class Visitor>
void for_each_cpu_use(std::span<const CpuSample> samples, Visitor&& visit) {
  // The recorder reads every clock this often, and writes a sample only if it has moved. So after a long
  // silence, all the time was used just before the sample.
  constexpr Nanos kSampleInterval = 70 * kMillisecond;
  CpuSample last;
  for (const CpuSample& sample : samples) {
    if (sample.time <= last.time) continue;
    const Nanos cpu = std::max<Nanos>(sample.cpu - last.cpu, 0);
    const bool is_first = last.time == 0;
    visit(Interval{is_first ? 0 : std::max(last.time, sample.time - std::max(cpu, kSampleInterval)),
                   sample.time},
          cpu);
    last = sample;
  }
}

}  // namespace backstall::model
