#include "platform/cores.hpp"

#include <windows.h>

#include <algorithm>
#include <bit>

namespace backstall::platform {

int usable_cores() {
  constexpr DWORD kWholeMachine = 10000;
  constexpr DWORD kCapped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  const DWORD all = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  // The mask is empty if the process has threads in several groups of processors.
  DWORD cores = allowed != 0 ? std::popcount(allowed) : all;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION quota{};
  if (QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &quota, sizeof quota, nullptr) !=
          0 &&
      (quota.ControlFlags & kCapped) == kCapped)
    cores = std::min(cores, (all * quota.CpuRate + kWholeMachine - 1) / kWholeMachine);
  return std::max(static_cast<int>(cores), 1);
}

}  // namespace backstall::platform
