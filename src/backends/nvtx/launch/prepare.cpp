#include "backends/nvtx/launch/prepare.hpp"

#include "platform/environment.hpp"

namespace backstall::nvtx::launch {

void prepare(const std::filesystem::path& /*program*/, const Settings& settings,
             platform::Injection& injection) {
  constexpr const char* kToolVariable = "NVTX_INJECTION64_PATH";
  if (!settings.records()) return;
  // NVTX serves only one tool.
  const std::string other = platform::environment_variable(kToolVariable);
  if (other.empty() || platform::belongs_to_backstall(other)) {
    injection.environment[kToolVariable] = platform::injected_library_path().string();
  } else {
    injection.notes.push_back("NVTX ranges are not recorded, as " + std::string(kToolVariable) +
                              " names another tool.");
  }
}

}  // namespace backstall::nvtx::launch
