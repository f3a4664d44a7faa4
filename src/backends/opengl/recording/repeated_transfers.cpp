#include "backends/opengl/recording/repeated_transfers.hpp"

#include <bit>

#include "runtime/recorder/digests.hpp"

namespace backstall::opengl::recording {

void RepeatedTransfers::remember(const runtime::ThreadLog& log, const Call& call,
                                 const runtime::CallRecord& record, const HostTransfer& transfer) {
  // With the bindings, these decide a transfer's object and its shape.
  constexpr std::array kCompared{Parameter::kTarget, Parameter::kBuffer,   Parameter::kTexture,
                                 Parameter::kSize,   Parameter::kLevel,    Parameter::kWidth,
                                 Parameter::kHeight, Parameter::kDepth,    Parameter::kFormat,
                                 Parameter::kType,   Parameter::kImageSize};
  const auto [start, end] = record.span();
  if (api::operation_of(call.function) != trace::Operation::kTransfer || !record.is_latest() ||
      end - start >= runtime::kSlowCall || transfer.host.bytes() >= runtime::kMinDigestBytes) {
    return;
  }
  log_ = &log;
  call_records_ = log.call_records;
  function_ = call.function;
  words_ = call.words;
  compared_words_ = 0;
  for (const Parameter parameter : kCompared) {
    if (call.has(parameter)) compared_words_ |= 1U << call.positions.at(static_cast<std::size_t>(parameter));
  }
  skipped_bytes_ = transfer.host.address - call.get(Parameter::kData);
  max_offset_ = transfer.max_offset;
}

bool RepeatedTransfers::is_repeated_by(const Call& call) const {
  if (call.function != function_) return false;
  for (std::uint32_t bits = compared_words_; bits != 0; bits &= bits - 1) {
    const auto position = static_cast<std::size_t>(std::countr_zero(bits));
    if (call.words[position] != words_[position]) return false;
  }
  return call.get(Parameter::kData) != 0 && call.size(Parameter::kOffset) <= max_offset_;
}

std::optional<runtime::RepeatedCallRecord> RepeatedTransfers::begin(runtime::ThreadLog& log,
                                                                    const Call& call) noexcept {
  // Programs often ask for errors after each call, which changes nothing.
  if (log_ == nullptr || call.effect == Effect::kAskError) return std::nullopt;
  if (log_ == &log && call_records_ == log.call_records && is_repeated_by(call)) {
    const std::uint64_t address = call.get(Parameter::kData) + skipped_bytes_;
    if (auto record = runtime::RepeatedCallRecord::begin(log, api::id_of(function_), address)) return record;
  }
  forget();
  return std::nullopt;
}

}  // namespace backstall::opengl::recording
