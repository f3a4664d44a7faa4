// The public Pipeline class: it plans a schedule, runs it, and plans again if an allocation fails.

#include <utility>

#include "library/common/size_text.hpp"
#include "library/pipeline/definition.hpp"
#include "library/pipeline/execution.hpp"
#include "library/plan/cost_model.hpp"

namespace backstall {
namespace library::pipeline {

struct DeviceLimits {
  std::uint64_t budget;
  std::uint64_t max_allocation;

  bool operator==(const DeviceLimits&) const = default;
};

}  // namespace library::pipeline
namespace {

using library::size_text;
using library::pipeline::DeviceLimits;

DeviceLimits limits_of(const library::OrderedQueue& queue, std::uint64_t budget) {
  return {std::min<std::uint64_t>(budget, queue.device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE)),
          queue.device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE)};
}

plan::Schedule first_schedule(const plan::PassGraph& graph, std::uint64_t budget,
                              const DeviceLimits& limits) {
  const std::uint64_t least = plan::least_budget(graph);
  if (budget < least) throw BudgetTooSmall(budget, least);
  std::optional<plan::Schedule> schedule = plan::best_schedule(graph, limits.budget, limits.max_allocation);
  if (!schedule) {
    throw Error("the pipeline needs " + size_text(least) + " in one allocation, but the device allows " +
                size_text(std::min(limits.budget, limits.max_allocation)));
  }
  return std::move(*schedule);
}

std::string describe_stages(const library::pipeline::Definition& definition, const plan::StageEnds& stages) {
  std::string text;
  std::uint32_t first = 0;
  for (const std::uint32_t end : stages) {
    text += "  pass " + std::to_string(first + 1) + " (" + definition.call(first).name + ")";
    if (end - first > 1) text += " to " + std::to_string(end) + " (" + definition.call(end - 1).name + ")";
    text += "\n";
    first = end;
  }
  return text;
}

}  // namespace

struct __attribute__((visibility("hidden"))) Pipeline::State {
  library::pipeline::Definition definition;
  // The schedule of the last estimate, and the limits that it was made for. Adding a plane or a pass discards
  // it.
  std::optional<plan::Schedule> schedule = {};
  DeviceLimits planned_for = {};

  plan::Schedule take_schedule(std::uint64_t budget, const DeviceLimits& limits) {
    std::optional<plan::Schedule> kept = std::exchange(schedule, std::nullopt);
    return kept && planned_for == limits ? std::move(*kept)
                                         : first_schedule(definition.graph(), budget, limits);
  }

  library::pipeline::Definition& edit() {
    schedule.reset();
    return definition;
  }
};

Pipeline::Pipeline(std::size_t width, std::size_t height)
    : state_(std::make_unique<State>(State{{width, height}})) {}
Pipeline::Pipeline(Pipeline&& other) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&& other) noexcept = default;
Pipeline::~Pipeline() = default;

Plane Pipeline::input(const void* pixels, std::size_t pixel_bytes, std::size_t row_pitch) {
  return state_->edit().add_plane(plan::PlaneRole::kInput, pixels, pixel_bytes, row_pitch);
}

Plane Pipeline::output(void* pixels, std::size_t pixel_bytes, std::size_t row_pitch) {
  return state_->edit().add_plane(plan::PlaneRole::kOutput, pixels, pixel_bytes, row_pitch);
}

Plane Pipeline::intermediate(std::size_t pixel_bytes) {
  return state_->edit().add_plane(plan::PlaneRole::kIntermediate, nullptr, pixel_bytes, 0);
}

void Pipeline::add(Pass pass) { state_->edit().add_pass(std::move(pass)); }

std::uint64_t Pipeline::least_budget() const { return plan::least_budget(state_->definition.graph()); }

std::string Pipeline::describe_plan(cl_command_queue queue, std::uint64_t budget) const {
  using std::to_string;
  const plan::PassGraph& graph = state_->definition.graph();
  const plan::Schedule schedule =
      first_schedule(graph, budget, limits_of(library::OrderedQueue(queue), budget));
  std::string text;
  const auto line = [&](const std::string& label, const std::string& value) {
    constexpr std::size_t kLabelWidth = 16;
    text += label + std::string(kLabelWidth - label.size(), ' ') + value + "\n";
  };
  line("Image", to_string(state_->definition.width()) + " x " + to_string(graph.height));
  line("Passes", to_string(graph.passes.size()));
  line("Launches",
       to_string(schedule.launches.size()) + ", of up to " + to_string(schedule.strip_rows) + " rows");
  line("Device memory",
       size_text(schedule.device_bytes()) + ", in pages of " + size_text(schedule.grid.page_bytes()));
  line("Least budget", size_text(plan::least_budget(graph)));
  line("Spilled to host", size_text(schedule.spill_bytes));
  line("Uploads", size_text(schedule.bytes_of(schedule.uploads)));
  line("Downloads", size_text(schedule.bytes_of(schedule.downloads)));
  line("Stages", to_string(schedule.stages.size()));
  return text + describe_stages(state_->definition, schedule.stages);
}

Estimate Pipeline::estimate(cl_command_queue queue, std::uint64_t budget) {
  const DeviceLimits limits = limits_of(library::OrderedQueue(queue), budget);
  const plan::Schedule& schedule = state_->schedule.emplace(state_->take_schedule(budget, limits));
  state_->planned_for = limits;
  return {.device_bytes = schedule.device_bytes(),
          .spill_bytes = schedule.spill_bytes,
          .uploaded_bytes = schedule.bytes_of(schedule.uploads),
          .downloaded_bytes = schedule.bytes_of(schedule.downloads),
          .model_seconds = plan::predicted_seconds(schedule)};
}

RunResult Pipeline::run(cl_command_queue queue, const RunOptions& options) {
  const plan::PassGraph& graph = state_->definition.graph();
  const library::OrderedQueue ordered(queue);
  const DeviceLimits limits = limits_of(ordered, options.budget);
  std::optional<plan::Schedule> schedule = state_->take_schedule(options.budget, limits);
  // Inputs are never overwritten, so a run can always begin again.
  for (unsigned failures = 0;; ++failures) {
    try {
      RunResult result = library::pipeline::execute(state_->definition, *schedule, ordered, options);
      result.failed_allocations = failures;
      return result;
    } catch (const library::OutOfDeviceMemory& error) {
      const std::uint64_t least = plan::least_budget(graph);
      const std::uint64_t failed = schedule->device_bytes();
      if (failed > least)
        schedule = plan::best_schedule(graph, std::max(failed / 4 * 3, least), limits.max_allocation);
      if (failed <= least || !schedule)
        throw Error(std::string(error.what()) + "; the pipeline needs " + size_text(least) + " at least",
                    error.code());
    }
  }
}

}  // namespace backstall
