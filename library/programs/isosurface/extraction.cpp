#include "library/programs/isosurface/extraction.hpp"

#include <algorithm>

#include "backstall/opengl_scratch.hpp"
#include "library/programs/isosurface/case_table.hpp"
#include "library/programs/isosurface/context.hpp"
#include "library/programs/isosurface/shader.hpp"
#include "library/programs/isosurface/slab_plan.hpp"
#include "platform/temporary_file.hpp"

namespace backstall::isosurface {
namespace {

class Extraction {
 public:
  Extraction(const Job& job, Mesh& mesh, const programs::Progress& progress)
      : job_(job),
        header_(job.volume.header()),
        mesh_(mesh),
        progress_(progress),
        scratch_(Context::function, job.budget.value_or(kNoBudget)),
        plan_(plan_slabs(header_, job.budget.value_or(kNoBudget), Context::max_range_bytes(), scratch_)),
        classify_(job, "classify", {sources::kClassify}),
        count_(job, "count", {sources::kSegments, sources::kPrefix, sources::kCount}),
        scan_(job, "scan", {sources::kScan}),
        vertices_(job, "vertices", {sources::kSegments, sources::kSamples, sources::kVertices}),
        triangles_(job, "triangles", {sources::kSegments, sources::kTriangles}),
        cases_(scratch_.take(plan_.sizes.cases)),
        volume_(scratch_.take(plan_.sizes.volume)) {}

  MemoryUsage run() {
    const auto table = packed_case_table(job_.placement.mirrored);
    scratch_.upload(cases_, 0, std::as_bytes(std::span(table)));
    std::uint64_t slabs = 0;
    for (std::int64_t layer = -1; layer < static_cast<std::int64_t>(header_.size[2]); ++slabs) {
      const Slab slab(header_, layer, plan_.sizes.layers);
      load(slab);
      extract(slab);
      Context::check();
      layer = slab.end_layer;
    }
    const SlabSizes& sizes = plan_.sizes;
    std::uint64_t scratch_bytes = 0;
    for (const std::uint64_t bytes : {sizes.cases, sizes.bits, sizes.offsets, sizes.sums})
      scratch_bytes += scratch_.footprint(bytes);
    return {scratch_.peak_bytes(), scratch_bytes, slabs};
  }

 private:
  struct Bound {
    Binding binding;
    Scratch::Use use;
  };

  void dispatch(const Shader& shader, std::uint64_t items, const std::vector<Bound>& blocks) {
    std::vector<Scratch::Use> uses(blocks.size());
    std::ranges::transform(blocks, uses.begin(), &Bound::use);
    const std::vector<BufferRange> ranges = scratch_.pass(uses);
    for (std::size_t index = 0; index < ranges.size(); ++index) {
      const auto [buffer, offset, size] = ranges[index];
      glBindBufferRange(GL_SHADER_STORAGE_BUFFER, blocks[index].binding, buffer, offset, size);
    }
    shader.dispatch(items);
  }

  // Slices that this slab shares with the previous one stay on the device, and move to the front of the
  // block.
  void load(const Slab& slab) {
    constexpr std::uint64_t kUploadChunkBytes = 32 << 20;
    const auto slice_bytes = static_cast<GLintptr>(header_.slice_bytes());
    for (std::uint64_t slice = slab.first_slice; slice < loaded_end_ && slab.first_slice > loaded_first_;
         ++slice) {
      const BufferRange range = scratch_.pass({writes(volume_)}).front();
      glBindBuffer(GL_COPY_WRITE_BUFFER, range.buffer);
      glCopyBufferSubData(GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER,
                          range.offset + static_cast<GLintptr>(slice - loaded_first_) * slice_bytes,
                          range.offset + static_cast<GLintptr>(slice - slab.first_slice) * slice_bytes,
                          slice_bytes);
    }
    const std::uint64_t end = slab.end_slice * header_.slice_bytes();
    for (std::uint64_t start = loaded_end_ * header_.slice_bytes(); start < end; start += kUploadChunkBytes) {
      progress_(static_cast<double>(start) / static_cast<double>(header_.bytes()));
      scratch_.upload(volume_, start - slab.first_slice * header_.slice_bytes(),
                      job_.volume.samples().subspan(start, std::min(kUploadChunkBytes, end - start)));
    }
    loaded_first_ = slab.first_slice;
    loaded_end_ = slab.end_slice;
  }

