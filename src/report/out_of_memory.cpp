#include "report/out_of_memory.hpp"

#include <fmt/core.h>

#include <new>
#include <optional>
#include <stdexcept>

#include "report/wording.hpp"
#include "text/units.hpp"
#include "trace/reader.hpp"

namespace backstall::report {
namespace {

// Returns nothing if a file is not a recording, or if there is too little memory even to read it piece by
// piece.
std::optional<std::uint64_t> unpacked_size_of(const std::vector<std::string>& files) {
  std::uint64_t bytes = 0;
  const auto count = [&](std::uint32_t /*process*/, const trace::Block& block, double /*done*/) {
    bytes += sizeof block.header;
    block.for_each_record([&](const trace::RecordView& record) {
      constexpr std::size_t kFullSize =
          sizeof(trace::Call) + sizeof(trace::Command) + sizeof(trace::Transfer);
      bytes += record.header.kind == trace::Kind::kRepeatedCall
                   ? kFullSize * (1U + record.as<trace::RepeatedCall>().followers_entered)
                   : record.header.size;
    });
  };
  try {
    for (const std::string& file : files) std::ignore = trace::open_recording(file)->for_each_block(count);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return bytes;
}

std::string out_of_memory_text(const std::vector<std::string>& files, double memory_per_byte) {
  constexpr std::size_t kMaxNamedFiles = 3;
  const std::string names = files.size() <= kMaxNamedFiles
                                ? joined(files, " and ")
                                : files.front() + " and " + count_text(files.size() - 1, "more file");
  const std::optional<std::uint64_t> bytes = unpacked_size_of(files);
  if (!bytes) return fmt::format("out of memory while analysing {}; make more memory available", names);
  const auto needed = static_cast<std::uint64_t>(static_cast<double>(*bytes) * memory_per_byte);
  return fmt::format(
      "out of memory: {} {} to {}, and the report needs about {}; make more memory "
      "available, or record less with --duration or --max-size",
      names, files.size() == 1 ? "unpacks" : "unpack", bytes_text(*bytes), bytes_text(needed));
}

}  // namespace

void explain_out_of_memory(const std::vector<std::string>& files, const std::function<void()>& analyse,
                           double memory_per_byte) {
  try {
    analyse();
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(out_of_memory_text(files, memory_per_byte));
  }
}

}  // namespace backstall::report
