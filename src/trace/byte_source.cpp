#include "trace/byte_source.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

namespace backstall::trace {

ByteSource ByteSource::of_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored))
    throw std::runtime_error("it is a pipe or a device; save it to a file first");
  ByteSource source;
  std::error_code error;
  source.file_ = platform::File::open_to_read(path, error);
  if (error) throw std::runtime_error(error.message());
  source.size_ = std::filesystem::file_size(path);
  return source;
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
