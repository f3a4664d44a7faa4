#include "platform/file.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "platform/caller_state.hpp"
#include "platform/output_file.hpp"
#include "platform/windows/handle.hpp"
#include "platform/windows/open_file.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

constexpr DWORD upper_half(std::uint64_t number) { return static_cast<DWORD>(number >> 32); }
constexpr DWORD lower_half(std::uint64_t number) { return static_cast<DWORD>(number); }

OVERLAPPED file_position(std::uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = lower_half(offset);
  position.OffsetHigh = upper_half(offset);
  return position;
}

// A locked byte cannot be read or written by others, so the locks lie far beyond the end of any file.
OVERLAPPED lock_position(std::uint64_t offset) { return file_position((std::uint64_t{1} << 62) + offset); }

File open_with_error(const std::filesystem::path& path, DWORD access, std::error_code& error) {
  File file = open_file(path, access);
  error = file ? std::error_code() : last_error();
  return file;
}

struct FileIdentity {
  DWORD volume = 0;
  std::uint64_t index = 0;  // 0 for a pipe or a device, and on a file system that does not number its files.

  bool operator==(const FileIdentity&) const = default;
};

FileIdentity identity_of_file(const File& file) {
  BY_HANDLE_FILE_INFORMATION about{};
  if (!file || GetFileType(handle_of(file)) != FILE_TYPE_DISK ||
      GetFileInformationByHandle(handle_of(file), &about) == 0)
    return {};
  return {about.dwVolumeSerialNumber, std::uint64_t{about.nFileIndexHigh} << 32 | about.nFileIndexLow};
}

File copy_file_handle(HANDLE process, HANDLE file) {
  HANDLE copy = nullptr;
  DuplicateHandle(process, file, GetCurrentProcess(), &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
  return file_from(copy);
}

// `offset` must be a multiple of 64 KiB. Null after a failure.
void* map_file_view(const File& file, std::uint64_t offset, std::size_t size, bool is_writable) {
  const std::uint64_t end = offset + size;
  Handle section(CreateFileMappingW(handle_of(file), nullptr, is_writable ? PAGE_READWRITE : PAGE_READONLY,
                                    upper_half(end), lower_half(end), nullptr));
  if (!section) return nullptr;
  void* view = MapViewOfFile(section.get(), is_writable ? FILE_MAP_WRITE : FILE_MAP_READ, upper_half(offset),
                             lower_half(offset), size);
  const SavedErrorState saved;
  section = Handle();
  return view;
}

}  // namespace

File::~File() {
  const SavedErrorState saved;
  if (*this) CloseHandle(handle_of(*this));
}

File File::open_to_read(const std::filesystem::path& path, std::error_code& error) {
  return open_with_error(path, GENERIC_READ, error);
}

File File::open_to_update(const std::filesystem::path& path, std::error_code& error) {
  return open_with_error(path, GENERIC_READ | GENERIC_WRITE, error);
}

std::string File::shared_path() const {
  return std::to_string(GetCurrentProcessId()) + " " + std::to_string(static_cast<std::intptr_t>(handle_)) +
         " " + std::to_string(identity_of_file(*this).index);
}

// The index in the path already tells the file from a stranger's.
File File::open_shared(const std::string& shared_path, const std::string& /*folder_name*/,
                       std::error_code& error) {
  char* rest = nullptr;
  const Handle holder(OpenProcess(PROCESS_DUP_HANDLE, FALSE, std::strtoul(shared_path.c_str(), &rest, 10)));
  HANDLE held = ULongToHandle(std::strtoul(rest, &rest, 10));
  File file = holder ? copy_file_handle(holder.get(), held) : File();
  const std::uint64_t index = identity_of_file(file).index;
  const bool is_the_file = index != 0 && index == std::strtoull(rest, nullptr, 10);
  error = is_the_file ? std::error_code() : std::make_error_code(std::errc::no_such_file_or_directory);
  return is_the_file ? std::move(file) : File();
}

File File::reopen_to_read(std::error_code& error) const {
  File file = copy_file_handle(GetCurrentProcess(), handle_of(*this));
  error = file ? std::error_code() : last_error();
  return file;
}

std::uint64_t File::size() const {
  LARGE_INTEGER size{};
  return GetFileSizeEx(handle_of(*this), &size) != 0 ? static_cast<std::uint64_t>(size.QuadPart) : 0;
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> bytes) const {
  constexpr std::size_t kMaxBytesAtOnce = 16 << 20;
  std::size_t done = 0;
  for (DWORD count = 0; done < bytes.size(); done += count) {
    OVERLAPPED position = file_position(offset + done);
    const DWORD wanted = lower_half(std::min(bytes.size() - done, kMaxBytesAtOnce));
    if (ReadFile(handle_of(*this), bytes.data() + done, wanted, &count, &position) == 0 || count == 0) break;
  }
  return done;
}

bool File::write_at(std::uint64_t offset, std::string_view bytes) const {
  for (DWORD count = 0; !bytes.empty(); offset += count, bytes.remove_prefix(count)) {
    OVERLAPPED position = file_position(offset);
    if (WriteFile(handle_of(*this), bytes.data(), lower_half(bytes.size()), &count, &position) == 0 ||
        count == 0)
      return false;
  }
  return true;
}

