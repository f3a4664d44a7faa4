#include "trace/spool_notes.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "platform/file.hpp"
#include "trace/format/spool.hpp"

namespace backstall::trace {

void add_spooled_notes(const std::string& folder, Manifest& manifest) {
  constexpr std::size_t kMaxNotes = 8;
  constexpr std::size_t kMaxNoteBytes = 1024;
  std::istringstream lines(platform::read_small_file(folder + "/" + kNotesFile).value_or(""));
  std::set<std::string> seen(manifest.notes.begin(), manifest.notes.end());
  std::size_t count = 0;
  // A last line without its end is still being written, or was cut off.
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    if (line.ends_with('\r')) line.pop_back();
    line.resize(std::min(line.size(), kMaxNoteBytes));
    if (!line.empty() && seen.insert(line).second && ++count <= kMaxNotes) manifest.notes.push_back(line);
  }
  if (count > 0) manifest.why_empty.emplace_back("It may have made some in a process that was not recorded.");
  if (count > kMaxNotes)
    manifest.notes.push_back("Further notes on processes are left out: " + std::to_string(count - kMaxNotes) +
                             ".");
}

}  // namespace backstall::trace
