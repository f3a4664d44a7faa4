#include "trace/spool_history.hpp"

#include <algorithm>

namespace backstall::trace {
namespace {

void append(std::string& text, std::uint64_t number) {
  text.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::string_view take(std::string_view& text, std::size_t size) {
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(taken.size());
  return taken;
}

std::uint64_t take_number(std::string_view& text) {
  return read_as<std::uint64_t>(std::as_bytes(std::span(take(text, sizeof(std::uint64_t)))));
}

}  // namespace

void SequenceSet::insert(std::uint64_t sequence) {
  // No spool has this many extents at once, so a longer jump is damage.
  constexpr std::uint64_t kMaxJump = 1 << 20;
  for (horizon = std::max(horizon, sequence - std::min(sequence, kMaxJump));
       horizon <= sequence && horizon != UINT64_MAX; ++horizon)
    exceptions.insert(exceptions.end(), horizon);
  exceptions.erase(sequence);
}

bool SequenceSet::includes(const SequenceSet& other) const {
  return other.horizon <= horizon &&
         std::ranges::none_of(exceptions, [&](std::uint64_t sequence) { return other.contains(sequence); });
}

// The file is 64-bit numbers: the time, the horizon, the count of exceptions and the exceptions. Then each
// process has its number, the size of its blocks, and the blocks.
SavedHistory SavedHistory::parse(std::string_view text) {
  SavedHistory saved;
  if (text.empty()) return saved;
  saved.until = static_cast<Nanos>(take_number(text) & (UINT64_MAX >> 10));
  saved.absorbed.horizon = take_number(text);
  for (std::uint64_t count = take_number(text); count > 0 && !text.empty(); --count)
    saved.absorbed.exceptions.insert(take_number(text));
  while (!text.empty()) {
    const auto process = static_cast<std::uint32_t>(take_number(text));
    const std::uint64_t size = take_number(text);
    saved.blocks[process] = take(text, size);
  }
  return saved;
}

SavedHistory SavedHistory::in_folder(const std::string& folder) {
  const platform::Mapping file = platform::Mapping::read_file(folder + "/" + kHistoryFile);
  return parse({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()});
}

std::string SavedHistory::text() const {
  std::string text;
  append(text, static_cast<std::uint64_t>(until));
  append(text, absorbed.horizon);
  append(text, absorbed.exceptions.size());
  for (const std::uint64_t sequence : absorbed.exceptions) append(text, sequence);
  for (const auto& [process, bytes] : blocks) {
    append(text, process);
    append(text, bytes.size());
    text += bytes;
  }
  return text;
}

SpoolHistory::SpoolHistory(const SavedHistory& saved) : absorbed_(saved.absorbed), until_(saved.until) {
  for (const auto& [process, bytes] : saved.blocks) {
    LiveObjects& objects = processes_[process];
    split_into_blocks(std::as_bytes(std::span(bytes)), [&](const Block& block) { objects.absorb(block); });
  }
}

bool SpoolHistory::absorb(const ByteSource& file, const SpooledExtent& extent) {
  if (extent.header.has_lasting_records != 0) {
    const Bytes blocks = extent.read_blocks(file, storage_);
    if (blocks.empty()) return false;
    LiveObjects& objects = processes_[extent.header.process];
    split_into_blocks(blocks, [&](const Block& block) { objects.absorb(block); });
  }
  absorbed_.insert(extent.header.sequence);
  until_ = std::max(until_, extent.header.sealed_at);
  return true;
}

void SpoolHistory::forget_ended_processes(const ExtentIndex& index) {
  std::set<std::uint32_t> with_extents;
  for (const SpooledExtent& extent : index.extents()) {
    if (!absorbed_.contains(extent.header.sequence)) with_extents.insert(extent.header.process);
  }
  std::erase_if(processes_, [&](const auto& entry) { return !with_extents.contains(entry.first); });
}

SavedHistory SpoolHistory::saved() const {
  SavedHistory saved{absorbed_, until_};
  for (const auto& [process, objects] : processes_) saved.blocks[process] = objects.blocks();
  return saved;
}

}  // namespace backstall::trace
