#pragma once

#include <cstdint>
#include <vector>

// The order in which passes work down an image, so that no row is computed twice.
namespace backstall::plan {

enum class PlaneRole { kInput, kIntermediate, kOutput };

struct PlaneShape {
  std::uint64_t row_bytes = 0;
  PlaneRole role = PlaneRole::kIntermediate;
};

struct PlaneRead {
  std::uint32_t plane = 0;
  std::uint32_t reach = 0;  // Rows above and below; less than the height.
};

struct PassShape {
  std::vector<PlaneRead> reads;
  std::vector<std::uint32_t> writes;
};

// Every plane but an input is written by one pass, which comes before all that read it.
struct PassGraph {
  std::uint32_t height = 0;
  std::vector<PlaneShape> planes;
  std::vector<PassShape> passes;
};

// One launch: a pass on the rows from `top` up to, but not at, `bottom`.
struct Strip {
  std::uint32_t pass = 0;
  std::uint32_t top = 0;
  std::uint32_t bottom = 0;
};

// The passes of a stage go down the image together, each as far behind its inputs as it reaches. The next
// stage begins when they are done. Each entry is the pass after a stage's last.
using StageEnds = std::vector<std::uint32_t>;

StageEnds one_stage(const PassGraph& graph);
StageEnds stage_for_each_pass(const PassGraph& graph);
// Ends a stage wherever the least data waits for later passes.
StageEnds stages_at_least_live_data(const PassGraph& graph);
// Makes each stage as long as the rows that its passes carry fit in `bytes`.
StageEnds stages_within(const PassGraph& graph, std::uint32_t strip_rows, std::uint64_t bytes);

std::vector<Strip> order_strips(const PassGraph& graph, const StageEnds& stages, std::uint32_t strip_rows);

}  // namespace backstall::plan
