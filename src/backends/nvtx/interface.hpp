// The part of NVTX's binary interface that a tool needs in order to receive ranges. It is the same in
// versions 2 and 3.

#pragma once

#include <cstddef>
#include <cstdint>

namespace backstall::nvtx {

struct EventAttributes {
  enum MessageType : std::int32_t { kNarrow = 1, kWide = 2, kRegistered = 3 };

  std::uint16_t version;
  std::uint16_t size;
  std::uint32_t category;
  std::int32_t colour_type;
  std::uint32_t colour;
  std::int32_t payload_type;
  std::int32_t reserved;
  std::uint64_t payload;
  MessageType message_type;
  const void* message;
};

// A module's table has, for each function, the address of the pointer through which the program calls it.
enum Module : int { kCore = 1, kDomains = 5 };
using Slot = void (**)();

enum CoreFunction : unsigned {
  kRangeStartEx = 4,
  kRangeStartA,
  kRangeStartW,
  kRangeEnd,
  kRangePushEx,
  kRangePushA,
  kRangePushW,
  kRangePop,
};
enum DomainFunction : unsigned {
  kDomainRangeStartEx = 2,
  kDomainRangeEnd,
  kDomainRangePushEx,
  kDomainRangePop,
  kDomainRegisterStringA = 10,
  kDomainRegisterStringW,
  kDomainCreateA,
  kDomainCreateW,
};

struct CallbackTable {
  static constexpr std::uint32_t kId = 1;

  std::size_t size;
  int (*get_module_functions)(Module module, Slot** table, unsigned* highest_function);
};
using GetExportTable = const void* (*)(std::uint32_t id);

// What a push or a pop returns when no tool counts the depth.
inline constexpr int kDepthNotTracked = -2;

}  // namespace backstall::nvtx
