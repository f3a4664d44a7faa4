// Hands libFuzzer's input to the parser that FUZZ_PARSER names. A parser may refuse it with a
// std::runtime_error; anything else that goes wrong is a bug.

#include <cstdio>
#include <cstdlib>
#include <map>

#include "backends/opencl/calibration/hand_overs.hpp"
#include "backends/opencl/fpga/source.hpp"
#include "backends/registry/advice/tables.hpp"
#include "backends/registry/functions.hpp"
#include "import/import.hpp"
#include "library/programs/diffuse/formats.hpp"
#include "library/programs/isosurface/volume.hpp"
#include "model/load.hpp"
#include "platform/linux/dynamic_linker.hpp"
#include "platform/linux/loaded_image.hpp"
#include "platform/linux/system_files.hpp"
#include "report/diff/diff.hpp"
#include "report/json.hpp"
#include "report/page/page.hpp"
#include "report/perfetto/perfetto.hpp"
#include "report/text.hpp"
#include "text/byte_size.hpp"
#include "text/printable.hpp"
#include "trace/function_table_json.hpp"
#include "trace/live_objects.hpp"
#include "trace/reader.hpp"
#include "trace/upgrade.hpp"

namespace backstall {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

// Takes what lies before the first mark.
std::string_view take_part(std::string_view& input, std::string_view mark) {
  const std::string_view part = input.substr(0, input.find(mark));
  input.remove_prefix(std::min(part.size() + mark.size(), input.size()));
  return part;
}

void report_in_every_format(model::Run run, std::string_view input) {
  std::vector<report::Source> sources;
  sources.push_back({"input", std::move(run)});
  const report::Merged merged(std::move(sources), backends::advice_tables());
  Screen screen;
  report::write_text(merged, screen);
  report::write_text(report::Diff(merged.members.front(), merged.members.front()), screen, report::kUsualTop);
  require(screen.text().find('\x1b') == std::string::npos);
  require(!report::to_json(merged).text().empty());
  // The page takes longer than all the rest.
  if (std::hash<std::string_view>()(input) % 32 == 0) require(!report::to_html(merged).empty());
  report::write_perfetto(merged, [](std::string_view) {});
}

// A manifest, a NUL and blocks, without the checksums that would stop nearly every mutation.
class UnpackedRecording final : public trace::Recording {
 public:
  explicit UnpackedRecording(std::string_view input)
      : manifest_(trace::parse_manifest(take_part(input, {"\0", 1})).value_or(trace::Manifest())),
        blocks_(input) {}

  [[nodiscard]] const trace::Manifest& manifest() const override { return manifest_; }
  [[nodiscard]] const trace::FunctionTable& functions() const override { return backends::function_table(); }

  [[nodiscard]] trace::Losses for_each_block(const BlockVisitor& visit) const override {
    std::uint32_t process = 0;
    for (std::string_view rest = blocks_; !rest.empty();) {
      const std::string block = "SBLK" + std::string(take_part(rest, "SBLK"));
      const trace::Bytes bytes = std::as_bytes(std::span(block));
      if (bytes.size() <= sizeof(trace::BlockHeader)) continue;
      const trace::Bytes records = bytes.subspan(sizeof(trace::BlockHeader));
      process += trace::read_as<trace::Kind>(records) == trace::Kind::kProcess ? 1 : 0;
      visit(process, {trace::read_as<trace::BlockHeader>(bytes), records}, 0);
    }
    return {};
  }

