// Marching cubes as it is usually written: each pass allocates its output, and orphans its input as soon as
// it has been dispatched, in the belief that this frees it.

#include <fmt/core.h>

#include "backstall/error.hpp"
#include "library/programs/isosurface/case_table.hpp"
#include "library/programs/isosurface/context.hpp"
#include "library/programs/isosurface/shader.hpp"
#include "platform/temporary_file.hpp"

namespace backstall::isosurface {
namespace {

constexpr GLuint kPassInput = kBits;
constexpr GLuint kPassOutput = kOffsets;

class PlainBuffer {
 public:
  explicit PlainBuffer(std::uint64_t bytes) : bytes_(bytes) {
    if (bytes > Context::max_range_bytes())
      throw Error(fmt::format(
          "--naive needs a buffer of {} bytes, which is too large for this device's shaders", bytes));
    glGenBuffers(1, &name_);
    specify(divide_up(bytes + 1, sizeof(GLuint)) * sizeof(GLuint));
    Context::check();
  }
  PlainBuffer(const PlainBuffer&) = delete;
  PlainBuffer& operator=(const PlainBuffer&) = delete;
  ~PlainBuffer() { glDeleteBuffers(1, &name_); }

  void bind(GLuint binding) const { glBindBufferBase(GL_SHADER_STORAGE_BUFFER, binding, name_); }
  void orphan() const { specify(0); }

  void upload(std::span<const std::byte> bytes) const {
    glBindBuffer(GL_SHADER_STORAGE_BUFFER, name_);
    glBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, std::ssize(bytes), bytes.data());
  }

  void download(std::uint64_t offset, std::span<std::byte> bytes) const {
    glBindBuffer(GL_SHADER_STORAGE_BUFFER, name_);
    glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, static_cast<GLintptr>(offset), std::ssize(bytes),
                       bytes.data());
  }

  void append_to(platform::TemporaryFile& spool) const {
    std::vector<std::byte> bytes(bytes_);
    download(0, bytes);
    spool.append(bytes);
  }

 private:
  void specify(std::uint64_t bytes) const {
    glBindBuffer(GL_SHADER_STORAGE_BUFFER, name_);
    glBufferData(GL_SHADER_STORAGE_BUFFER, static_cast<GLsizeiptr>(bytes), nullptr, GL_DYNAMIC_COPY);
  }

  std::uint64_t bytes_;
  GLuint name_ = 0;
};

Shader naive_shader(const Job& job, const char* name, int pass) {
  return {
      job,
      name,
      {fmt::format("#define PASS {}\n", pass).c_str(), sources::kSamples, sources::kPrefix, sources::kNaive}};
}

}  // namespace

MemoryUsage extract_naively(const Job& job, Mesh& mesh, const programs::Progress& progress) {
  constexpr std::uint64_t kWord = sizeof(GLuint);
  constexpr std::uint64_t kPair = 2 * kWord;
  constexpr int kPasses = 6;
  const VolumeHeader& header = job.volume.header();
  const auto table = packed_case_table(job.placement.mirrored);
  const std::uint64_t points = (header.size[0] + 1) * (header.size[1] + 1) * (header.size[2] + 1);
  const std::uint64_t groups = divide_up(points, kGroup);
  // Count all four buffers, because orphaning may free none of them in time.
  MemoryUsage usage{.scratch_bytes = points * (kWord + 3 * kPair) + (groups + 1) * kPair + sizeof table};
  const auto claim = [&](std::uint64_t mesh_bytes) {
    constexpr std::uint64_t kPadding = 9 * kWord;
    usage.device_bytes = header.bytes() + usage.scratch_bytes + mesh_bytes + kPadding;
    if (usage.device_bytes > job.budget.value_or(kNoBudget))
      throw Error(
          fmt::format("--naive cannot stream, and needs a budget of over {} bytes", usage.device_bytes));
  };
  claim(0);

  const std::array shaders{naive_shader(job, "flags", 1),         naive_shader(job, "cases", 2),
                           naive_shader(job, "counts", 3),        naive_shader(job, "offsets", 4),
                           Shader(job, "scan", {sources::kScan}), naive_shader(job, "mesh", kPasses)};
  auto run_pass = [&, pass = 0U](std::uint64_t items) mutable {
    shaders.at(pass).set_count("group_count", groups + 1);
    shaders.at(pass).dispatch(items);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
    progress(static_cast<double>(++pass) / kPasses);
  };
  const auto convert = [&](const PlainBuffer& input, const PlainBuffer& output) {
    input.bind(kPassInput);
    output.bind(kPassOutput);
    run_pass(points);
    input.orphan();
  };

  const PlainBuffer cases(sizeof table);
  const PlainBuffer volume(header.bytes());
  cases.upload(std::as_bytes(std::span(table)));
  volume.upload(job.volume.samples());
  cases.bind(kCases);
  volume.bind(kVolume);

  const PlainBuffer flags(points * kWord);
  flags.bind(kPassOutput);
  run_pass(points);
  const PlainBuffer cells(points * kPair);
  convert(flags, cells);
  const PlainBuffer counts(points * kPair);
  convert(cells, counts);
  const PlainBuffer offsets(points * kPair);
  // The entry after the last group's receives the totals.
  const PlainBuffer sums((groups + 1) * kPair);
  sums.bind(kSums);
  convert(counts, offsets);
  run_pass(1);

  std::array<std::uint32_t, 2> totals{};
  sums.download(groups * kPair, std::as_writable_bytes(std::span(totals)));
  claim(totals[0] * sizeof(Vertex) + totals[1] * sizeof(Triangle));
  const PlainBuffer vertices(totals[0] * sizeof(Vertex));
  const PlainBuffer triangles(totals[1] * sizeof(Triangle));
  offsets.bind(kPassInput);
  vertices.bind(kMeshPart);
  triangles.bind(kSecondMeshPart);
  run_pass(points);
  vertices.append_to(mesh.vertices);
  triangles.append_to(mesh.triangles);
  Context::check();
  return usage;
}

}  // namespace backstall::isosurface
