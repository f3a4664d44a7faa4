// Records a run of small transfers that differ only in their position, such as reads of single pixels. A full
// record of one would take longer than the transfer does.

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "backends/opengl/state/bindings.hpp"
#include "base/host_region.hpp"
#include "runtime/recorder/call_record.hpp"
#include "runtime/recorder/repeated_call_record.hpp"

namespace backstall::opengl::recording {

// The host's side of a transfer that has been recorded in full.
struct HostTransfer {
  HostRegion host;
  std::uint64_t max_offset = UINT64_MAX;  // The driver refuses a larger offset into the buffer.
};

// Keeps one context's latest transfer, until a call of another kind comes.
class RepeatedTransfers {
 public:
  void remember(const runtime::ThreadLog& log, const Call& call, const runtime::CallRecord& record,
                const HostTransfer& transfer);
  void forget() { log_ = nullptr; }

  // Call it before each of the context's calls. It starts the record if the call repeats the latest transfer.
  std::optional<runtime::RepeatedCallRecord> begin(runtime::ThreadLog& log, const Call& call) noexcept;

 private:
  [[nodiscard]] bool is_repeated_by(const Call& call) const;

  const runtime::ThreadLog* log_ = nullptr;  // Null if there is no transfer to repeat.
  std::uint64_t call_records_ = 0;
  api::Function function_ = api::Function::kNone;
  std::array<Word, Call::kMaxArguments> words_{};
  std::uint32_t compared_words_ = 0;  // One bit for each.
  std::uint64_t skipped_bytes_ = 0;   // From the call's pointer to the first byte that it copies.
  std::uint64_t max_offset_ = 0;
};

}  // namespace backstall::opengl::recording