 private:
  trace::Manifest manifest_;
  std::string_view blocks_;
};

void read_container(std::string_view input) {
  std::ignore = model::load_run(*trace::open_recording_in_memory(input));
}

void read_records(std::string_view input) {
  const UnpackedRecording recording(input);
  const model::Run whole = model::load_run(recording);
  report_in_every_format(whole, input);
  model::Part part{.from = whole.wall / 3, .to = whole.wall - whole.wall / 3};
  if (!whole.range_names.empty()) part.range = whole.range_names.front();
  report_in_every_format(model::load_run(recording, {}, part), input);
  trace::LiveObjects objects;
  std::ignore = recording.for_each_block(
      [&](std::uint32_t, const trace::Block& block, double) { objects.absorb(block); });
  require(!objects.blocks().empty());
}

void read_old_records(std::string_view input) {
  report_in_every_format(model::load_run(*trace::upgrade_format1(std::make_unique<UnpackedRecording>(input))),
                         input);
}

void read_functions(std::string_view input) {
  if (const std::optional<trace::FunctionTable> table = trace::parse_function_table(input))
    require(trace::parse_function_table(serialise(*table)).has_value());
}

void read_manifest(std::string_view input) {
  if (const std::optional<trace::Manifest> manifest = trace::parse_manifest(input))
    require(trace::parse_manifest(serialise(*manifest)).value().command == manifest->command);
}

// A profile or a log, and after a form feed its counter map.
void read_import(std::string_view input) {
  const std::string_view profile = take_part(input, "\f");
  report_in_every_format(imports::import_bytes(profile, input), profile);
}

void rewrite_channels(std::string_view input) {
  using namespace opencl::fpga;
  require(std::ranges::count(with_marks(input), '\n') == std::ranges::count(input, '\n'));
  if (const std::optional<std::string> countable = countable_source(input))
    require(original_source(*countable) == input);
  std::ignore = original_source(input);
  std::ignore = can_be_repeated(input);
}

void read_image(std::string_view input) {
  // A small file may hold a large image.
  int rows = 0;
  std::ignore = diffuse::decode_image(input, [&](double) {
    if (++rows > 64) throw std::runtime_error("enough");
  });
}

void read_volume(std::string_view input) {
  isosurface::VolumeHeader header = isosurface::parse_header(input);
  // The input must not choose files to open.
  header.data_files.clear();
  const isosurface::Volume volume(header, input, "", [](double) {});
  require(volume.samples().size() == header.bytes());
  std::ignore = volume.corners_reach(1);
}

// Those that take a line or a few.
void read_small_texts(std::string_view input) {
  if (const std::optional<DeviceCalibration> figures = parse_calibration(input))
    require(parse_calibration(to_text(*figures)) == figures);
  require(parse_byte_size(input).value_or(0) <= std::uint64_t{1} << 62);
  const std::string text(input);
  std::ignore = opencl::calibration::parse_hand_overs(text);
  std::ignore = platform::available_memory_by(text, text);
  // Nothing can be opened below that.
  require(platform::cores_in_cgroup("/dev/null/", text) >= 1);
  require(platform::build_id_in(input, input.size() % 2 == 0 ? 4 : 8).size() <= 2 * input.size());
  std::ignore = platform::parse_process_status(input);
  std::ignore = platform::paths_in_linker_cache(input, "libOpenCL.so.1");
  require(printable(input).find('\x1b') == std::string::npos);
}

using Parser = void (*)(std::string_view);

Parser chosen_parser() {
  const std::map<std::string, Parser> parsers{
      {"container", read_container},  {"records", read_records},   {"old-records", read_old_records},
      {"functions", read_functions},  {"manifest", read_manifest}, {"import", read_import},
      {"channels", rewrite_channels}, {"image", read_image},       {"volume", read_volume},
      {"small", read_small_texts}};
  const char* name = std::getenv("FUZZ_PARSER");
  if (name != nullptr && parsers.contains(name)) return parsers.at(name);
  std::fputs("FUZZ_PARSER names no parser; see tests/fuzz/fuzz.py\n", stderr);
  std::exit(2);
}

}  // namespace
}  // namespace backstall

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const backstall::Parser kParser = backstall::chosen_parser();
  try {
    kParser({data, size});
  } catch (const std::runtime_error& refusal) {
    backstall::require(*refusal.what() != '\0');
  }
  return 0;
}
