#include "synthetic_functions.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <string_view>

#include "backends/registry/functions.hpp"

namespace backstall::synthetic {

const trace::FunctionTable& function_table() {
  static const trace::FunctionTable kTable = [] {
    using trace::Operation;
    constexpr trace::ApiId kAcme = 77;
    trace::FunctionTable table = backends::function_table();
    table.add(
        {.id = kAcme, .name = "Acme", .statuses = {{2, trace::StatusClass::kOutOfMemory, "ACME_NO_MEMORY"}}});
    trace::FunctionId id = 2000;
    for (const auto& [name, operation] : {std::pair{"acmeStart", Operation::kSetup},
                                          {"acmeCompile", Operation::kBuild},
                                          {"acmeAllocate", Operation::kAllocate},
                                          {"acmeFree", Operation::kRelease},
                                          {"acmeLaunch", Operation::kLaunch},
                                          {"acmeLaunchGraph", Operation::kLaunch},
                                          {"acmeCopy", Operation::kTransfer},
                                          {"acmeWait", Operation::kWait}}) {
      table.add(id++, {name, kAcme, operation});
    }
    table.add(id++, {"acmeAcquire", kAcme, Operation::kCommand, trace::FunctionInfo::kAcquiresShared});
    table.add(id++, {"acmeRelease", kAcme, Operation::kCommand, trace::FunctionInfo::kReleasesShared});
    return table;
  }();
  return kTable;
}

trace::ApiId api_id(Api api) {
  const char* name = std::array{"OpenCL", "OpenGL", "Acme", "CUDA"}.at(static_cast<std::size_t>(api));
  return std::ranges::find(function_table().apis(), name, &trace::ApiInfo::name)->id;
}

trace::FunctionId function_id(const char* name) {
  if (name == nullptr) return trace::kNoFunction;
  static const auto kIds = [] {
    std::map<std::string_view, trace::FunctionId> all;
    for (trace::FunctionId id = 0; const trace::FunctionInfo& function : function_table().functions())
      all[function.name] = id++;
    return all;
  }();
  return kIds.at(name);
}

std::int32_t status_of(const char* error) {
  if (error == nullptr) return 0;
  for (const trace::ApiInfo& api : function_table().apis()) {
    const auto found = std::ranges::find(api.statuses, error, &trace::Status::name);
    if (found != api.statuses.end()) return found->code;
  }
  // A code that has no name, such as "error -9999".
  return std::stoi(std::string(error).substr(std::strlen("error ")));
}

}  // namespace backstall::synthetic
