// Writes the comparison of two runs as JSON.

#include "report/diff/diff.hpp"
#include "report/json.hpp"

namespace backstall::report {
namespace {

Value amount_json(const Change& change, std::size_t side) {
  const std::optional<std::int64_t> amount = change.amount.at(side);
  if (!amount || change.unit == Change::Unit::kTime) return seconds_or_null(amount);
  return static_cast<std::uint64_t>(*amount);
}

std::vector<JsonObject> change_rows_json(const std::vector<Change>& changes, const std::string& key) {
  return objects_of(changes, [&](const Change& change) {
    JsonObject row({{"name", change.name}, {"verdict", verdict_name(change.verdict)}});
    row.set_object("count", JsonObject({{"old", count_or_null(change.count[0])},
                                        {"new", count_or_null(change.count[1])}}));
    row.set_object(key, JsonObject({{"old", amount_json(change, 0)}, {"new", amount_json(change, 1)}}));
    if (key == "device_s") {
      row.set_objects(
          "changes", objects_of(change.setup, [](const SetupChange& each) -> Fields {
            return {{"field", std::string(each.key)}, {"old", each.value[0]}, {"new", each.value[1]}};
          }));
    }
    return row;
  });
}

JsonObject finding_change_json(const FindingChange& change) {
  const auto& [before, after] = change.finding;
  JsonObject json(
      {{"id", (after != nullptr ? after : before)->id}, {"verdict", verdict_name(change.verdict)}});
  for (const auto& [key, finding] : {std::pair("old", before), std::pair("new", after)}) {
    if (finding != nullptr) {
      json.set_object(key, finding_json(*finding));
    } else {
      json.set(key, {});
    }
  }
  return json;
}

}  // namespace

JsonObject to_json(const Diff& diff) {
  JsonObject json({{"schema", kSchema}, {"old_file", diff.runs[0]->file}, {"new_file", diff.runs[1]->file}});
  for (const TotalChange& total : diff.totals) {
    json.set_object(total.key, JsonObject({{"old", amount_json(total, 0)},
                                           {"new", amount_json(total, 1)},
                                           {"verdict", verdict_name(total.verdict)}}));
  }
  json.set_objects("findings", objects_of(diff.findings, finding_change_json));
  json.set_objects("kernels", change_rows_json(diff.kernels, "device_s"));
  json.set_objects("filters", change_rows_json(diff.filters, "wall_s"));
  json.set_objects("calls", change_rows_json(diff.calls, "wall_s"));
  json.set_objects("transfers", change_rows_json(diff.transfers, "bytes"));
  json.set_objects("peak_allocations", change_rows_json(diff.memory, "bytes"));
  json.set_objects("regressions", objects_of(diff.regressions, [](const Regression& each) -> Fields {
                     return {{"field", each.what}, {"text", each.text}};
                   }));
  json.set_texts("warnings", diff.warnings);
  return json;
}

}  // namespace backstall::report
