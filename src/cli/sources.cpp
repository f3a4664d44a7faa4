#include "cli/sources.hpp"

#include "cli/errors.hpp"
#include "cli/launch/local_facts.hpp"
#include "cli/print.hpp"
#include "import/import.hpp"
#include "model/load.hpp"
#include "platform/file.hpp"
#include "platform/output_file.hpp"

namespace backstall::cli {
namespace {

model::Run load_recording(const std::string& file, trace::Recording& recording, const model::Part& part,
                          const std::function<void(double)>& progress) {
  try {
    model::Run run = model::load_run(recording, progress, part);
    // The launcher adds these only when the program has ended.
    if (run.manifest.is_live && run.manifest.wall) LocalFacts().add_to(run);
    return run;
  } catch (const model::NoSuchPart& error) {
    throw UsageError(file + ": " + error.what());
  }
}

}  // namespace

std::vector<report::Source> load_sources(const std::vector<std::string>& files, const model::Part& part,
                                         const std::function<void(double)>& progress) {
  std::vector<report::Source> sources;
  const imports::ImportFiles foreign(files);
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (platform::same_file(files[earlier], files[i])) throw UsageError(files[i] + " is given twice");
    }
    if (foreign.is_counter_map(i)) continue;
    if (foreign.is_foreign(i)) {
      if (!part.is_whole()) throw UsageError(files[i] + " is no recording, so it has no parts to choose");
      sources.push_back({files[i], foreign.load(i)});
      continue;
    }
    const auto report_progress = [&](double done) {
      progress((static_cast<double>(i) + done) / static_cast<double>(files.size()));
    };
    sources.push_back(
        {files[i], load_recording(files[i], *foreign.open_recording(i), part, report_progress)});
  }
  return sources;
}

void write_result(const std::string& path, const std::vector<std::string>& inputs,
                  const std::function<void(const Sink&)>& write) {
  if (path.empty()) return write(print_output);
  for (const std::string& input : inputs) {
    if (platform::same_file(input, path)) throw UsageError("the report would overwrite its input " + input);
  }
  platform::OutputFile output(path);
  write([&output](std::string_view bytes) { output.write(bytes); });
  output.commit();
}

}  // namespace backstall::cli
