#include "platform/output_file.hpp"

#include <string>
#include <utility>
#include <vector>

#include "platform/file_system.hpp"
#include "platform/windows/handle.hpp"
#include "platform/windows/open_file.hpp"
#include "platform/windows/user.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

// Unlike FILE_FLAG_DELETE_ON_CLOSE, this can be taken back.
bool set_deleted_on_close(const File& file, bool deleted) {
  FILE_DISPOSITION_INFO disposition{static_cast<BOOLEAN>(deleted)};
  return SetFileInformationByHandle(handle_of(file), FileDispositionInfo, &disposition, sizeof disposition) !=
         0;
}

bool failed_as_file_is_open() {
  return GetLastError() == ERROR_SHARING_VIOLATION || GetLastError() == ERROR_ACCESS_DENIED;
}

// A virus scanner or a reader may hold either file for a moment.
bool rename_patiently(const std::filesystem::path& from, const std::filesystem::path& to, DWORD flags) {
  constexpr DWORD kMaxPauseMilliseconds = 512;
  for (DWORD pause = 1;; pause *= 2) {
    if (MoveFileExW(unlimited_path(from).c_str(), unlimited_path(to).c_str(), flags) != 0) return true;
    if (!failed_as_file_is_open() || pause > kMaxPauseMilliseconds) return false;
    Sleep(pause);
  }
}

void copy_access_list(const std::filesystem::path& from, const File& to) {
  const std::wstring source = unlimited_path(from);
  DWORD size = 0;
  GetFileSecurityW(source.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<std::byte> descriptor(size);
  if (size > 0 &&
      GetFileSecurityW(source.c_str(), DACL_SECURITY_INFORMATION, descriptor.data(), size, &size) != 0)
    SetFileSecurityW(to.own_path().c_str(), DACL_SECURITY_INFORMATION, descriptor.data());
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path path, Readers readers)
    : path_(std::move(path)), readers_(readers), is_stream_(is_device_or_pipe(path_)) {
  if (is_stream_) {
    file_ = open_file(path_, GENERIC_WRITE);
    if (!file_) fail();
    return;
  }
  if (kind_of_file(path_) == FileKind::kFolder)
    throw std::system_error(std::make_error_code(std::errc::is_a_directory),
                            "cannot write " + path_.string());
  // After a colon, Windows would take the rest for a hidden stream of another file.
  if (path_.filename().native().find_first_of(L"<>:\"|?*") != std::wstring::npos) {
    SetLastError(ERROR_INVALID_NAME);
    fail();
  }
  // Renaming would replace a link, or a file that its owner has protected.
  const DWORD attributes = GetFileAttributesW(unlimited_path(path_).c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES) {
    const File old = open_file(path_, GENERIC_WRITE);
    if (!old && GetLastError() == ERROR_ACCESS_DENIED) fail();
    if (old && (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0) path_ = old.own_path();
  }
  OwnerOnlyAccess owner_only;
  do {
    draft_path_ =
        std::filesystem::path(unlimited_path(path_)).replace_filename("draft-" + random_name_ending());
    file_ = open_file(draft_path_, GENERIC_WRITE | DELETE, CREATE_NEW, FILE_ATTRIBUTE_NORMAL,
                      readers == Readers::kOwner ? owner_only.attributes() : nullptr);
  } while (!file_ && GetLastError() == ERROR_FILE_EXISTS);
  if (!file_) fail();
  // The draft then leaves nothing behind, even after TerminateProcess.
  set_deleted_on_close(file_, true);
}

OutputFile::~OutputFile() {
  file_ = File();
  if (!draft_path_.empty()) DeleteFileW(unlimited_path(draft_path_).c_str());
}

void OutputFile::write(std::string_view bytes) {
  size_ += bytes.size();
  if (!write_all(handle_of(file_), bytes)) fail();
}

void OutputFile::finish_draft(const std::filesystem::path& replaced) {
  if (!set_deleted_on_close(file_, false)) fail();
  if (readers_ == Readers::kUsual && !replaced.empty()) copy_access_list(replaced, file_);
  file_ = File();
}

// Gives the draft this name. False if the name is taken.
bool OutputFile::link_as(const std::filesystem::path& path) const {
  if (rename_patiently(draft_path_, path, 0)) return true;
  if (last_error() != std::errc::file_exists) fail();
  return false;
}

void OutputFile::commit() {
  if (is_stream_) return;
  finish_draft(path_);
  if (!rename_patiently(draft_path_, path_, MOVEFILE_REPLACE_EXISTING)) {
    // A file that a reader keeps open cannot be replaced in one step, but it can be moved away.
    const std::filesystem::path old = draft_path_.native() + L"-old";
    if (!failed_as_file_is_open() || !rename_patiently(path_, old, 0)) fail();
    if (!rename_patiently(draft_path_, path_, 0)) {
      const DWORD error = GetLastError();
      rename_patiently(old, path_, 0);
      SetLastError(error);
      fail();
    }
    delete_even_if_open(old, old.parent_path());
  }
  draft_path_.clear();
}

void OutputFile::fail() const {
  const std::error_code error = last_error();
  throw std::system_error(error, "cannot write " + path_.string());
}

// This goes by the name, as opening a pipe would use up the connection that its server waits for.
bool is_device_or_pipe(const std::filesystem::path& path) {
  if (equal_ignoring_case(path.native(), L"CONOUT$") || equal_ignoring_case(path.native(), L"CONIN$"))
    return true;
  // Windows turns a name such as NUL into \\.\NUL. A pipe is \\HOST\pipe\NAME, where the host may be a dot.
  const std::wstring full = unlimited_path(path);
  const std::size_t host_end = full.starts_with(LR"(\\)") ? full.find(L'\\', 2) : std::wstring::npos;
  if (host_end == std::wstring::npos) return false;
  const std::wstring_view rest = std::wstring_view(full).substr(host_end + 1);
  return equal_ignoring_case(rest.substr(0, 5), LR"(pipe\)") ||
         (full.starts_with(LR"(\\.\)") && rest.find(L'\\') == std::wstring_view::npos);
}

}  // namespace backstall::platform
