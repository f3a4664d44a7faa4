#include "report/page/page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/json.hpp"
#include "report/page/files.hpp"
#include "report/page/run_view.hpp"
#include "report/timeline.hpp"
#include "report/wording.hpp"

namespace backstall::report {
namespace {

constexpr std::size_t kMaxReportBytes = 5'000'000;

// The page's tables come from the JSON report, whose lists and texts are shortened until it fits.
JsonObject report_that_fits(const Merged& merged, std::vector<std::string>& reductions) {
  JsonObject report = to_json(merged);
  std::size_t max_rows = 1 << 15;
  for (; report.compact_size() > kMaxReportBytes && max_rows > 4; report.shorten(max_rows, 64 * max_rows))
    max_rows /= 2;
  if (max_rows < 1 << 15) {
    reductions.push_back(
        fmt::format("Tables are cut to their first {}, and texts to {}. The JSON format has all.",
                    count_text(max_rows, "row"), bytes_text(64 * max_rows)));
  }
  return report;
}

JsonObject finding_view_json(const Merged& merged, const MergedFinding& each) {
  const findings::Finding& finding = *each.finding;
  JsonObject json({{"isFailure", finding.is_failure},
                   {"quotation", finding.quotation.substr(0, 1 << 16)},
                   {"command", finding.fix.empty() ? "" : fix_command(finding.fix)},
                   {"run", each.member},
                   {"runs", merged.is_single() ? "" : merged.labels_of(each.members)}});
  std::vector<model::Interval> marks = moments_of(finding, merged.members[each.member].run);
  json.set("hasMoreMoments", marks.size() >= model::kMaxMoments);
  marks.resize(std::min(marks.size(), model::kMaxMoments - 1));
  std::vector<std::int64_t> moments;
  for (const model::Interval& moment : marks) moments.insert(moments.end(), {moment.begin, moment.end});
  json.set_integers("moments", moments);
  return json;
}

JsonObject page_data(const Merged& merged) {
  std::vector<std::string> reductions;
  JsonObject data({{"slowest", merged.is_single() ? "" : merged.slowest_text()}});
  const findings::Coverage& coverage = merged.members[merged.slowest].summary.coverage;
  data.set("coverage", merged.findings.empty() ? coverage_text(coverage) : unchecked_text(coverage));
  data.set_object("report", report_that_fits(merged, reductions));
  data.set_objects("findings", objects_of(merged.findings, [&](const MergedFinding& each) {
                     return finding_view_json(merged, each);
                   }));
  data.set_objects("runs", objects_of(merged.members, [&](const Member& member) {
                     return run_view_json(member, merged.members.size());
                   }));
  data.set_texts("reductions", reductions);
  return data;
}

// Escapes every "<", so that no text from the run can end the script element that holds it.
std::string script_text(const JsonObject& json) {
  std::string text;
  for (const char letter : json.compact_text()) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

std::string module_url(std::string_view source) {
  std::string url = "data:text/javascript;charset=utf-8,";
  for (const char letter : source) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain =
        byte >= ' ' && byte < 0x7f && std::string_view("%#?").find(letter) == std::string_view::npos;
    url += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return url;
}

// An import map lets the modules find each other inside the one file, so that no bundler is needed.
JsonObject import_map() {
  JsonObject modules;
  for (const PageFile& file : page_files()) {
    if (file.name.ends_with(".js")) modules.set("#page/" + std::string(file.name), module_url(file.text));
  }
  return std::move(JsonObject().set_object("imports", modules));
}

std::string files_ending_in(std::string_view ending) {
  std::string text;
  for (const PageFile& file : page_files()) {
    if (file.name.ends_with(ending)) text += file.text;
  }
  return text;
}

}  // namespace

std::string to_html(const Merged& merged) {
  std::string page = files_ending_in(".html");
  const auto fill = [&page](std::string_view slot, const std::string& text) {
    page.replace(page.find(slot), slot.size(), text);
  };
  // The run's own text goes in last, as it may look like a slot.
  fill("/*STYLE*/", files_ending_in(".css"));
  fill("/*MODULES*/", script_text(import_map()));
  fill("/*DATA*/", script_text(page_data(merged)));
  return page;
}

}  // namespace backstall::report
