// The command `compare`: runs a program with and without the fixes, and compares its costs and its outputs.

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cmath>
#include <set>

#include "base/statistics.hpp"
#include "cli/commands.hpp"
#include "cli/launch/injection.hpp"
#include "cli/print.hpp"
#include "platform/clock.hpp"
#include "platform/file.hpp"
#include "platform/file_system.hpp"
#include "platform/job.hpp"
#include "platform/launch.hpp"
#include "platform/streams.hpp"
#include "platform/temporary_file.hpp"
#include "platform/termination.hpp"
#include "text/json/json_writer.hpp"
#include "text/progress_bar.hpp"
#include "text/screen.hpp"
#include "text/units.hpp"

namespace backstall::cli {
namespace {

namespace fs = std::filesystem;
using Tone = Screen::Tone;

struct Metric {
  const char* key;
  const char* label;
  std::string (*text)(double);
  std::array<std::vector<double>, 2> values;  // Plain, then fixed.

  // A system gives 0 for what it has not measured, such as a CPU time below one step of its clock.
  [[nodiscard]] bool is_known() const {
    return std::ranges::count(values[0], 0.0) + std::ranges::count(values[1], 0.0) == 0;
  }
};

// Something that the program produces, which must not depend on the fixes.
struct Output {
  enum class Verdict { kSame, kDiffers, kVaries, kNotWritten };

  std::string name;
  std::array<std::set<std::string>, 2> fingerprints;  // Those seen in plain runs, then in fixed runs.
  bool always_written = true;

  [[nodiscard]] Verdict verdict() const {
    if (fingerprints[0].size() > 1) return Verdict::kVaries;
    if (fingerprints[0] != fingerprints[1]) return Verdict::kDiffers;
    return always_written ? Verdict::kSame : Verdict::kNotWritten;
  }
};

constexpr std::array kVerdictKeys{"same", "differs", "varies", "not-written"};
constexpr std::array kVerdictTexts{"the same in every run", "DIFFERS with the fixes",
                                   "differs between plain runs too, so it cannot be judged",
                                   "not written by every run, so it cannot be judged"};

std::string fingerprint_of(const fs::path& path) {
  const platform::Mapping file = platform::Mapping::read_file(path);
  const XXH128_hash_t hash = XXH3_128bits(file.bytes().data(), file.bytes().size());
  return platform::kind_of_file(path) != platform::FileKind::kMissing
             ? fmt::format("{:x}{:016x}", hash.high64, hash.low64)
             : "missing";
}

std::string last_line_of(const fs::path& path) {
  std::string text = platform::read_small_file(path).value_or("");
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text.substr(text.rfind('\n') + 1).substr(0, 200);
}

std::string seconds_text(double seconds) { return time_text(from_seconds(seconds)); }
std::string size_text(double bytes) { return bytes_text(static_cast<std::uint64_t>(bytes)); }

class Comparison {
 public:
  explicit Comparison(const CompareOptions& options)
      : options_(options),
        launches_{platform::Launch{options.program},
                  injected_launch(options.program, settings_for(options.fixes))} {
    for (const std::string& file : options.same_files) outputs.push_back({file});
    for (platform::Launch& launch : launches_) {
      launch.input = platform::null_device();
      launch.output = scratch_.path() / "output";
      launch.errors = scratch_.path() / "errors";
    }
  }

  // Returns the request to end, such as Ctrl-C, if one has cut the comparison short.
  std::optional<platform::Termination> run_all() {
    ProgressBar bar("Comparing");
    // The first run fills the caches, and is not timed. Then the order changes from pair to pair.
    for (int step = -1; step < 2 * options_.runs; ++step) {
      bar.show(share_of(step + 1, 2 * options_.runs + 1));
      const int status = run_once(step < 0 ? 0 : static_cast<std::size_t>((step + 1) / 2 % 2), step >= 0);
      if (request_to_end_) return request_to_end_;
      if (step >= 0 || status == 0) continue;
      const std::string said = last_line_of(scratch_.path() / "errors");
      throw std::runtime_error(fmt::format("{} fails without the fixes, with status {}{}",
                                           options_.program.front(), status,
                                           said.empty() ? "" : ": " + said));
    }
    return std::nullopt;
  }

  std::array<Metric, 3> metrics{Metric{"wall_s", "Wall time", seconds_text},
                                Metric{"cpu_s", "CPU time", seconds_text},
                                Metric{"peak_host_bytes", "Peak host memory", size_text}};
  std::vector<Output> outputs{{"Standard output"}, {"Exit status"}};

