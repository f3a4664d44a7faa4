#include "import/darktable_fallbacks.hpp"

#include <algorithm>

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxErrors = 64;
constexpr std::size_t kMaxQuotedLength = 300;
// darktable falls back as soon as a call fails, so an error from longer ago is another matter.
constexpr Nanos kMaxCauseAge = kSecond / 2;
constexpr std::size_t kMaxCauseLines = 50;
constexpr std::size_t kMaxLinesToResult = 1000;

bool is_from_opencl_code(const LogLine& line) {
  return line.has_columns || contains(line.tag, "opencl") || contains(line.tag, "pixelpipe") ||
         contains(line.tag, "_cl");
}

bool is_demosaic_fallback(const LogLine& line) {
  return line.rest.starts_with("OpenCL demosaic falling back");
}

// "CL_OUT_OF_RESOURCES"; empty if the line names no error of the driver's.
std::string_view error_name_in(std::string_view text) {
  text = after(text, " CL_");
  return text.substr(0, text.find(' '));
}

}  // namespace

bool tells_of_fallback(const LogLine& line) {
  if (!line.is_logged()) return false;
  if (is_demosaic_fallback(line) || (line.has_columns && contains(line.title, "restarting"))) return true;
  const auto says = [&](std::string_view words) { return contains(line.rest, words); };
  return is_from_opencl_code(line) &&
         (says("back to cpu path") || says("on GPU, falling back") || says("fallback to CPU") ||
          says("disabling opencl for") ||
          (line.time && (says("alling back to cpu") || says("alling back to CPU"))));
}

bool tells_of_error(const LogLine& line) {
  // These lines name the image's file, which may have any word in it.
  if (line.title.starts_with("pipe ")) return false;
  const auto says = [&](std::string_view words) { return contains(line.rest, words); };
  const bool is_error = says("ould not") || says("ouldn't") || says("can not") || says("can't") ||
                        says("error") || says("failed") || says("aborted tiling") ||
                        line.title.starts_with("Error") || contains(line.title, "error");
  // darktable does without pinned buffers that it cannot have, and the rest are told before or after the
  // work.
  const bool is_harmless = says("CL_SUCCESS") || says(" pinned input buffer") ||
                           says(" pinned output buffer") || contains(line.tag, "init") ||
                           contains(line.tag, "summary") || contains(line.tag, "program") ||
                           contains(line.tag, "profiling");
  return is_error && !is_harmless && is_from_opencl_code(line);
}

void LoggedFallbacks::read_error(const LogLine& line, std::size_t number) {
  if (errors_.size() == kMaxErrors) errors_.erase(errors_.begin());
  errors_.push_back({std::string(line.text.substr(0, kMaxQuotedLength)), number, line.time,
                     std::string(line.pipe()), std::string(line.filter()),
                     line.tag == "opencl_events_flush"});
}

// The first of the errors that led to a fallback tells the cause, and the later ones only pass it on.
std::string LoggedFallbacks::cause_of(const LogLine& fallback, std::size_t number,
                                      std::string_view filter) const {
  std::vector<const Error*> related;
  for (const Error& error : errors_) {
    const bool is_recent = error.time && fallback.time ? *fallback.time - *error.time <= kMaxCauseAge
                                                       : number - error.line <= kMaxCauseLines;
    const bool has_other_pipe =
        !error.pipe.empty() && !fallback.pipe().empty() && error.pipe != fallback.pipe();
    const bool names_filters = !error.filter.empty() && !filter.empty();
    if (!has_other_pipe && (names_filters ? error.filter == filter : is_recent || error.is_deferred))
      related.push_back(&error);
  }
  if (related.empty()) return "";
  // From version 5 on, the last line gives the error that the filter returned.
  const Error& last = *related.back();
  if (!contains(last.text, "Error: process")) return related.front()->text + "\n";
  const std::string_view returned = error_name_in(last.text);
  const Error* first = *std::ranges::find_if(related, [&](const Error* error) {
    return returned.empty() || error_name_in(error->text) == returned;
  });
  return (first == &last ? "" : first->text + "\n") + last.text + "\n";
}

void LoggedFallbacks::read_fallback(const LogLine& line, std::size_t number) {
  const std::string_view filter = is_demosaic_fallback(line) ? "demosaic" : line.filter();
  const std::string text(line.text.substr(0, kMaxQuotedLength));
  const std::size_t index = names_.number_of(filter);
  if (index == fallbacks_.size())
    fallbacks_.push_back({std::string(filter), number, cause_of(line, number, filter) + text, 0});
  std::erase_if(errors_, [&](const Error& error) { return error.pipe.empty() || error.pipe == line.pipe(); });

  // One fallback may be told twice: first with its reason, and then by its pipeline.
  const auto told = open_.find("");
  const bool was_told = told != open_.end() && told->second.index == index && !line.pipe().empty() &&
                        told->second.filters_run.empty() && number - told->second.line <= kMaxCauseLines;
  model::Fallback& fallback = fallbacks_[index];
  Open open{.index = index, .line = number, .is_whole_pipeline = filter.empty()};
  if (was_told) {
    open.moment = told->second.moment;
    open_.erase(told);
  } else {
    ++fallback.count;
    const std::size_t next_moment = fallback.moments.size();
    if (line.time) add_moment(fallback.moments, {*line.time, *line.time});
    if (fallback.moments.size() > next_moment) open.moment = next_moment;
  }
  open_[std::string(line.pipe())] = std::move(open);
}

void LoggedFallbacks::end_filter(const FilterRun& run) {
  std::erase_if(errors_, [&](const Error& error) {
    return !error.is_deferred && error.pipe == run.pipe && !error.filter.empty();
  });
  auto found = open_.find(run.pipe);
  if (found == open_.end()) {
    found = open_.find("");
    if (found == open_.end() || fallbacks_[found->second.index].filter != run.name) return;
  }
  Open& open = found->second;
  // A filter that comes again belongs to the pipeline's next run.
  const bool belongs = !run.on_gpu && open.filters_run.emplace(run.name).second &&
                       (open.is_whole_pipeline || run.line - open.line < kMaxLinesToResult || run.end);
  if (belongs) {
    model::Fallback& fallback = fallbacks_[open.index];
    add_time(fallback.cpu_path_time, run.wall);
    if (open.moment && run.end) fallback.moments[*open.moment].end = *run.end;
  }
  if (!belongs || !open.is_whole_pipeline) open_.erase(found);
}

void LoggedFallbacks::end_pipeline(std::string_view pipe) { open_.erase(std::string(pipe)); }

void LoggedFallbacks::forget_open() {
  std::erase_if(open_, [](const auto& entry) { return entry.second.is_whole_pipeline; });
  errors_.clear();
}

}  // namespace backstall::imports
