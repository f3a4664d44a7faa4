#include "cli/launch/empty_recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/launch/system_processes.hpp"
#include "platform/binaries/program_file.hpp"
#include "platform/file_system.hpp"
#include "platform/injection.hpp"
#include "settings/settings.hpp"
#include "trace/format/spool.hpp"

namespace backstall::cli {
namespace {

const ApiLibrary* api_of(std::string_view path) {
  const std::string file_name = comparable_library_name(path);
  const std::span<const ApiLibrary> libraries = api_libraries();
  const auto found = std::ranges::find_if(
      libraries, [&](const ApiLibrary& each) { return file_name.starts_with(each.prefix); });
  return found != libraries.end() ? &*found : nullptr;
}

}  // namespace

EmptyRecordingEvidence::EmptyRecordingEvidence(std::string spool)
    : spool_(std::move(spool)), injected_library_(platform::injected_library_path()) {}

void EmptyRecordingEvidence::note_library(std::string_view path, const std::string& name) {
  const ApiLibrary* library = api_of(path);
  if (library == nullptr) return;
  if (library->is_recorded) {
    sentences_[Cause::kLoadedUnused] = fmt::format("{} loaded {}, but did not use it.", name, library->api);
  } else {
    sentences_[Cause::kOtherApi] =
        fmt::format("{} uses another API, {}, which Backstall does not record.", name, library->api);
  }
}

void EmptyRecordingEvidence::examine_file(const std::filesystem::path& file, const std::string& name) {
  if (platform::kind_of_program(file) != platform::ProgramKind::kUsual) return;
  for (const std::string& library : platform::libraries_linked_by(file)) note_library(library, name);
}

void EmptyRecordingEvidence::examine(platform::ProcessId process, const std::string& name) {
  const std::vector<std::string> libraries = platform::files_mapped_by(process);
  const bool uses_api =
      std::ranges::any_of(libraries, [](const std::string& path) { return api_of(path) != nullptr; });
  // Of many processes with the same obstacle, the one with a GPU library is the one to name.
  const auto tell = [&](Cause cause, const std::string& sentence) {
    if (uses_api || !sentences_.contains(cause)) sentences_[cause] = sentence;
  };
  if (platform::runs_as_other_user(process))
    return tell(
        Cause::kOtherUser,
        name + " ran as another user, who may not write to the recording. Start Backstall as that user.");
  for (const auto& [path, what] :
       {std::pair(injected_library_.parent_path().string(), "Backstall's libraries"),
        {spool_, "the recording's folder"}}) {
    if (!platform::is_hidden_from(process, path)) continue;
    return tell(Cause::kSandbox,
                fmt::format("{} ran in a sandbox that hides {}. Make {} visible in it, and {} writable.",
                            name, what, injected_library_.parent_path().string(),
                            std::filesystem::path(spool_).parent_path().string()));
  }
  const bool is_entered = std::ranges::any_of(libraries, platform::belongs_to_backstall);
  for (const std::string& path : libraries) {
    const ApiLibrary* library = api_of(path);
    if (library == nullptr || !library->is_recorded || is_entered) {
      note_library(path, name);
    } else if (platform::environment_of(process).value_or("").find(kSpoolVariable) != std::string::npos) {
      sentences_[Cause::kNotEntered] = why_not_entered(name, *library, path);
    }
  }
}

void EmptyRecordingEvidence::find_survivors() {
  for (const platform::ProcessId process :
       platform::processes_with_environment(std::string(kSpoolVariable) + "=" + spool_)) {
    const std::optional<platform::ProcessImage> image = platform::image_of(process);
    if (!image || image->ended) continue;
    sentences_[Cause::kSurvivor] = fmt::format(
        "A child, {} (process {}), outlived the program, as a daemon does, and the recording ends with the "
        "program. "
        "Keep it in the foreground.",
        image->name, process);
  }
}

std::vector<std::string> EmptyRecordingEvidence::causes() const {
  // What a process did with a library is known only if it was entered.
  const bool entered_all =
      platform::kind_of_file(spool_ + "/" + trace::kNotesFile) == platform::FileKind::kMissing;
  std::vector<std::string> causes;
  for (const auto& [cause, sentence] : sentences_) {
    if (cause < Cause::kLoadedUnused || (causes.empty() && entered_all)) causes.push_back(sentence);
  }
  return causes;
}

}  // namespace backstall::cli
