// Reads DWARF with libbacktrace, as Microsoft's DbgHelp reads none.

#include <backtrace.h>
#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>

#include "platform/binaries/function_name.hpp"
#include "platform/windows/binaries/symbol_readers.hpp"
#include "platform/windows/loaded_modules.hpp"
#include "platform/windows/wide_text.hpp"

// libbacktrace is built without its own two functions for files, which cannot open a path of any script.
extern "C" int backtrace_open(const char* path, backtrace_error_callback, void*, int* does_not_exist) {
  // It would otherwise go on to look for this process's own executable.
  if (does_not_exist != nullptr) *does_not_exist = 0;
  return _wopen(backstall::platform::wide(path).c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT);
}

extern "C" int backtrace_close(int descriptor, backtrace_error_callback, void*) {
  return _close(descriptor) == 0 ? 1 : 0;
}

namespace backstall::platform {
namespace {

// A file without debug information is an error to libbacktrace. It then gives no location.
void ignore_dwarf_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

// libbacktrace cannot free a state, and `watch` asks about the same file again and again.
backtrace_state* dwarf_state_of(const std::string& path, const PeImage& image) {
  static std::map<std::pair<std::string, std::string>, backtrace_state*> states;
  auto& [key, state] = *states.try_emplace({path, build_id_of(image)}).first;
  if (state == nullptr) state = backtrace_create_state(key.first.c_str(), 0, ignore_dwarf_error, nullptr);
  return state;
}

// The address at which the linker put the module. The header of a mapped image may hold where it is now.
std::uintptr_t linked_base_of(const std::string& path, const PeImage& image) {
  const auto* field = reinterpret_cast<const std::byte*>(&image.headers().OptionalHeader.ImageBase);
  std::ifstream file(std::filesystem::path(path), std::ios::binary);
  std::uintptr_t base = 0;
  file.seekg(field - image.bytes().data()).read(reinterpret_cast<char*>(&base), sizeof base);
  return base;
}

// Whether the unwind table has one function that spans both offsets.
bool is_in_one_function(const PeImage& image, std::uintptr_t first, std::uintptr_t last) {
  const IMAGE_DATA_DIRECTORY table = image.directory(IMAGE_DIRECTORY_ENTRY_EXCEPTION);
  if (std::size_t{table.VirtualAddress} + table.Size > image.bytes().size()) return false;
  const std::span functions(image.at<RUNTIME_FUNCTION>(table.VirtualAddress),
                            table.Size / sizeof(RUNTIME_FUNCTION));
  const auto found = std::ranges::upper_bound(functions, last, {}, &RUNTIME_FUNCTION::EndAddress);
  return found != functions.end() && found->BeginAddress <= first;
}

struct NearestSymbol {
  const char* name = nullptr;
  std::uintptr_t address = 0;
};

NearestSymbol symbol_before(backtrace_state* state, std::uintptr_t address) {
  NearestSymbol symbol;
  backtrace_syminfo(
      state, address,
      [](void* found, std::uintptr_t, const char* name, std::uintptr_t start, std::uintptr_t) {
        *static_cast<NearestSymbol*>(found) = {name, start};
      },
      ignore_dwarf_error, &symbol);
  return symbol;
}

std::vector<SourceLocation> dwarf_locations_at(backtrace_state* state, std::uintptr_t address) {
  std::vector<SourceLocation> locations;
  backtrace_pcinfo(
      state, address,
      [](void* found, std::uintptr_t, const char* file, int line, const char* function) {
        static_cast<std::vector<SourceLocation>*>(found)->push_back(
            {short_name(function), file != nullptr ? file : "", line});
        return 0;
      },
      ignore_dwarf_error, &locations);
  return locations;
}

}  // namespace

SymbolReader dwarf_reader(const std::string& path, const PeImage& image) {
  return [state = dwarf_state_of(path, image), base = linked_base_of(path, image),
          &image](std::uint32_t offset) {
    if (state == nullptr) return std::vector<SourceLocation>();
    std::vector<SourceLocation> locations = dwarf_locations_at(state, base + offset);
    if (locations.empty()) locations.emplace_back();
    // A symbol has no size here, so in a partly stripped module the nearest may be some other function's.
    const NearestSymbol symbol = symbol_before(state, base + offset);
    if (symbol.name != nullptr && is_in_one_function(image, symbol.address - base, offset))
      locations.back().function = short_name(symbol.name);
    return locations;
  };
}

}  // namespace backstall::platform
