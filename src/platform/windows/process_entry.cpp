#include "platform/windows/process_entry.hpp"

#include <algorithm>
#include <vector>

#include "platform/process_tree.hpp"
#include "platform/windows/first_import.hpp"
#include "platform/windows/handle.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

template <class Policy>
Policy mitigation_of(HANDLE process, PROCESS_MITIGATION_POLICY which) {
  Policy policy{};
  GetProcessMitigationPolicy(process, which, &policy, sizeof policy);
  return policy;
}

bool is_on_network(const std::filesystem::path& file) {
  return file.native().starts_with(L"\\\\") || GetDriveTypeW(file.root_path().c_str()) == DRIVE_REMOTE;
}

// A file system without access lists, such as FAT, lets everyone.
bool may_run_file(HANDLE token, const std::filesystem::path& file) {
  constexpr SECURITY_INFORMATION kParts =
      OWNER_SECURITY_INFORMATION | GROUP_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
  DWORD size = 0;
  GetFileSecurityW(file.c_str(), kParts, nullptr, 0, &size);
  std::vector<std::byte> security(size);
  if (GetFileSecurityW(file.c_str(), kParts, security.data(), size, &size) == 0)
    return GetFileAttributesW(file.c_str()) != INVALID_FILE_ATTRIBUTES;
  HANDLE copy = nullptr;
  DuplicateToken(token, SecurityIdentification, &copy);
  const Handle identity(copy);
  GENERIC_MAPPING rights{FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_GENERIC_EXECUTE, FILE_ALL_ACCESS};
  PRIVILEGE_SET privileges{};
  DWORD privileges_size = sizeof privileges;
  DWORD granted = 0;
  BOOL is_allowed = FALSE;
  return AccessCheck(security.data(), identity.get(), FILE_READ_DATA | FILE_EXECUTE, &rights, &privileges,
                     &privileges_size, &granted, &is_allowed) != 0 &&
         is_allowed != 0;
}

// The reasons here complete "NAME ran without Backstall, as it". Null means that there is none.
const char* obstacle_in_token(HANDLE process, const std::filesystem::path& library) {
  HANDLE opened = nullptr;
  if (OpenProcessToken(process, TOKEN_QUERY | TOKEN_DUPLICATE, &opened) == 0) return "is protected";
  const Handle token(opened);
  DWORD is_app_container = 0;
  DWORD size = 0;
  GetTokenInformation(token.get(), TokenIsAppContainer, &is_app_container, sizeof is_app_container, &size);
  if (is_app_container != 0 || IsTokenRestricted(token.get()) != 0) return "runs in a sandbox";
  return may_run_file(token.get(), library) ? nullptr : "cannot read Backstall's library";
}

const char* obstacle_in_process(HANDLE process, const std::optional<RemoteExecutable>& executable,
                                const std::filesystem::path& library) {
  if (BOOL is_32_bit = FALSE; IsWow64Process(process, &is_32_bit) != 0 && is_32_bit != 0)
    return "is a 32-bit program";
  if (!executable) return "is protected";
  // A .NET program for any processor has a 32-bit file, even where it runs as a 64-bit process.
  const WORD machine = executable->headers.FileHeader.Machine;
  if (machine != IMAGE_FILE_MACHINE_AMD64 && machine != IMAGE_FILE_MACHINE_I386)
    return "is built for another processor";
  const auto signature =
      mitigation_of<PROCESS_MITIGATION_BINARY_SIGNATURE_POLICY>(process, ProcessSignaturePolicy);
  if (signature.MicrosoftSignedOnly != 0 || signature.StoreSignedOnly != 0)
    return "is protected, and loads only signed libraries";
  if (mitigation_of<PROCESS_MITIGATION_DYNAMIC_CODE_POLICY>(process, ProcessDynamicCodePolicy)
          .ProhibitDynamicCode != 0)
    return "is protected against new code";
  if (mitigation_of<PROCESS_MITIGATION_IMAGE_LOAD_POLICY>(process, ProcessImageLoadPolicy).NoRemoteImages !=
          0 &&
      is_on_network(library))
    return "loads no library from a network drive";
  return obstacle_in_token(process, library);
}

// Empty if the library has no path that an import can name. A folder's short name is in ASCII, but a disk
// need not keep short names.
std::string import_name_of(const std::filesystem::path& library) {
  const std::wstring short_folder = text_from([&](wchar_t* path, DWORD size) {
    return GetShortPathNameW(library.parent_path().c_str(), path, size);
  });
  for (const std::filesystem::path& path : {library, short_folder / library.filename()}) {
    const std::wstring& name = path.native();
    if (path.has_parent_path() && name.size() < kMaxImportName &&
        std::ranges::all_of(name, [](wchar_t letter) { return letter < 0x80; }))
      return utf8(name);
  }
  return {};
}

// The loader ignores the imports of a .NET program.
bool is_managed(const RemoteExecutable& executable) {
  const IMAGE_OPTIONAL_HEADER64& header = executable.headers.OptionalHeader;
  return header.Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC ||
         header.DataDirectory[IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].VirtualAddress != 0;
}

// The main thread loads the library after the program's DLLs have started, and before the program's own code.
// kernel32.dll has the same address in every 64-bit process.
bool load_before_entry_point(const PROCESS_INFORMATION& process, const std::filesystem::path& library) {
  const std::size_t bytes = (library.native().size() + 1) * sizeof(wchar_t);
  void* name = VirtualAllocEx(process.hProcess, nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  auto* load = reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "LoadLibraryW"));
  return name != nullptr &&
         WriteProcessMemory(process.hProcess, name, library.c_str(), bytes, nullptr) != 0 &&
         QueueUserAPC(reinterpret_cast<PAPCFUNC>(load), process.hThread, reinterpret_cast<ULONG_PTR>(name)) !=
             0;
}

std::string name_of_new_process(const PROCESS_INFORMATION& process) {
  const std::string name = executable_of(process.dwProcessId).filename().string();
  return name.empty() ? "A process" : name;
}

}  // namespace

void enter_process(const PROCESS_INFORMATION& process, const std::filesystem::path& library,
                   const std::function<void(const std::string&)>& note) noexcept {
  try {
    const std::optional<RemoteExecutable> executable = find_executable(process.hProcess);
    const char* obstacle = obstacle_in_process(process.hProcess, executable, library);
    if (obstacle == nullptr) {
      const std::string import = import_name_of(library);
      const bool has_imports = !is_managed(*executable);
      if (has_imports && !import.empty() && add_first_import(process.hProcess, *executable, import)) return;
      if (load_before_entry_point(process, library)) {
        if (has_imports) {
          note(
              "Backstall got into " + name_of_new_process(process) +
              " only after its DLLs had started, and missed any calls that they made then." +
              (import.empty() ? " Move Backstall to a folder with a short path in ASCII to see those." : ""));
        }
        return;
      }
      obstacle = "is protected";
    }
    note(name_of_new_process(process) + " ran without Backstall, as it " + obstacle + ".");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the process then runs as it is.
  }
}

}  // namespace backstall::platform
