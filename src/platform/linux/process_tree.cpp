#include "platform/process_tree.hpp"

#include <charconv>
#include <filesystem>
#include <sstream>

#include "platform/file.hpp"

namespace backstall::platform {
namespace {

std::string folder_of(std::uint32_t process) { return "/proc/" + std::to_string(process); }

// Of words that single spaces part, counted from 0. 0 if it is no number.
std::uint64_t number_in_word(std::string_view words, int position) {
  for (; position > 0 && !words.empty(); --position)
    words.remove_prefix(std::min(words.find(' '), words.size() - 1) + 1);
  std::uint64_t number = 0;
  std::from_chars(words.data(), words.data() + words.size(), number);
  return number;
}

}  // namespace

std::optional<ProcessImage> parse_process_status(std::string_view text) {
  constexpr int kFlags = 6;
  constexpr int kCodeStart = 23;
  constexpr int kStackStart = 25;
  constexpr std::uint64_t kForkedWithoutExec = 0x40;
  const std::size_t name_start = text.find('(');
  const std::size_t name_end = text.rfind(") ");
  if (name_end == std::string_view::npos || name_start > name_end) return std::nullopt;
  const std::string_view rest = text.substr(name_end + 2);
  // An exec sets the start of the code last.
  const bool is_loaded = number_in_word(rest, kCodeStart) > 1;
  return ProcessImage{std::string(text.substr(name_start + 1, name_end - name_start - 1)),
                      is_loaded ? number_in_word(rest, kStackStart) : 0,
                      (number_in_word(rest, kFlags) & kForkedWithoutExec) != 0, rest.starts_with('Z'),
                      rest.starts_with('T')};
}

std::optional<ProcessImage> image_of(std::uint32_t process) {
  return parse_process_status(read_small_file(folder_of(process) + "/stat").value_or(""));
}

std::vector<std::uint32_t> children_of(std::uint32_t process) {
  std::vector<std::uint32_t> children;
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(folder_of(process) + "/task", gone), end; thread != end;
       thread.increment(gone)) {
    std::istringstream list(read_small_file(thread->path() / "children").value_or(""));
    for (std::uint32_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

std::string executable_of(std::uint32_t process) { return folder_of(process) + "/exe"; }

std::optional<std::string> environment_of(std::uint32_t process) {
  std::optional<std::string> entries = read_small_file(folder_of(process) + "/environ");
  if (!entries || entries->size() >= kSmallFileBytes) return std::nullopt;
  // Programs put their title there.
  std::istringstream list(*entries);
  for (std::string entry; std::getline(list, entry, '\0');) {
    if (entry.find('=') == std::string::npos) return std::nullopt;
  }
  return entries;
}

std::uint32_t newest_process() {
  return static_cast<std::uint32_t>(number_in_word(read_small_file("/proc/loadavg").value_or(""), 4));
}

}  // namespace backstall::platform