 private:
  // Returns the program's exit status.
  int run_once(std::size_t kind, bool timed) {
    std::vector<std::optional<std::int64_t>> written_before;
    written_before.reserve(options_.same_files.size());
    for (const std::string& file : options_.same_files)
      written_before.push_back(platform::modification_time(file));
    std::optional<platform::Job> job(std::in_place, options_.program);
    const Nanos start = platform::monotonic_time();
    job->start(launches_.at(kind));
    const platform::ProcessResult result = job->wait();
    const Nanos wall = platform::monotonic_time() - start;
    request_to_end_ = job->last_request_to_end();
    job.reset();
    const int status = platform::shell_status(result.termination);
    // With a single pair, only the first run can show whether plain runs agree.
    if (!timed && options_.runs > 1) return status;
    outputs[0].fingerprints.at(kind).insert(fingerprint_of(scratch_.path() / "output"));
    outputs[1].fingerprints.at(kind).insert(std::to_string(status));
    for (std::size_t i = 0; i < written_before.size(); ++i) {
      Output& output = outputs[2 + i];
      output.fingerprints.at(kind).insert(fingerprint_of(output.name));
      output.always_written =
          output.always_written && platform::modification_time(output.name) != written_before[i];
    }
    if (!timed) return status;
    metrics[0].values.at(kind).push_back(to_seconds(wall));
    metrics[1].values.at(kind).push_back(to_seconds(result.cpu));
    metrics[2].values.at(kind).push_back(static_cast<double>(result.peak_memory_bytes));
    return status;
  }

  const CompareOptions& options_;
  platform::TemporaryFolder scratch_;
  std::array<platform::Launch, 2> launches_;
  std::optional<platform::Termination> request_to_end_;
};

std::string as_text(const Comparison& comparison, int runs) {
  constexpr std::size_t kLabelWidth = 18;
  Screen screen(platform::StandardStream::kOutput);
  screen.line().add(fmt::format("{} of each kind; medians, and fixed over plain with its 95% interval",
                                count_text(static_cast<std::uint64_t>(runs), "run")));
  screen.line({}, kLabelWidth).add_verbatim(fmt::format("{:>9} {:>9}", "plain", "fixed"), Tone::kFaint);
  for (const Metric& metric : comparison.metrics) {
    if (!metric.is_known()) {
      screen.line(metric.label, kLabelWidth).add("unknown, as the system did not give it for every run");
      continue;
    }
    const Ratio ratio = paired_ratio(metric.values[0], metric.values[1]);
    screen.line(metric.label, kLabelWidth)
        .add_verbatim(fmt::format("{:>9} {:>9}   {:.2f}x", metric.text(median(metric.values[0])),
                                  metric.text(median(metric.values[1])), ratio.value));
    if (!ratio.interval) {
      screen.add("  one run cannot tell a difference from chance");
      continue;
    }
    screen.add_verbatim(fmt::format(" ({:.2f} to {:.2f})", ratio.interval->first, ratio.interval->second));
    if (!ratio.is_measurable()) {
      screen.add("  no measurable difference");
    } else {
      screen.add(
          fmt::format("  {} {}", percent_text(std::abs(1 - ratio.value)), ratio.value < 1 ? "less" : "more"),
          ratio.value < 1 ? Tone::kGood : Tone::kWarning);
    }
  }
  for (const Output& output : comparison.outputs) {
    screen.line(output.name + " ", kLabelWidth)
        .add(kVerdictTexts.at(static_cast<std::size_t>(output.verdict())),
             output.verdict() == Output::Verdict::kDiffers ? Tone::kBad : Tone::kPlain);
  }
  return screen.text();
}

std::string as_json(const Comparison& comparison, int runs) {
  JsonObject json({{"schema", std::uint64_t{1}}, {"runs", static_cast<std::uint64_t>(runs)}});
  for (const Metric& metric : comparison.metrics) {
    const Ratio ratio = paired_ratio(metric.values[0], metric.values[1]);
    const auto figure = [&](double value) { return metric.is_known() ? Value(value) : Value(); };
    json.set_object(metric.key,
                    JsonObject({{"plain", figure(median(metric.values[0]))},
                                {"fixed", figure(median(metric.values[1]))},
                                {"ratio", figure(ratio.value)},
                                {"ratio_low", ratio.interval ? figure(ratio.interval->first) : Value()},
                                {"ratio_high", ratio.interval ? figure(ratio.interval->second) : Value()},
                                {"measurable", metric.is_known() && ratio.is_measurable()}}));
  }
  std::vector<JsonObject> outputs;
  outputs.reserve(comparison.outputs.size());
  for (const Output& output : comparison.outputs) {
    outputs.emplace_back(
        Fields{{"name", output.name},
               {"verdict", std::string(kVerdictKeys.at(static_cast<std::size_t>(output.verdict())))}});
  }
  return json.set_objects("outputs", outputs).text();
}

}  // namespace

int compare(const CompareOptions& options) {
  Comparison comparison(options);
  if (const std::optional<platform::Termination> interrupted = comparison.run_all())
    return platform::shell_status(*interrupted);
  print_output(options.format == Format::kJson ? as_json(comparison, options.runs)
                                               : as_text(comparison, options.runs));
  const auto differs = [](const Output& output) { return output.verdict() == Output::Verdict::kDiffers; };
  return std::ranges::any_of(comparison.outputs, differs) ? kFailure : 0;
}

}  // namespace backstall::cli
