#include "platform/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>

#include "platform/linux/descriptors.hpp"

namespace backstall::platform {

OutputFile::OutputFile(std::filesystem::path path, Readers readers)
    : path_(std::move(path)), readers_(readers), is_stream_(is_device_or_pipe(path_)) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path_, ignored)) {
    errno = EISDIR;
    fail();
  }
  if (is_stream_) {
    file_ = file_from(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file_) fail();
    return;
  }
  // Renaming would replace a link, or a file that its owner has protected.
  if (std::filesystem::exists(path_, ignored)) {
    if (access(path_.c_str(), W_OK) != 0) fail();
    if (std::filesystem::is_symlink(path_, ignored)) path_ = std::filesystem::canonical(path_);
  }
  // A draft without a name leaves nothing behind, even after kill -9. Not every file system supports it.
  const std::filesystem::path folder = std::filesystem::absolute(path_, ignored).parent_path();
  if (access(path_.c_str(), F_OK) != 0 && errno != ENOENT) fail();
  file_ = file_from(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (file_ && access(file_.own_path().c_str(), F_OK) == 0) return;
  std::string draft = path_.string() + ".draft-XXXXXX";
  file_ = file_from(mkostemp(draft.data(), O_CLOEXEC));
  if (!file_) fail();
  draft_path_ = std::move(draft);
}

OutputFile::~OutputFile() {
  if (!draft_path_.empty()) unlink(draft_path_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  size_ += bytes.size();
  if (!is_stream_ && exceeds_file_size_limit(size_)) {
    errno = EFBIG;
    fail();
  }
  if (!write_all(file_, std::as_bytes(std::span(bytes)))) fail();
}

// Sets the permissions, and finds out whether all writes have reached the disk.
void OutputFile::finish_draft(const std::filesystem::path& replaced) {
  const mode_t mask = umask(0);
  umask(mask);
  struct stat old {};
  if (readers_ == Readers::kUsual)
    fchmod(descriptor_of(file_), stat(replaced.c_str(), &old) == 0 ? old.st_mode & 0777 : 0666 & ~mask);
  // A network file system may tell of a full disk only when a descriptor is closed.
  const int copy = dup(descriptor_of(file_));
  if (copy >= 0 && close(copy) != 0 && errno != EINTR) fail();
}

// Gives the draft this name too. False if the name is taken.
bool OutputFile::link_as(const std::filesystem::path& path) const {
  const std::filesystem::path draft = draft_path_.empty() ? file_.own_path() : draft_path_;
  if (linkat(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  if (errno == EEXIST) return false;
  if (draft_path_.empty()) fail();
  // The file system may have no hard links.
  if (access(path.c_str(), F_OK) == 0) return false;
  if (std::rename(draft.c_str(), path.c_str()) != 0) fail();
  return true;
}

void OutputFile::commit() {
  if (is_stream_) return;
  finish_draft(path_);
  if (draft_path_.empty() && link_as(path_)) return;
  // Only a rename replaces a file in one step.
  for (int number = getpid(); draft_path_.empty(); ++number) {
    std::string draft = path_.string() + ".draft-" + std::to_string(number);
    if (link_as(draft)) draft_path_ = std::move(draft);
  }
  if (std::rename(draft_path_.c_str(), path_.c_str()) != 0) fail();
  draft_path_.clear();
}

void OutputFile::fail() const {
  const std::error_code error = last_error();
  throw std::system_error(error, "cannot write " + path_.string());
}

bool is_device_or_pipe(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

}  // namespace backstall::platform