// Windows can only test a lock by taking it. Tests take shared locks so that they do not see each other,
// which is why this one is exclusive, and may have to wait for a test to end.
void File::lock_byte(std::uint64_t offset) const {
  constexpr int kMaxAttempts = 50;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt, Sleep(1)) {
    OVERLAPPED position = lock_position(offset);
    constexpr DWORD kFlags = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
    if (LockFileEx(handle_of(*this), kFlags, 0, 1, 0, &position) != 0 ||
        GetLastError() != ERROR_LOCK_VIOLATION)
      return;
  }
}

std::optional<bool> File::is_byte_locked(std::uint64_t offset) const {
  OVERLAPPED position = lock_position(offset);
  if (LockFileEx(handle_of(*this), LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &position) == 0)
    return GetLastError() == ERROR_LOCK_VIOLATION ? std::optional(true) : std::nullopt;
  UnlockFileEx(handle_of(*this), 0, 1, 0, &position);
  return false;
}

std::uint64_t File::free_space() const {
  std::wstring folder = own_path().native();
  folder.erase(folder.rfind(L'\\') + 1);
  ULARGE_INTEGER free{};
  const bool known = !folder.empty() && GetDiskFreeSpaceExW(folder.c_str(), &free, nullptr, nullptr) != 0;
  return known ? free.QuadPart : UINT64_MAX;
}

std::filesystem::path File::own_path() const {
  const auto path_as = [this](DWORD form) {
    return text_from([&](wchar_t* buffer, DWORD size) {
      return GetFinalPathNameByHandleW(handle_of(*this), buffer, size, form);
    });
  };
  if (std::wstring path = path_as(VOLUME_NAME_DOS); !path.empty()) return path;
  // Windows does not know the drive letter of every volume, such as some in memory.
  return LR"(\\?\GLOBALROOT)" + path_as(VOLUME_NAME_NT | FILE_NAME_OPENED);
}

Mapping::Mapping(void* address, std::size_t size, std::error_code& error) {
  error = address != nullptr ? std::error_code() : last_error();
  if (!error) bytes_ = {static_cast<std::byte*>(address), size};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) UnmapViewOfFile(bytes_.data());
}

// Setting the file's end could cut off what another process has just added, and reserves nothing in a
// compressed folder. So this writes zeros, the last ones first, so that a reader never sees half of the part.
Mapping Mapping::extend_file(const File& file, std::uint64_t offset, std::size_t size,
                             std::error_code& error) {
  static constinit std::array<char, 256 << 10> zeros{};  // As a constant it would take room in the DLL.
  for (std::size_t left = size; left > 0;) {
    const std::size_t piece = std::min(left, zeros.size());
    left -= piece;
    if (!file.write_at(offset + left, {zeros.data(), piece})) return {nullptr, size, error};
  }
  return {map_file_view(file, offset, size, true), size, error};
}

Mapping Mapping::share_file(const File& file, std::size_t size, std::error_code& error) {
  if (file.size() < size) {
    error = windows_error(ERROR_HANDLE_EOF);
    return {};
  }
  return {map_file_view(file, 0, size, true), size, error};
}

std::byte* Mapping::share_for_good(const std::filesystem::path& path, std::size_t size) {
  std::error_code ignored;
  Mapping mapping = share_file(File::open_to_update(path, ignored), size, ignored);
  return std::exchange(mapping.bytes_, {}).data();
}

Mapping Mapping::read_file(const std::filesystem::path& path, std::error_code& error) {
  const File file = File::open_to_read(path, error);
  if (!file) return {};
  const std::size_t size = file.size();
  return {map_file_view(file, 0, size, false), size, error};
}

std::optional<std::string> read_small_file(const std::filesystem::path& path) {
  const File file = open_file(path, GENERIC_READ);
  if (!file) return std::nullopt;
  std::string content(std::min<std::uint64_t>(file.size(), kSmallFileBytes), '\0');
  content.resize(file.read_at(0, content));
  return content;
}

std::error_code append_to_file(const std::filesystem::path& path, std::string_view text) {
  // With no other right than this, each write goes to the end of the file in one step.
  const File file = is_device_or_pipe(path) ? open_file(path, GENERIC_WRITE)
                                            : open_file(path, FILE_APPEND_DATA | SYNCHRONIZE, OPEN_ALWAYS);
  return file && write_all(handle_of(file), text) ? std::error_code() : last_error();
}

bool same_file(const std::filesystem::path& first, const std::filesystem::path& second) {
  // Opening a pipe would use up the connection that its server waits for.
  if (is_device_or_pipe(first) || is_device_or_pipe(second))
    return equal_ignoring_case(unlimited_path(first), unlimited_path(second));
  const File one = open_file(first, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  const File other = open_file(second, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (!one || !other) return false;
  const FileIdentity identity = identity_of_file(one);
  if (identity.index == 0) return equal_ignoring_case(unlimited_path(first), unlimited_path(second));
  return identity == identity_of_file(other);
}

bool is_out_of_space(std::error_code error) {
  constexpr DWORD kQuotaExceeded = 1295;  // ERROR_DISK_QUOTA_EXCEEDED, which MinGW lacks.
  return error == std::errc::no_space_on_device || error == std::errc::file_too_large ||
         error == windows_error(kQuotaExceeded);
}

}  // namespace backstall::platform
