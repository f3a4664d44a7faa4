#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cmath>
#include <set>

#include "base/statistics.hpp"
#include "cli/commands.hpp"
#include "cli/launch/injection.hpp"
#include "cli/launch/scratch_folder.hpp"
#include "platform/job.hpp"
#include "text/json/json_writer.hpp"
#include "text/terminal.hpp"
#include "text/units.hpp"

namespace backstall::cli {
namespace {

namespace fs = std::filesystem;
using Tone = Screen::Tone;

struct Measure {
  const char* key;
  const char* label;
  std::string (*text)(double);
  std::array<std::vector<double>, 2> values;  // Plain, then fixed.
};

// Something that the program produces, which must not depend on the fixes.
struct Product {
  enum class Verdict { kSame, kDiffers, kVaries, kNotWritten };

  std::string name;
  std::array<std::set<std::string>, 2> forms;  // Plain, then fixed.
  bool always_written = true;

  [[nodiscard]] Verdict verdict() const {
    if (forms[0].size() > 1) return Verdict::kVaries;
    if (forms[0] != forms[1]) return Verdict::kDiffers;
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
  return fs::exists(path) ? fmt::format("{:x}{:016x}", hash.high64, hash.low64) : "missing";
}

std::string last_line_of(const fs::path& path) {
  std::string text = platform::read_small_file(path).value_or("");
  text.erase(text.find_last_not_of('\n') + 1);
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
    for (const std::string& file : options.same_files) products.push_back({file});
    for (platform::Launch& launch : launches_) {
      launch.input = "/dev/null";
      launch.output = scratch_.path() / "output";
      launch.errors = scratch_.path() / "errors";
    }
  }

  // Returns the outcome if a signal has cut the comparison short.
  std::optional<platform::Outcome> run_all() {
    ProgressBar bar("Comparing");
    // The first run fills the caches, and is not timed. Then the order changes from pair to pair.
    for (int step = -1; step < 2 * options_.runs; ++step) {
      bar.show(share_of(step + 1, 2 * options_.runs + 1));
      const platform::Outcome outcome =
          run_once(step < 0 ? 0 : static_cast<std::size_t>((step + 1) / 2 % 2), step >= 0);
      if (request_to_end_ != 0) return platform::Outcome{.signal = request_to_end_};
      if (step >= 0 || outcome.status() == 0) continue;
      const std::string said = last_line_of(scratch_.path() / "errors");
      throw std::runtime_error(fmt::format("{} fails without the fixes, with status {}{}",
                                           options_.program.front(), outcome.status(),
                                           said.empty() ? "" : ": " + said));
    }
    return std::nullopt;
  }

  std::array<Measure, 3> measures{Measure{"wall_s", "Wall time", seconds_text},
                                  Measure{"cpu_s", "CPU time", seconds_text},
                                  Measure{"peak_host_bytes", "Peak host memory", size_text}};
  std::vector<Product> products{{"Standard output"}, {"Exit status"}};

 private:
  platform::Outcome run_once(std::size_t kind, bool timed) {
    std::error_code missing;
    std::vector<fs::file_time_type> written_before;
    written_before.reserve(options_.same_files.size());
    for (const std::string& file : options_.same_files)
      written_before.push_back(fs::last_write_time(file, missing));
    std::optional<platform::Job> job(std::in_place, signal_witness_path(), options_.program);
    const Nanos start = platform::monotonic_time();
    job->start(launches_.at(kind));
    const platform::Outcome outcome = job->wait();
    const Nanos wall = platform::monotonic_time() - start;
    request_to_end_ = job->last_request_to_end().value_or(platform::Termination{}).code;
    job.reset();
    // With a single pair, only the first run can show whether plain runs agree.
    if (!timed && options_.runs > 1) return outcome;
    products[0].forms.at(kind).insert(fingerprint_of(scratch_.path() / "output"));
    products[1].forms.at(kind).insert(std::to_string(outcome.status()));
    for (std::size_t i = 0; i < written_before.size(); ++i) {
      Product& product = products[2 + i];
      product.forms.at(kind).insert(fingerprint_of(product.name));
      product.always_written =
          product.always_written && fs::last_write_time(product.name, missing) != written_before[i];
    }
    if (!timed) return outcome;
    measures[0].values.at(kind).push_back(to_seconds(wall));
    measures[1].values.at(kind).push_back(to_seconds(outcome.cpu));
    measures[2].values.at(kind).push_back(static_cast<double>(outcome.peak_memory_bytes));
    return outcome;
  }

  const CompareOptions& options_;
  ScratchFolder scratch_;
  std::array<platform::Launch, 2> launches_;
  int request_to_end_ = 0;
};

std::string as_text(const Comparison& comparison, int runs) {
  constexpr std::size_t kLabelWidth = 18;
  Screen screen(1);
  screen.line().add(fmt::format("{} of each kind; medians, and fixed over plain with its 95% interval",
                                count_text(static_cast<std::uint64_t>(runs), "run")));
  screen.line({}, kLabelWidth).add_verbatim(fmt::format("{:>9} {:>9}", "plain", "fixed"), Tone::kFaint);
  for (const Measure& measure : comparison.measures) {
    const Ratio ratio = paired_ratio(measure.values[0], measure.values[1]);
    screen.line(measure.label, kLabelWidth)
        .add_verbatim(fmt::format("{:>9} {:>9}   {:.2f}x", measure.text(median(measure.values[0])),
                                  measure.text(median(measure.values[1])), ratio.value));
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
  for (const Product& product : comparison.products) {
    screen.line(product.name + " ", kLabelWidth)
        .add(kVerdictTexts.at(static_cast<std::size_t>(product.verdict())),
             product.verdict() == Product::Verdict::kDiffers ? Tone::kBad : Tone::kPlain);
  }
  return screen.text();
}

std::string as_json(const Comparison& comparison, int runs) {
  JsonObject json({{"schema", std::uint64_t{1}}, {"runs", static_cast<std::uint64_t>(runs)}});
  for (const Measure& measure : comparison.measures) {
    const Ratio ratio = paired_ratio(measure.values[0], measure.values[1]);
    json.set_object(measure.key,
                    JsonObject({{"plain", median(measure.values[0])},
                                {"fixed", median(measure.values[1])},
                                {"ratio", ratio.value},
                                {"ratio_low", ratio.interval ? Value(ratio.interval->first) : Value()},
                                {"ratio_high", ratio.interval ? Value(ratio.interval->second) : Value()},
                                {"measurable", ratio.is_measurable()}}));
  }
  std::vector<JsonObject> outputs;
  outputs.reserve(comparison.products.size());
  for (const Product& product : comparison.products) {
    outputs.emplace_back(
        Fields{{"name", product.name},
               {"verdict", std::string(kVerdictKeys.at(static_cast<std::size_t>(product.verdict())))}});
  }
  return json.set_objects("outputs", outputs).text();
}

}  // namespace

int compare(const CompareOptions& options) {
  Comparison comparison(options);
  if (const std::optional<platform::Outcome> interrupted = comparison.run_all()) return interrupted->status();
  print_output(options.format == Format::kJson ? as_json(comparison, options.runs)
                                               : as_text(comparison, options.runs));
  const auto differs = [](const Product& product) { return product.verdict() == Product::Verdict::kDiffers; };
  return std::ranges::any_of(comparison.products, differs) ? kFailure : 0;
}

}  // namespace backstall::cli
