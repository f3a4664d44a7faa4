// backstall-diffuse: its options, and the steps from the input file to the output file.

#include <fmt/core.h>

#include "library/programs/common/command_line.hpp"
#include "library/programs/common/files.hpp"
#include "library/programs/common/text.hpp"
#include "library/programs/diffuse/filter.hpp"
#include "library/programs/diffuse/formats.hpp"
#include "platform/output_file.hpp"
#include "text/json/json_writer.hpp"
#include "text/printable.hpp"

namespace {

using namespace backstall;
using namespace backstall::diffuse;
using namespace backstall::programs;

struct Request {
  std::string output;
  std::string device;
  Settings settings;
  bool naive = false;
  bool plan = false;
  bool stats = false;
};

std::vector<Option> options_for(Request& request) {
  using Text = const std::string&;
  constexpr int kMaxIterations = 500;
  Settings& settings = request.settings;
  return {
      {"output", "OUT", "The result: .tif, .tiff, .png or .pfm", [&](Text text) { request.output = text; },
       'o'},
      {"budget", "SIZE", "The most device memory to use, such as 512M",
       [&](Text text) { settings.budget = parse_size(text); }},
      {"scales", "N", "From 1 to 10, each twice as wide as the last (10)",
       [&](Text text) { settings.scales = static_cast<int>(parse_integer(text, 1, kMaxScales)); }},
      {"iterations", "N", "From 1 to 500; each adds to the effect (10)",
       [&](Text text) { settings.iterations = static_cast<int>(parse_integer(text, 1, kMaxIterations)); }},
      {"contrast", "X", "Local contrast, from -1 to 1; below 0 it flattens (0.25)",
       [&](Text text) { settings.contrast = parse_number(text, -1, 1); }},
      {"sharpen", "X", "From -1 to 1; below 0 it smooths (0.25)",
       [&](Text text) { settings.sharpen = parse_number(text, -1, 1); }},
      {"edge", "X", "Steps above this are left alone; white is 1 (0.05)",
       [&](Text text) { settings.edge = parse_number(text, 1e-6, 1e6); }},
      {"device", "NAME", "gpu, cpu, or a part of a device's name", [&](Text text) { request.device = text; }},
      {"naive", "", "Use overlapping tiles instead of the library", [&](Text) { request.naive = true; }},
      {"plan", "", "Print how the library would run it, and stop", [&](Text) { request.plan = true; }},
      {"stats", "", "Print the time, work and memory as JSON", [&](Text) { request.stats = true; }},
  };
}

Image read_image(const std::string& path) {
  const platform::Mapping file = map_input(path);
  try {
    return decode_image(as_text(file.bytes()), progress_bar("Reading"));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(path + ": " + error.what());
  }
}

void print_plan(const Request& request, const std::string& path) {
  if (request.naive) throw UsageError("--naive has no plan");
  const Image input = read_image(path);
  Image output(input.width(), input.height(), input.traits());
  const Device device(request.device);
  const std::string plan = describe_plan(device, request.settings, input, output);
  fmt::print("{:<16}{}\n{}", "Device", printable(device.name()), plan);
}

void filter_file(const Request& request, const std::string& path) {
  const Encoder encode = encoder_for(request.output);
  if (encode == nullptr) throw UsageError("give -o a file that ends in .tif, .tiff, .png or .pfm");
  platform::OutputFile file(request.output);
  const Image input = read_image(path);
  Image output(input.width(), input.height(), input.traits());
  const Device device(request.device);
  const RunStats run_stats = (request.naive ? diffuse_naively : diffuse::diffuse)(
      device, request.settings, input, output, progress_bar("Diffusing"));
  encode(
      output, [&](std::string_view bytes) { file.write(bytes); }, progress_bar("Writing"));
  file.commit();
  if (!request.stats) return;
  const JsonObject stats({{"device", device.name()},
                          {"wall_s", run_stats.seconds},
                          {"cpu_s", run_stats.cpu_seconds},
                          {"work_ratio", run_stats.work_ratio},
                          {"device_bytes", run_stats.device_bytes},
                          {"moved_bytes", run_stats.moved_bytes}});
  fmt::print("{}", stats.text());
}

}  // namespace

int main(int argc, char** argv) {
  Request request;
  const CommandLine command_line{
      "backstall-diffuse", "IN -o OUT [OPTIONS]",
      "Raises the local contrast and sharpness of a TIFF, PNG or PFM image, by multi-scale\n"
      "anisotropic diffusion in OpenCL.",
      options_for(request)};
  return run_program(command_line, argc, argv, [&](const std::string& path) {
    (request.plan ? print_plan : filter_file)(request, path);
  });
}