  void extract(const Slab& slab) {
    const std::uint64_t samples = (slab.end_slice - slab.first_slice) * header_.size[0] * header_.size[1];
    const std::uint64_t own_segments =
        static_cast<std::uint64_t>(slab.end_layer - slab.first_layer) * plan_.sizes.segments_per_layer;
    // The last layer's cells use vertices of the next layer, so that layer is counted too.
    const std::uint64_t segments = own_segments + plan_.sizes.segments_per_layer;
    for (const Shader* shader : {&count_, &scan_, &vertices_, &triangles_}) {
      shader->set_index("first_slice", static_cast<std::int64_t>(slab.first_slice));
      shader->set_index("first_layer", slab.first_layer);
      shader->set_count("group_count", divide_up(segments, kGroup));
    }
    classify_.set_count("vector_count", divide_up(samples * header_.type.bytes, 16));
    triangles_.set_count("earlier_vertices", mesh_.vertex_count());

    const Scratch::Block bits = scratch_.take(plan_.sizes.bits);
    const Scratch::Block offsets = scratch_.take(plan_.sizes.offsets);
    const Scratch::Block sums = scratch_.take(plan_.sizes.sums);
    dispatch(classify_, divide_up(samples, 32) + 1, {{kVolume, reads(volume_)}, {kBits, writes(bits)}});
    dispatch(
        count_, segments,
        {{kCases, reads(cases_)}, {kBits, reads(bits)}, {kOffsets, writes(offsets)}, {kSums, writes(sums)}});
    dispatch(scan_, 1, {{kSums, writes(sums)}});

    const auto in_group = fetch<std::array<std::uint16_t, 2>>(offsets, own_segments);
    const auto before_group = fetch<std::array<std::uint32_t, 2>>(sums, own_segments / kGroup);
    const std::uint64_t vertex_count = before_group[0] + in_group[0];
    const std::uint64_t triangle_count = before_group[1] + in_group[1];
    check_mesh_size(mesh_.vertex_count() + vertex_count, mesh_.triangle_count() + triangle_count);

    const Scratch::Block part = scratch_.take(std::min(
        std::max(vertex_count * sizeof(Vertex), triangle_count * sizeof(Triangle)), plan_.mesh_bytes));
    const auto make = [&](const Shader& shader, const Bound& source, std::uint64_t count,
                          std::size_t item_bytes, platform::TemporaryFile& spool) {
      for (std::uint64_t first = 0; first < count; first += part.size() / item_bytes) {
        programs::stop_if_interrupted();
        const std::uint64_t items = std::min(count - first, part.size() / item_bytes);
        shader.set_count("first_item", first);
        dispatch(shader, items,
                 {source,
                  {kBits, reads(bits)},
                  {kOffsets, reads(offsets)},
                  {kSums, reads(sums)},
                  {kMeshPart, writes(part)}});
        downloaded_.resize(items * item_bytes);
        scratch_.download(part, 0, downloaded_);
        spool.append(downloaded_);
      }
    };
    make(vertices_, {kVolume, reads(volume_)}, vertex_count, sizeof(Vertex), mesh_.vertices);
    make(triangles_, {kCases, reads(cases_)}, triangle_count, sizeof(Triangle), mesh_.triangles);
  }

  template <class T>
  T fetch(const Scratch::Block& block, std::uint64_t index) {
    T value{};
    scratch_.download(block, index * sizeof value, std::as_writable_bytes(std::span(value)));
    return value;
  }

  const Job& job_;
  const VolumeHeader& header_;
  Mesh& mesh_;
  const programs::Progress& progress_;
  OpenGlScratch scratch_;
  SlabPlan plan_;
  Shader classify_;
  Shader count_;
  Shader scan_;
  Shader vertices_;
  Shader triangles_;
  Scratch::Block cases_;
  Scratch::Block volume_;
  std::uint64_t loaded_first_ = 0;
  std::uint64_t loaded_end_ = 0;
  std::vector<std::byte> downloaded_;
};

}  // namespace

MemoryUsage extract(const Job& job, Mesh& mesh, const programs::Progress& progress) {
  return Extraction(job, mesh, progress).run();
}

}  // namespace backstall::isosurface
