#include "settings/notes.hpp"

#include "platform/file.hpp"
#include "settings/debug_log.hpp"

namespace backstall {

void leave_note(const Settings& settings, const std::string& sentence) {
  log_line({sentence});
  if (!settings.records()) return;
  // If this fails, the note is only in the log, and the program must run all the same.
  [[maybe_unused]] const std::error_code unwritten =
      platform::append_to_file(settings.spool.folder + "/" + trace::kNotesFile, sentence + "\n");
}

}  // namespace backstall
