// Keeps the shims in front when a launcher script puts a program's own libraries first in LD_LIBRARY_PATH, as
// an AppImage does.
//
// It is preloaded only into launchers, and takes itself out of the environment before they start. So it
// reaches a child only if it sees the exec and finds another launcher, and never reaches a program that might
// object to a preload. Its exec functions may run after vfork, so they use no memory but the stack.

#include <alloca.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <span>

#include "platform/linux/launchers.hpp"

namespace backstall::platform {
namespace {

using std::string_view;
using Exec = int (*)(const char*, char* const*, char* const*);

constexpr string_view kSearchPath = "LD_LIBRARY_PATH";
constexpr string_view kPreloads = "LD_PRELOAD";

// Text in a buffer that the caller provides. What does not fit is dropped.
class Text {
 public:
  explicit Text(std::span<char> buffer) : buffer_(buffer) { buffer_[0] = '\0'; }

  Text& operator<<(string_view more) {
    const std::size_t count = std::min(more.size(), buffer_.size() - 1 - size_);
    std::copy_n(more.begin(), count, buffer_.data() + size_);
    buffer_[size_ += count] = '\0';
    return *this;
  }
  // For a text of the form NAME=LIST.
  void add_entry(string_view entry) { *this << (buffer_[size_ - 1] == '=' ? "" : ":") << entry; }
  [[nodiscard]] char* c_str() const { return buffer_.data(); }

