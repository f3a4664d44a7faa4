#include "trace/source.hpp"

#include <cerrno>
#include <filesystem>
#include <stdexcept>

namespace backstall::trace {

Source Source::of_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored))
    throw std::runtime_error("it is a pipe or a device; save it to a file first");
  Source source;
  source.file_ = platform::open_to_read(path);
  if (!source.file_) throw std::runtime_error(std::strerror(errno));
  source.size_ = std::filesystem::file_size(path);
  return source;
}

Source Source::of_memory(std::string_view bytes) {
  Source source;
  source.memory_ = bytes;
  source.size_ = bytes.size();
  return source;
}

Bytes Source::read(std::uint64_t offset, std::size_t size, std::string& storage) const {
  offset = std::min(offset, size_);
  size = std::min<std::uint64_t>(size, size_ - offset);
  if (file_) {
    storage.resize(size);
    storage.resize(platform::read_at(file_, offset, storage));
  } else {
    storage = memory_.substr(offset, size);
  }
  return std::as_bytes(std::span(storage));
}

}  // namespace backstall::trace
