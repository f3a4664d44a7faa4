#include "cli/launch/rank.hpp"

#include <array>
#include <charconv>
#include <filesystem>

#include "platform/environment.hpp"
#include "platform/file_system.hpp"

namespace backstall::cli {
namespace {

std::optional<std::uint32_t> number_in_environment(const char* name) {
  const std::string text = platform::environment_variable(name);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<trace::Rank> own_rank() {
  // torchrun may itself be one task of another launcher's job. RANK alone is too common a name to trust.
  if (number_in_environment("LOCAL_RANK")) {
    const std::optional<std::uint32_t> number = number_in_environment("RANK");
    const std::uint32_t count = number_in_environment("WORLD_SIZE").value_or(0);
    if (number && count > 1 && *number < count) return trace::Rank{*number, count};
  }
  // Slurm comes last, as mpirun may run inside one of its steps. A batch script itself has no step.
  constexpr std::array<std::pair<const char*, const char*>, 7> kVariables{{
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
      {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
      {"PMI_RANK", "PMI_SIZE"},
      {"PALS_RANKID", "PMI_SIZE"},
      {"PMIX_RANK", ""},
      {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
  }};
  std::optional<trace::Rank> rank;
  for (const auto& [number_name, count_name] : kVariables) {
    const std::optional<std::uint32_t> number = number_in_environment(number_name);
    const std::optional<std::uint32_t> count = number_in_environment(count_name);
    if (!number || (rank && *number != rank->number)) continue;
    if (count && *number < *count)
      return *count > 1 ? std::optional(trace::Rank{*number, *count}) : std::nullopt;
    // PMIx and PALS may give the rank alone. The size is then taken from a later launcher that agrees on it.
    if (!count && !std::string_view(number_name).starts_with("SLURM")) rank = trace::Rank{*number, 0};
  }
  return rank;
}

std::string with_rank(const std::string& path, const std::optional<trace::Rank>& rank) {
  if (!rank) return path;
  const platform::FileKind kind = platform::kind_of_file(path);
  if (kind == platform::FileKind::kDeviceOrPipe || kind == platform::FileKind::kFolder) return path;
  std::filesystem::path own = path;
  own.replace_filename(own.stem().string() + "-rank" + std::to_string(rank->number) +
                       own.extension().string());
  return own.string();
}

}  // namespace backstall::cli
