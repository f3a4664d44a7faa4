#include "backends/cuda/recording/module_image.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace backstall::cuda::recording {
namespace {

// What nvcc puts into a program. It points to a fat binary.
struct FatBinaryWrapper {
  static constexpr std::string_view kMagic = "\xb1\x43\x62\x46";
  std::uint32_t magic;
  std::uint32_t version;
  const char* fat_binary;
};

// NVIDIA does not document these two. Whatever does not fit them counts as machine code.
struct FatBinaryHeader {
  static constexpr std::string_view kMagic = "\x50\xed\x55\xba";
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t size;
};
struct FatBinaryEntry {
  enum Kind : std::uint16_t { kPtx = 1, kMachineCode = 2 };
  Kind kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t size;
  std::uint64_t unused;
  std::uint32_t code_version;
  std::uint32_t capability;
};

template <class Record>
Record record_at(const char* bytes) {
  Record record;
  std::memcpy(&record, bytes, sizeof record);
  return record;
}

// Machine code runs on the later devices of its own major version. Without any, the driver compiles the PTX.
ModuleImage examine_fat_binary(const char* image, int capability, std::size_t size) {
  if (size < sizeof(FatBinaryHeader)) return {};
  const auto header = record_at<FatBinaryHeader>(image);
  if (header.version != 1 || header.header_size > size || header.size > size - header.header_size) return {};
  const std::string_view whole(image, header.header_size + header.size);
  bool has_ptx = false;
  for (std::string_view rest = whole.substr(header.header_size); rest.size() >= sizeof(FatBinaryEntry);) {
    const auto entry = record_at<FatBinaryEntry>(&rest.front());
    const auto target = static_cast<int>(entry.capability);
    if (entry.header_size < sizeof entry || entry.header_size > rest.size() ||
        entry.size > rest.size() - entry.header_size ||
        (entry.kind == FatBinaryEntry::kMachineCode && target / 10 == capability / 10 &&
         target <= capability))
      return {};
    has_ptx = has_ptx || (entry.kind == FatBinaryEntry::kPtx && target <= capability);
    rest.remove_prefix(entry.header_size + entry.size);
  }
  return has_ptx ? ModuleImage{ModuleImage::kFatBinaryWithPtx, whole} : ModuleImage{};
}

}  // namespace

ModuleImage examine_image(const void* image, int capability, std::size_t size) {
  const char* bytes = static_cast<const char*>(image);
  if (bytes == nullptr) return {};
  const std::string_view start(bytes, strnlen(bytes, std::min<std::size_t>(size, 4)));
  if (start == FatBinaryWrapper::kMagic && size == std::string_view::npos)
    return examine_fat_binary(record_at<FatBinaryWrapper>(bytes).fat_binary, capability, size);
  if (start == FatBinaryHeader::kMagic) return examine_fat_binary(bytes, capability, size);
  const bool is_text = !start.empty() && std::ranges::all_of(start, [](unsigned char letter) {
    return letter < 0x7f && (letter >= ' ' || letter == '\n' || letter == '\r' || letter == '\t');
  });
  if (!is_text) return {};
  return {ModuleImage::kPtx,
          {bytes, size == std::string_view::npos ? std::strlen(bytes) : strnlen(bytes, size)}};
}

}  // namespace backstall::cuda::recording
