// backstall-isosurface: its options, and the steps from the volume file to the mesh file.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "library/programs/common/command_line.hpp"
#include "library/programs/common/files.hpp"
#include "library/programs/common/text.hpp"
#include "library/programs/isosurface/context.hpp"
#include "library/programs/isosurface/device_timer.hpp"
#include "library/programs/isosurface/extraction.hpp"
#include "text/json/json_writer.hpp"

namespace {

using namespace backstall;
using namespace backstall::isosurface;
using namespace backstall::programs;

struct Request {
  std::string output;
  std::string device;
  std::optional<float> level;
  std::optional<bool> inside_below;
  std::optional<std::uint64_t> budget;
  std::optional<std::array<Vector, 3>> axes;
  std::optional<VolumeHeader> raw;
  bool open = false;
  bool naive = false;
  bool stats = false;

  VolumeHeader& raw_header() { return raw ? *raw : raw.emplace(); }
};

std::vector<Option> options_for(Request& request) {
  using Text = const std::string&;
  constexpr double kMaxMagnitude = std::numeric_limits<float>::max();
  const auto take_side = [&](Text text) {
    if (text != "above" && text != "below")
      throw UsageError(programs::in_quotes(text) + " is neither above nor below");
    request.inside_below = text == "below";
  };
  return {
      {"level", "L", "The value that the surface runs along",
       [&](Text text) {
         request.level = static_cast<float>(parse_number(text, -kMaxMagnitude, kMaxMagnitude));
       }},
      {"output", "OUT", "The mesh: .stl or .ply", [&](Text text) { request.output = text; }, 'o'},
      {"budget", "SIZE", "The most device memory to use, such as 512M",
       [&](Text text) { request.budget = parse_size(text); }},
      {"inside", "above|below", "The solid side (above, unless all 8 corners are)", take_side},
      {"open", "", "Give the surface alone, without caps at the volume's sides",
       [&](Text) { request.open = true; }},
      {"spacing", "X,Y,Z", "Of the samples, instead of the header's",
       [&](Text text) { request.axes = axes_for_spacing(text); }},
      {"size", "X,Y,Z", "Of a raw volume; X runs fastest",
       [&](Text text) { request.raw_header().size = parse_sizes(text); }},
      {"type", "TYPE", "Of a raw volume: uint8, int8, uint16, int16 or float",
       [&](Text text) { request.raw_header().type = parse_sample_type(text); }},
      {"big-endian", "", "For a raw volume in that byte order",
       [&](Text) { request.raw_header().big_endian = true; }},
      {"device", "NAME", "gpu, cpu, or a part of a device's name", [&](Text text) { request.device = text; }},
      {"naive", "", "Use six passes that orphan their buffers instead of the library",
       [&](Text) { request.naive = true; }},
      {"stats", "", "Print the counts, times and memory as JSON", [&](Text) { request.stats = true; }},
  };
}

Volume read_volume(const Request& request, const std::string& path, std::string_view file) {
  try {
    VolumeHeader header = request.raw ? *request.raw : parse_header(file);
    if (request.raw && header.bytes() != file.size())
      throw std::runtime_error(
          fmt::format("it has {} bytes, but --size and --type make {}", file.size(), header.bytes()));
    header.axes = request.axes.value_or(header.axes);
    static_cast<void>(Placement(header));
    return {header, file, std::filesystem::path(path).parent_path(), progress_bar("Unpacking")};
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(path + ": " + error.what());
  }
}

void print_stats(const Mesh& mesh, const MemoryUsage& usage, const DeviceTimer& timer) {
  std::vector<JsonObject> kernels;
  Nanos total = 0;
  for (const auto& [name, time] : timer.totals()) {
    kernels.emplace_back(Fields{{"name", name}, {"device_s", to_seconds(time)}});
    total += time;
  }
  JsonObject stats({{"device", Context::name()},
                    {"vertices", mesh.vertex_count()},
                    {"triangles", mesh.triangle_count()},
                    {"slabs", usage.slabs},
                    {"device_bytes", usage.device_bytes},
                    {"scratch_bytes", usage.scratch_bytes},
                    {"device_s", to_seconds(total)}});
  fmt::print("{}", stats.set_objects("kernels", kernels).text());
}

std::string why_empty(const Job& job) {
  if (job.open && std::ranges::min(job.volume.header().size) == 1)
    return "--open needs at least 2 samples on each axis";
  return fmt::format("the volume never crosses {}", job.level);
}

void extract_file(const Request& request, const std::string& path) {
  const MeshWriter write = writer_for(request.output);
  if (write == nullptr) throw UsageError("give -o a file that ends in .stl or .ply");
  if (!request.level) throw UsageError("give a --level");
  if (request.raw && request.raw->bytes() == 0) throw UsageError("a raw volume needs both --size and --type");
  platform::OutputFile file(request.output);
  const platform::Mapping input = map_input(path);
  const Volume volume = read_volume(request, path, as_text(input.bytes()));

  const Context context(request.device);
  DeviceTimer timer;
  const Job job{volume,
                Placement(volume.header()),
                *request.level,
                request.inside_below.value_or(volume.corners_reach(*request.level)),
                request.open,
                request.budget,
                request.stats ? &timer : nullptr};
  Mesh mesh;
  const MemoryUsage usage =
      (request.naive ? extract_naively : extract)(job, mesh, progress_bar("Extracting"));
  write(mesh, file, progress_bar("Writing"));
  file.commit();
  if (mesh.triangle_count() == 0)
    fmt::print(stderr, "backstall-isosurface: the mesh is empty, as {}\n", why_empty(job));
  if (request.stats) print_stats(mesh, usage, timer);
}

}  // namespace

int main(int argc, char** argv) {
  Request request;
  const CommandLine command_line{
      "backstall-isosurface", "VOLUME --level L -o OUT [OPTIONS]",
      "Makes a watertight mesh from a NRRD, MetaImage or raw volume, by marching cubes in OpenGL\n"
      "compute shaders. With --open, the mesh ends at the volume's sides instead.",
      options_for(request)};
  return run_program(command_line, argc, argv, [&](const std::string& path) { extract_file(request, path); });
}
