// Only what the launcher needs on Windows. It has no shims there, so it need not know a program's libraries
// before the program starts.

#include "platform/binaries/program_file.hpp"

#include <windows.h>

#include "platform/windows/binaries/module_view.hpp"
#include "platform/windows/pe_image.hpp"

namespace backstall::platform {

ProgramKind kind_of_program(const std::filesystem::path& program) {
  DWORD type = 0;
  return GetBinaryTypeW(program.c_str(), &type) != 0 && type == SCS_32BIT_BINARY ? ProgramKind::k32Bit
                                                                                 : ProgramKind::kUsual;
}

std::vector<std::string> libraries_linked_by(const std::filesystem::path& program) {
  const ImageView view = view_of_module(program.string());
  if (!view) return {};
  const PeImage image(view.get());
  const std::string_view bytes(image.at<const char>(0), image.bytes().size());
  std::vector<std::string> names;
  // Nothing has checked the file's offsets.
  for (std::size_t offset = image.directory(IMAGE_DIRECTORY_ENTRY_IMPORT).VirtualAddress;
       offset != 0 && offset + sizeof(IMAGE_IMPORT_DESCRIPTOR) <= bytes.size();
       offset += sizeof(IMAGE_IMPORT_DESCRIPTOR)) {
    const DWORD name = image.at<IMAGE_IMPORT_DESCRIPTOR>(offset)->Name;
    if (name == 0 || name >= bytes.size()) break;
    names.emplace_back(bytes.substr(name, bytes.find('\0', name) - name));
  }
  return names;
}

}  // namespace backstall::platform