 private:
  std::span<char> buffer_;
  std::size_t size_ = 0;
};

using Path = std::array<char, PATH_MAX>;

const char* joined(Path& path, string_view folder, string_view name) {
  return (Text(path) << (folder.empty() ? "." : folder) << "/" << name).c_str();
}

// Unlike substr, this cannot throw, and so needs no C++ runtime.
string_view up_to(string_view text, std::size_t end) {
  text.remove_suffix(text.size() - std::min(end, text.size()));
  return text;
}

string_view folder_of(string_view path) { return up_to(path, path.rfind('/')); }
string_view name_of(string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

// Whether `holds` is true of any entry in a list with colons between them.
template <class Predicate>
bool any_entry(string_view list, Predicate&& holds) {
  for (bool has_more = !list.empty(); has_more;) {
    const std::size_t end = std::min(list.find(':'), list.size());
    if (holds(up_to(list, end))) return true;
    has_more = end < list.size();
    list.remove_prefix(has_more ? end + 1 : end);
  }
  return false;
}

bool sets(string_view entry, string_view name) {
  return entry.size() > name.size() && entry.starts_with(name) && entry[name.size()] == '=';
}

std::span<char* const> entries_of(char* const* environment) {
  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  return {environment, count};
}

// Shells replace getenv and setenv with functions that work only once they have started.
string_view value_in(char* const* environment, string_view name) {
  for (const char* entry : entries_of(environment)) {
    if (sets(entry, name)) return entry + name.size() + 1;
  }
  return {};
}

bool exists(const char* path) { return access(path, R_OK) == 0; }

// Whether a shim is behind a library of its name, or not on the path at all, and all of them can stand in for
// the libraries that are there.
bool shims_should_move(string_view shims, string_view search_path) {
  Path shim_path;
  Path library;
  const bool is_needed = any_entry(shims, [&](string_view shim) {
    bool leads = false;
    any_entry(search_path, [&](string_view folder) {
      leads = folder == folder_of(shim);
      return leads || exists(joined(library, folder, name_of(shim)));
    });
    return !leads;
  });
  return is_needed && !any_entry(shims, [&](string_view shim) {
           if (!exists((Text(shim_path) << shim).c_str())) return true;
           return !exists(joined(library, folder_of(shim), kRealFolderLink)) &&
                  any_entry(search_path, [&](string_view folder) {
                    return exists(joined(library, folder, name_of(shim))) &&
                           !shim_covers(shim_path.data(), library.data());
                  });
         });
}

bool can_follow_into(const char* program, const char* hook_folder, string_view search_path) {
  Path path;
  // A bundled C library may be older than the one that the hook needs.
  return exists(joined(path, hook_folder, kHookName)) && is_launcher(program) &&
         !any_entry(search_path, [&](string_view folder) {
           return !folder.starts_with("/lib") && !folder.starts_with("/usr/lib") &&
                  exists(joined(path, folder, "libc.so.6"));
         });
}

// `program` is the file that `name` leads to.
int exec_with_shims(Exec real, const char* name, const char* program, char* const* arguments,
                    char* const* environment) {
  constexpr std::size_t kMaxListBytes = 16 << 10;
  constexpr std::size_t kMaxEntries = 4096;
  const string_view shims = value_in(environment, kLeadingShimsVariable);
  const string_view old_path = value_in(environment, kSearchPath);
  const string_view old_preloads = value_in(environment, kPreloads);
  const std::span entries = entries_of(environment);
  if (shims.empty() || std::max({shims.size(), old_path.size(), old_preloads.size()}) > kMaxListBytes ||
      entries.size() > kMaxEntries)
    return real(name, arguments, environment);

  Path hook_folder;
  joined(hook_folder, folder_of(folder_of(up_to(shims, shims.find(':')))), kHookFolder);
  const bool moves = shims_should_move(shims, old_path);
  // A launcher may be an inner Backstall, which has named the hook already.
  const bool follows =
      !old_preloads.ends_with(kHookName) && can_follow_into(program, hook_folder.data(), old_path);
  if (!moves && !follows) return real(name, arguments, environment);

  const std::size_t path_bytes = 2 * shims.size() + old_path.size() + 64;
  const std::size_t preload_bytes = old_preloads.size() + 64;
  Text path({static_cast<char*>(alloca(path_bytes)), path_bytes});
  Text preloads({static_cast<char*>(alloca(preload_bytes)), preload_bytes});
  path << kSearchPath << "=";
  preloads << kPreloads << "=" << old_preloads;
  any_entry(moves ? shims : "", [&](string_view shim) { return path.add_entry(folder_of(shim)), false; });
  if (!moves) path << old_path;
  any_entry(moves ? old_path : "", [&](string_view folder) {
    if (!any_entry(shims, [&](string_view shim) { return folder == folder_of(shim); }))
      path.add_entry(folder);
    return false;
  });
  if (follows) {
    path.add_entry(hook_folder.data());
    preloads.add_entry(kHookName);
  }
  auto** changed = static_cast<char**>(alloca((entries.size() + 3) * sizeof(char*)));
  char** end = std::remove_copy_if(entries.begin(), entries.end(), changed, [&](const char* entry) {
    return sets(entry, kSearchPath) || (follows && sets(entry, kPreloads));
  });
  std::ranges::copy(std::array<char*, 3>{path.c_str(), follows ? preloads.c_str() : nullptr, nullptr}, end);
  return real(name, arguments, changed);
}

// Another preloaded library's constructor may exec before this one's has run.
Exec next_function(const char* name, Exec& known) {
  if (known == nullptr) known = reinterpret_cast<Exec>(dlsym(RTLD_NEXT, name));
  return known;
}
Exec next_execve = nullptr;
Exec next_execvpe = nullptr;

int exec_file(const char* path, char* const* arguments, char* const* environment) {
  return exec_with_shims(next_function("execve", next_execve), path, path, arguments, environment);
}

int exec_from_path(const char* name, char* const* arguments, char* const* environment) {
  Path found;
  const bool is_on_path =
      std::strchr(name, '/') == nullptr && any_entry(value_in(environ, "PATH"), [&](string_view folder) {
        return access(joined(found, folder, name), X_OK) == 0;
      });
  const char* program = is_on_path ? found.data() : (std::strchr(name, '/') != nullptr ? name : "");
  return exec_with_shims(next_function("execvpe", next_execvpe), name, program, arguments, environment);
}

// Takes the hook's entry off the end of a list in the environment. main gets the same array.
void remove_last_entry(string_view variable, string_view ending) {
  const string_view list = value_in(environ, variable);
  if (!list.ends_with(ending)) return;
  char** end = environ + entries_of(environ).size();
  char** entry = std::find_if(environ, end, [&](const char* each) { return sets(each, variable); });
  const std::size_t colon = list.rfind(':');
  if (colon == string_view::npos) {
    std::copy(entry + 1, end + 1, entry);
  } else if (char* shorter = strndup(*entry, variable.size() + 1 + colon)) {
    *entry = shorter;
  }
}

[[gnu::constructor]] void leave_environment() {
  next_function("execve", next_execve);
  next_function("execvpe", next_execvpe);
  remove_last_entry(kPreloads, kHookName);
  remove_last_entry(kSearchPath, "/lib/backstall/exec");
}

}  // namespace
}  // namespace backstall::platform

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library uses reserved names.
#pragma GCC visibility push(default)
extern "C" {
int execve(const char* path, char* const* arguments, char* const* environment) noexcept {
  return backstall::platform::exec_file(path, arguments, environment);
}
int execv(const char* path, char* const* arguments) noexcept {
  return backstall::platform::exec_file(path, arguments, environ);
}
int execvpe(const char* name, char* const* arguments, char* const* environment) noexcept {
  return backstall::platform::exec_from_path(name, arguments, environment);
}
int execvp(const char* name, char* const* arguments) noexcept {
  return backstall::platform::exec_from_path(name, arguments, environ);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
