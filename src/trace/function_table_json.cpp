#include "trace/function_table_json.hpp"

#include <array>

#include "trace/bounded_json.hpp"

namespace backstall::trace {
namespace {

using nlohmann::json;

// Each list is in the order of its enumerators, or of its traits' bits.
constexpr std::array kOperationNames{"quick",        "setup", "manage", "build",    "allocate",
                                     "release",      "wait",  "launch", "transfer", "map",
                                     "pointer-copy", "order", "command"};
constexpr std::array kStatusClassNames{"ok",        "not-ready", "out-of-memory", "build-failed",
                                       "no-driver", "other",     "device-fault",  "harmless"};
constexpr std::array kApiTraitNames{"graphics",     "partly-recorded",      "errors-by-query",
                                    "raw-pointers", "context-owns-objects", "loads-lazily"};
constexpr std::array kFunctionTraitNames{"acquires-shared",    "releases-shared", "unmaps",
                                         "presents",           "hides-uses",      "runs-on-host",
                                         "reads-device-times", "finds-drivers",   "failure-matters",
                                         "drops-reference",    "flushes",         "polls",
                                         "reads-binary",       "may-compile",     "reads-errors",
                                         "sets-destructor",    "sets-up",         "prepares-launch",
                                         "manages-lifetime",   "queries",         "launches-graph",
                                         "uses-pool",          "asynchronous"};

// Every frame and every failed call is looked up in these lists, so a file must not make them long.
constexpr std::size_t kMaxListedTexts = 64;
constexpr std::size_t kMaxListedStatuses = 1024;

std::vector<std::string> short_list(const json& list) {
  auto texts = list.get<std::vector<std::string>>();
  texts.resize(std::min(texts.size(), kMaxListedTexts));
  return texts;
}

json api_to_json(const ApiInfo& api, const FunctionTable& table) {
  json statuses = json::array();
  for (const Status& status : api.statuses) {
    statuses.push_back({{"code", status.code},
                        {"name", status.name},
                        {"class", enumerator_name(status.status_class, kStatusClassNames)}});
  }
  json functions = json::array();
  for (std::size_t id = 0; id < table.functions().size(); ++id) {
    const FunctionInfo& function = table.functions()[id];
    if (function.api != api.id) continue;
    functions.push_back({{"id", id},
                         {"name", function.name},
                         {"operation", enumerator_name(function.operation, kOperationNames)}});
    if (function.traits != 0) functions.back()["traits"] = flag_names(function.traits, kFunctionTraitNames);
  }
  return {{"id", api.id},
          {"name", api.name},
          {"queue_label", api.queue_label},
          {"traits", flag_names(api.traits, kApiTraitNames)},
          {"name_prefixes", api.name_prefixes},
          {"wrappers",
           {{"files", api.wrappers.files},
            {"function_prefixes", api.wrappers.function_prefixes},
            {"library_prefixes", api.wrappers.library_prefixes},
            {"library_paths", api.wrappers.library_paths},
            {"stub_prefixes", api.wrappers.stub_prefixes}}},
          {"statuses", std::move(statuses)},
          {"no_driver_message", api.no_driver_message},
          {"functions", std::move(functions)}};
}

void add_api_from_json(const json& entry, FunctionTable& table) {
  const json& wrappers = entry.at("wrappers");
  ApiInfo api{.id = whole_number<ApiId>(entry, "id", UINT8_MAX),
              .name = entry.at("name"),
              .queue_label = entry.at("queue_label"),
              .traits = named_flags(entry.at("traits"), kApiTraitNames),
              .name_prefixes = short_list(entry.at("name_prefixes")),
              .wrappers = {short_list(wrappers.at("files")), short_list(wrappers.at("function_prefixes")),
                           short_list(wrappers.at("library_prefixes")),
                           short_list(wrappers.value("library_paths", json::array())),
                           short_list(wrappers.value("stub_prefixes", json::array()))},
              .no_driver_message = entry.value("no_driver_message", "")};
  for (const json& status : entry.at("statuses")) {
    if (!status.at("code").is_number_integer() || api.statuses.size() == kMaxListedStatuses) continue;
    api.statuses.push_back({status["code"],
                            named_enumerator(status.at("class"), kStatusClassNames, StatusClass::kOther),
                            status.at("name")});
  }
  for (const json& function : entry.at("functions")) {
    table.add(
        whole_number<FunctionId>(function, "id", UINT16_MAX),
        {.name = function.at("name"),
         .api = api.id,
         .operation = named_enumerator(function.at("operation"), kOperationNames, Operation::kManage),
         .traits = function.contains("traits") ? named_flags(function["traits"], kFunctionTraitNames) : 0});
  }
  table.add(std::move(api));
}

}  // namespace

std::string serialise(const FunctionTable& table) {
  json apis = json::array();
  for (const ApiInfo& api : table.apis()) {
    if (api.id != 0) apis.push_back(api_to_json(api, table));
  }
  return json{{"apis", std::move(apis)}}.dump();
}

std::optional<FunctionTable> parse_function_table(std::string_view text) {
  try {
    const json root = parse_bounded_json(text, "table of functions");
    FunctionTable table;
    for (const json& api : root.at("apis")) add_api_from_json(api, table);
    return table;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace backstall::trace
