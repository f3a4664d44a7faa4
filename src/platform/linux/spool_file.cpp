#include "platform/spool_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace backstall::platform {

SpoolFile::SpoolFile() {
  const char* folder = std::getenv("TMPDIR");
  folder_ = folder != nullptr && *folder != '\0' ? folder : "/tmp";
  std::string path = folder_ + "/backstall-XXXXXX";
  file_ = FileDescriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!file_) fail();
  unlink(path.c_str());
}

void SpoolFile::append(std::span<const std::byte> bytes) {
  if (exceeds_file_size_limit(size_ + bytes.size())) {
    errno = EFBIG;
    fail();
  }
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail();
    bytes = bytes.subspan(static_cast<std::size_t>(written));
    size_ += static_cast<std::uint64_t>(written);
  }
}

std::string SpoolFile::path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

Mapping SpoolFile::map() const {
  if (size_ == 0) return {};
  Mapping mapping = Mapping::read_file(path());
  if (!mapping) fail();
  return mapping;
}

void SpoolFile::fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot use a temporary file in " + folder_);
}

}  // namespace backstall::platform
