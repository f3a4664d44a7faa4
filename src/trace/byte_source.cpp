#include "trace/byte_source.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "platform/file_system.hpp"

namespace backstall::trace {

ByteSource::ByteSource(platform::File file, std::error_code error) : file_(std::move(file)) {
  if (error) throw std::runtime_error(error.message());
  size_ = file_.size();
}

ByteSource ByteSource::of_file(const std::string& path) {
  const platform::FileKind kind = platform::kind_of_file(path);
  if (kind == platform::FileKind::kDeviceOrPipe)
    throw std::runtime_error("it is a pipe or a device; save it to a file first");
  if (kind == platform::FileKind::kFolder) return {{}, std::make_error_code(std::errc::is_a_directory)};
  std::error_code error;
  platform::File file = platform::File::open_to_read(path, error);
  return {std::move(file), error};
}

ByteSource ByteSource::of_file(const platform::File& open_file) {
  std::error_code error;
  platform::File file = open_file.reopen_to_read(error);
  return {std::move(file), error};
}

ByteSource ByteSource::of_memory(std::string_view bytes) {
  ByteSource source;
  source.memory_ = bytes;
  source.size_ = bytes.size();
  return source;
}

Bytes ByteSource::read(std::uint64_t offset, std::size_t size, std::string& storage) const {
  offset = std::min(offset, size_);
  size = std::min<std::uint64_t>(size, size_ - offset);
  if (file_) {
    storage.resize(size);
    storage.resize(file_.read_at(offset, storage));
  } else {
    storage = memory_.substr(offset, size);
  }
  return std::as_bytes(std::span(storage));
}

}  // namespace backstall::trace
