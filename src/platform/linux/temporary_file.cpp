#include "platform/temporary_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "platform/environment.hpp"
#include "platform/linux/descriptors.hpp"

namespace backstall::platform {

TemporaryFile::TemporaryFile() : folder_(environment_variable("TMPDIR")) {
  if (folder_.empty()) folder_ = "/tmp";
  std::string path = folder_ + "/backstall-XXXXXX";
  file_ = file_from(mkostemp(path.data(), O_CLOEXEC));
  if (!file_) fail(last_error());
  unlink(path.c_str());
}

void TemporaryFile::append(std::span<const std::byte> bytes) {
  if (exceeds_file_size_limit(size_ + bytes.size())) fail(std::make_error_code(std::errc::file_too_large));
  if (!write_all(file_, bytes)) fail(last_error());
  size_ += bytes.size();
}

TemporaryFolder::TemporaryFolder(const std::string& prefix, const std::string& purpose) {
  std::string path = prefix + "XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    const std::error_code error = last_error();
    throw std::system_error(error, "cannot write " + purpose);
  }
  path_ = path;
}

}  // namespace backstall::platform
