#include "model/stack_frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/file_name.hpp"

namespace backstall::model {
namespace {

using Origin = NamedFrame::Origin;

// Paths are compared in the form that comparable_path gives.

// The folders in which package managers keep scripts, and the modules that go with them.
constexpr std::array<std::string_view, 2> kPackageFolders{"/site-packages/", "/dist-packages/"};
// Where the sources lie that a compiler takes from the system or from a package manager.
constexpr std::array<std::string_view, 15> kLibrarySources{"/usr/include/",    "/usr/local/include/",
                                                           "/_deps/",          "/vcpkg_installed/",
                                                           "/.conan",          "/.cargo/",
                                                           "/rustc/",          "/third_party/",
                                                           "/conda-bld/",      "/src/conda/",
                                                           "/feedstock_root/", "/vctools/",
                                                           "/vc/tools/msvc/",  "/windows kits/",
                                                           "/mingw-w64-crt/"};
constexpr std::array<std::string_view, 2> kStandardLibraryFolders{"/lib/python3", "/lib64/python3"};

bool starts_with_any(const std::string& text, const std::vector<std::string>& prefixes) {
  return std::ranges::any_of(prefixes, [&](const std::string& prefix) { return text.starts_with(prefix); });
}

bool contains_any(std::string_view text, std::span<const std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

bool is_thin_wrapper(const Run& run, const trace::SourcePlace& place) {
  const std::string file = file_name_of(place.file);
  return place.function.starts_with("std::") ||
         comparable_path(place.file).find("/include/c++/") != std::string::npos ||
         std::ranges::any_of(run.functions.apis(), [&](const trace::ApiInfo& api) {
           return std::ranges::count(api.wrappers.files, file) > 0 ||
                  starts_with_any(place.function, api.wrappers.function_prefixes);
         });
}

// A compiler turns a launch into calls of stubs. The outermost has the kernel's own name and line, so it
// would pass for the user's code.
class LaunchStubs {
 public:
  explicit LaunchStubs(const Run& run) : run_(run) {}

  // Takes the frames innermost first. A frame of a wrapper's library has no function.
  bool is_stub(const std::string& module, const std::string& function) {
    const std::string name = function.substr(function.rfind(':') + 1);
    for (const trace::ApiInfo& api : run_.functions.apis()) {
      const trace::Wrappers& wrappers = api.wrappers;
      if (wrappers.stub_prefixes.empty()) continue;
      const bool is_generated = starts_with_any(name, wrappers.stub_prefixes);
      if (!is_generated && !starts_with_any(function, wrappers.function_prefixes) &&
          !starts_with_any(file_name_of(module), wrappers.library_prefixes))
        continue;
      follows_wrapper_ = true;
      return is_generated;
    }
    return std::exchange(follows_wrapper_, false) && is_kernel(function);
  }

 private:
  [[nodiscard]] bool is_kernel(const std::string& function) const {
    return !function.empty() && std::ranges::any_of(run_.kernel_names, [&](const std::string& kernel) {
      return kernel.substr(0, kernel.find_first_of("<( ")) == function;
    });
  }

  const Run& run_;
  bool follows_wrapper_ = false;
};

bool is_in_library_path(const Run& run, const std::string& path) {
  return std::ranges::any_of(run.functions.apis(), [&](const trace::ApiInfo& api) {
    return std::ranges::any_of(api.wrappers.library_paths,
                               [&](const std::string& part) { return path.find(part) != std::string::npos; });
  });
}

// What the C library runs before main.
bool is_start_up_code(const std::string& function) {
  return function == "_start" || function == "invoke_main" || function.ends_with("CRTStartup") ||
         function.starts_with("__scrt_common_main");
}

bool is_system_module(const Run& run, const std::string& path) {
  const bool ignores_case = is_dos_path(path);
  const std::string name = file_name_of(comparable_path(path));
  const auto begins_name = [&](const std::string& prefix) {
    return name.starts_with(ignores_case ? to_lower(prefix) : prefix);
  };
  return std::ranges::any_of(run.manifest.system.library_prefixes, begins_name) ||
         std::ranges::any_of(run.functions.apis(), [&](const trace::ApiInfo& api) {
           return std::ranges::any_of(api.wrappers.library_prefixes, begins_name);
         });
}

// A Python that is a DLL has no version in the name of its standard library's folder. It keeps that folder,
// and the one of its .pyd modules, beside the DLL.
std::vector<std::string> python_paths_of(const Run& run) {
  std::set<std::string> homes;
  for (const Module& module : run.modules) {
    if (module.is_script() || !is_dos_path(module.path)) continue;
    const std::string path = comparable_path(module.path);
    const std::string name = file_name_of(path);
    const std::string folder = path.substr(0, path.size() - name.size());
    if (name.starts_with("python3") && name.ends_with(".dll")) homes.insert(folder);
    if (name.ends_with(".pyd") && folder.ends_with("/dlls/"))
      homes.insert(folder.substr(0, folder.rfind("dlls/")));
  }
  std::vector<std::string> paths;
  for (const std::string& home : homes) {
    for (const char* start : {"lib/", "dlls/", "library/", "python3", "python.exe"})
      paths.push_back(home + start);
  }
  return paths;
}

// The path up to the end of the package's name; empty if it is in no package.
std::string_view package_of(std::string_view path) {
  for (const std::string_view folder : kPackageFolders) {
    if (const std::size_t at = path.rfind(folder); at != std::string_view::npos)
      return path.substr(0, path.find('/', at + folder.size()));
  }
  return {};
}

Origin origin_of_script(const std::string& file, bool is_outermost, std::string_view programs_package,
                        const std::vector<std::string>& python_paths) {
  if (const std::string_view package = package_of(file); !package.empty())
    return package == programs_package ? Origin::kPackageOfProgram : Origin::kPackage;
  // Code that has no file is generated, unless it was typed in.
  if (file.starts_with('<')) {
    const bool was_typed = file == "<stdin>" || file.find("-input-") != file.npos;
    return was_typed || (is_outermost && file == "<string>") ? Origin::kOwnLine : Origin::kLibrary;
  }
  if (contains_any(file, kStandardLibraryFolders) || starts_with_any(file, python_paths))
    return Origin::kLibrary;
  // An installer writes a script into bin/, or into an .exe, that only calls the program's package.
  const std::string folder = file.substr(0, file.rfind('/'));
  const bool is_entry_point =
      (is_outermost && !file.ends_with(".py") && folder.ends_with("/bin")) || folder.ends_with(".exe");
  return is_entry_point && !programs_package.empty() ? Origin::kLibrary : Origin::kOwnLine;
}

Origin origin_of_code(const Run& run, const std::string& module, const trace::SourcePlace& place,
                      const std::vector<std::string>& python_paths) {
  const bool is_installed = std::ranges::any_of(
      run.manifest.system.installed_folders,
      [&](const std::string& folder) { return module.starts_with(comparable_path(folder)); });
  if (is_installed || !package_of(module).empty() || starts_with_any(module, python_paths) ||
      contains_any(module, kStandardLibraryFolders) ||
      contains_any(comparable_path(place.file), kLibrarySources) || is_in_library_path(run, module) ||
      is_in_library_path(run, comparable_path(place.file)))
    return Origin::kLibrary;
  if (place.line > 0) return Origin::kOwnLine;
  const bool is_library = module.ends_with(".dll") || module.ends_with(".pyd") ||
                          (file_name_of(module).starts_with("lib") && !module.ends_with(".exe"));
  return is_library ? Origin::kOwnLibrary : Origin::kOwnProgram;
}

// A lambda has no name, so its line is given as one of the function that it is written in. GCC calls it
// {lambda#1}, Clang $_0 and MSVC <lambda_1>. `outer` are the places that it was inlined into.
std::string function_of(const trace::SourcePlace& place, std::span<const trace::SourcePlace> outer) {
  const std::string& function = place.function;
  if (!function.ends_with("operator()")) return function;
  const std::size_t lambda = std::min({function.find("::{lambda"), function.find("::$_"),
                                       function.find("::'lambda"), function.find("::<lambda_")});
  if (lambda != std::string::npos) return function.substr(0, lambda);
  if (function != "operator()" && !function.starts_with('{') && !function.starts_with('$')) return function;
  // Sparse debug information does not tell where it is written. A call further down in its file is the next
  // best.
  const bool is_called_below =
      !outer.empty() && outer.front().file == place.file && outer.front().line >= place.line;
  return is_called_below && !outer.front().function.ends_with("operator()") ? outer.front().function : "";
}

std::string text_of(const std::string& function, const std::string& source) {
  return function.empty() ? source : fmt::format("{} ({})", function, source);
}

}  // namespace

std::vector<NamedFrame> named_frames_of(const Run& run, Index stack) {
  std::vector<NamedFrame> named;
  if (stack == kNone) return named;
  const std::vector<Frame>& frames = run.stacks[stack];
  const std::vector<std::string> python_paths = python_paths_of(run);
  std::string programs_package;
  for (const Frame& frame : frames) {
    const Module& module = run.modules[frame.module];
    if (!module.is_script()) continue;
    const std::string path = comparable_path(module.path);
    if (!package_of(path).empty()) programs_package = package_of(path);
  }
  LaunchStubs stubs(run);
  for (std::size_t depth = 0; depth < frames.size(); ++depth) {
    const Frame& frame = frames[depth];
    const Module& module = run.modules[frame.module];
    const std::string name = file_name_of(module.path);
    const std::string path = comparable_path(module.path);
    if (module.is_script()) {
      const Origin origin = origin_of_script(path, &frame == &frames.back(), programs_package, python_paths);
      named.push_back({text_of(module.function, fmt::format("{}:{}", name, frame.offset)),
                       is_in_library_path(run, path) ? Origin::kLibrary : origin, depth});
      continue;
    }
    if (is_system_module(run, module.path)) {
      stubs.is_stub(module.path, {});
      continue;
    }
    const std::string address = trace::frame_key(name, frame.offset);
    const auto places = run.manifest.places.find(trace::frame_key(module.path, frame.offset));
    if (places == run.manifest.places.end()) {
      named.push_back({address, origin_of_code(run, path, {}, python_paths), depth});
      continue;
    }
    std::span outer = places->second;
    for (const trace::SourcePlace& place : places->second) {
      outer = outer.subspan(1);
      if (stubs.is_stub(module.path, place.function) || is_thin_wrapper(run, place) ||
          is_start_up_code(place.function))
        continue;
      const std::string source =
          place.line > 0 ? fmt::format("{}:{}", file_name_of(place.file), place.line) : address;
      named.push_back({text_of(function_of(place, outer), source),
                       origin_of_code(run, path, place, python_paths), depth});
    }
  }
  return named;
}

std::size_t leading_frame(std::span<const NamedFrame> frames) {
  return static_cast<std::size_t>(std::ranges::min_element(frames, {}, &NamedFrame::origin) - frames.begin());
}

}  // namespace backstall::model
