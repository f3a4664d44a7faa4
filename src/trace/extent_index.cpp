#include "trace/extent_index.hpp"

#include <map>
#include <utility>

#include "trace/format/container.hpp"

namespace backstall::trace {
namespace {

// Its size is 0 if no extent starts there, as when a thread died between reserving the space and writing.
ExtentHeader header_at(const ByteSource& file, std::uint64_t offset) {
  std::string storage;
  auto header = read_as<ExtentHeader>(file.read(offset, sizeof(ExtentHeader), storage));
  if (header.magic == ExtentHeader::kShortMagic)
    header = {header.magic, header.size, header.process, 1, offset, 0};
  const bool is_started =
      (header.magic == ExtentHeader::kMagic || header.magic == ExtentHeader::kShortMagic) &&
      header.size >= kExtentUnit && header.size <= ChunkHeader::kMaxBytes;
  return is_started ? header : ExtentHeader{};
}

}  // namespace

Bytes SpooledExtent::read_blocks(const ByteSource& file, std::string& storage) const {
  const std::size_t skipped = header.magic == ExtentHeader::kMagic ? sizeof header : ExtentHeader::kShortSize;
  const Bytes blocks = file.read(offset + skipped, header.size - skipped, storage);
  return header_at(file, offset).sequence == header.sequence ? blocks : Bytes();
}

void ExtentIndex::refresh(const ByteSource& file, const std::function<bool(std::uint64_t)>& may_be_recycled) {
  const std::vector<SpooledExtent> before = std::exchange(extents_, {});
  extents_.reserve(before.size() + 16);
  auto known = before.begin();
  for (std::uint64_t offset = kExtentUnit; offset < file.size();) {
    while (known != before.end() && known->offset < offset) ++known;
    const bool is_final = known != before.end() && known->offset == offset && known->header.sealed_at != 0 &&
                          !may_be_recycled(known->header.sequence);
    const ExtentHeader header = is_final ? known->header : header_at(file, offset);
    if (header.size != 0) extents_.push_back({offset, header});
    offset += header.size != 0 ? header.size : kExtentUnit;
  }
}

void ExtentIndex::seal_ended_processes(const platform::File& file, Nanos time) {
  std::map<std::uint32_t, bool> has_ended;
  std::map<std::uint32_t, Nanos> last_sealed;
  for (const auto& [offset, header] : extents_) {
    Nanos& last = last_sealed[header.process];
    last = std::max(last, header.sealed_at);
    if (header.sealed_at == 0 && !has_ended.contains(header.process))
      has_ended[header.process] = file.is_byte_locked(byte_of_process(header.process)) == false;
  }
  for (auto& [offset, header] : extents_) {
    if (header.sealed_at != 0 || !has_ended[header.process]) continue;
    header.sealed_at = std::max({time, last_sealed[header.process], Nanos{1}});
    // The process may have written more between the reading of the header and its end.
    header.has_lasting_records = 1;
  }
}

std::vector<SpooledExtent> ExtentIndex::oldest_first(const std::function<bool(std::uint64_t)>& wanted) const {
  std::vector<SpooledExtent> chosen;
  std::ranges::copy_if(extents_, std::back_inserter(chosen),
                       [&](const SpooledExtent& extent) { return wanted(extent.header.sequence); });
  std::ranges::sort(chosen, {}, [](const SpooledExtent& extent) {
    return std::tuple(extent.header.sealed_at == 0, extent.header.sealed_at, extent.header.sequence);
  });
  return chosen;
}

SpoolHeader read_spool_header(const ByteSource& file) {
  std::string storage;
  return read_as<SpoolHeader>(file.read(0, sizeof(SpoolHeader), storage));
}

}  // namespace backstall::trace
