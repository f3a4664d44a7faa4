// The order in which a Pipeline's passes work down an image, so that no row is computed twice.

#pragma once

#include <cstdint>
#include <vector>

namespace backstall::plan {

enum class PlaneRole { kInput, kIntermediate, kOutput };

struct PlaneShape {
  std::uint64_t row_bytes = 0;
  PlaneRole role = PlaneRole::kIntermediate;
};

struct PlaneRead {
  std::uint32_t plane = 0;
  std::uint32_t reach = 0;  // How many rows above and below are read; less than the height.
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

// One launch: a pass on the rows [top, bottom).
struct Strip {
  std::uint32_t pass = 0;
  std::uint32_t top = 0;
  std::uint32_t bottom = 0;
};

// The passes of a stage go down the image together, and each lags behind its inputs by its reach. The next
// stage begins when they are done. Each entry is the index after a stage's last pass.
using StageEnds = std::vector<std::uint32_t>;

StageEnds one_stage(const PassGraph& graph);
StageEnds stage_for_each_pass(const PassGraph& graph);
// Ends a stage wherever the least data waits for later passes.
StageEnds stages_at_least_live_data(const PassGraph& graph);
// Of the stages whose passes together read at most `bytes` for one strip, takes those at whose ends the least
// data waits, in sum.
StageEnds stages_within(const PassGraph& graph, std::uint32_t strip_rows, std::uint64_t bytes);

std::vector<Strip> order_strips(const PassGraph& graph, const StageEnds& stages, std::uint32_t strip_rows);

}  // namespace backstall::plan
