// Reads Intel's profile.json, in which every scalar is a string and an empty list is "".

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "import/channel_ends.hpp"
#include "import/formats.hpp"
#include "import/intel_timeline.hpp"
#include "import/json_document.hpp"
#include "text/units.hpp"

namespace backstall::imports {
namespace {

using nlohmann::json;

const json& member(const json& object, const char* key) {
  static const json kMissing;
  const auto found = object.find(key);
  return found != object.end() ? *found : kMissing;
}

std::span<const json> list_in(const json& object, const char* key) {
  const json& value = member(object, key);
  if (value.is_array()) return value.get_ref<const json::array_t&>();
  const bool is_empty = value.is_null() || (value.is_string() && value.get_ref<const std::string&>().empty());
  return {&value, is_empty ? 0U : 1U};
}

std::string text_of(const json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number() || value.is_boolean() ? value.dump() : "";
}

std::string text_in(const json& object, const char* key) {
  const std::span<const json> values = list_in(object, key);
  return values.empty() ? "" : text_of(values.front());
}

std::string place_in(const json& object, const char* key) {
  const std::span<const json> files = list_in(object, key);
  return files.empty() ? ""
                       : source_place(text_in(files.front(), "filename"), text_in(files.front(), "line"));
}

class IntelJsonReader {
 public:
  explicit IntelJsonReader(std::string_view text) : text_(text), root_(parse_json_document(text, builder_)) {}

  model::Run read() && {
    const std::span<const json> kernels = list_in(member(root_, "kernels"), "nodes");
    for (const json& kernel : kernels) {
      if (text_in(kernel, "name").empty()) refuse("name", "", "but every kernel needs one");
      timeline_.add(count_in(kernel, "device_ids"), text_in(kernel, "name"),
                    required_count(kernel, "start_time"), required_count(kernel, "end_time"),
                    is_autorun(kernel));
      if (count_in(kernel, "compute_unit") > 0) replicated_.insert(text_in(kernel, "name"));
    }
    for (const json& transfer : list_in(member(root_, "memtransfers"), "nodes")) {
      const std::string name = text_in(transfer, "type_transfer");
      timeline_.add(count_in(transfer, "device_id"), name.starts_with('.') ? name : "." + name,
                    required_count(transfer, "start_time"), required_count(transfer, "end_time"), false);
    }
    timeline_.add_to(builder_);
    if (!builder_.imported().has_wall)
      throw std::runtime_error("it is JSON, but lists no kernel and no transfer of an Intel FPGA profile");
    read_boards();
    find_clock(kernels);
    if (graph().clock_hz) {
      for (const json& kernel : kernels) add_kernel(kernel);
      finish_graph();
    }
    return std::move(builder_).finish();
  }

 private:
  // One instance over all of a stage's launches.
  struct Sums {
    std::size_t stage;
    const json* instance;
    std::string device;
    double cycles = 0;
    double occupied = 0;
    double stall_cycles = 0;  // Those for which stalls were counted.
    double stalled = 0;
    std::optional<double> bytes;
    std::optional<double> fill;
    std::optional<std::uint64_t> highest_fill;
  };

  model::ChannelGraph& graph() { return builder_.channel_graph(); }
  static bool is_autorun(const json& kernel) { return text_in(kernel, "is_autorun") == "true"; }

  // The JSON parser keeps no line numbers, so this searches the text for the value after its key.
  [[noreturn]] void refuse(const char* key, const std::string& value, const char* cause) const {
    const std::size_t place = text_.find('"' + value + '"', text_.find(fmt::format("\"{}\"", key)));
    const std::string message = fmt::format("{} is {}, {}", key, excerpt(value), cause);
    if (value.empty() || place == std::string_view::npos) throw std::runtime_error(message);
    throw LineError(line_number_at(text_, place), message);
  }

  std::uint64_t required_count(const json& object, const char* key) const {
    const std::optional<std::uint64_t> value = parse_count(text_in(object, key));
    if (!value) refuse(key, text_in(object, key), "which is not a whole number");
    return *value;
  }
  std::uint64_t count_in(const json& object, const char* key) const {
    return list_in(object, key).empty() ? 0 : required_count(object, key);
  }

  // A ratio of two zeros is printed as "nan".
  std::vector<double> samples_in(const json& object, const char* key) const {
    std::vector<double> samples;
    for (const json& each : list_in(object, key)) {
      const std::string text = text_of(each);
      const std::optional<double> value = text.ends_with("nan") ? 0 : parse_real(text);
      if (!value) refuse(key, text, "which is not a number from 0 to 1e18");
      samples.push_back(*value);
    }
    return samples;
  }
  // With weights, each sample is multiplied by its own. Nothing if there are no samples.
  std::optional<double> sum_in(const json& object, const char* key,
                               std::span<const double> weights = {}) const {
    const std::vector<double> samples = samples_in(object, key);
    double sum = 0;
    for (std::size_t i = 0; i < samples.size(); ++i)
      sum += samples[i] * (weights.empty() ? 1 : (i < weights.size() ? weights[i] : 0));
    return samples.empty() ? std::nullopt : std::optional(sum);
  }

  void read_boards() {
    for (const json& board : list_in(member(root_, "boards"), "nodes")) {
      const std::string type = text_in(board, "board_type");
      if (!type.empty() && builder_.imported().devices.size() < 8)
        builder_.imported().devices.push_back(type);
      for (const json& memory : list_in(board, "children"))
        peak_rates_[text_in(memory, "global_memory_name")] =
            1e6 * sum_in(memory, "max_theoretical_globalmem_bw").value_or(0);
    }
  }

  void find_clock(std::span<const json> kernels) {
    double hertz = 0;
    for (const json& info : list_in(member(root_, "run_info"), "nodes"))
      hertz = std::max(hertz, 1e6 * sum_in(info, "fmax").value_or(0));
    if (hertz < 1) {
      for (const json& kernel : kernels) {
        const std::uint64_t start = count_in(kernel, "start_time");
        const std::uint64_t end = std::max(start, count_in(kernel, "end_time"));
        hertz = std::max(
            hertz, 1e9 * share_of(sum_in(kernel, "total_cycles_between_samples").value_or(0), end - start));
      }
      builder_.warn("The profile gives no fmax, so the clock is estimated from cycles and durations.");
    }
    if (hertz >= 1) graph().clock_hz = hertz;
  }

  Nanos time_in(double cycles) { return time_of(cycles / *graph().clock_hz); }

  void add_kernel(const json& kernel) {
    const std::string name = text_in(kernel, "name");
    const std::string readable = readable_kernel_name(name);
    const std::string device = timeline_.device_suffix(count_in(kernel, "device_ids"));
    const std::string copy =
        replicated_.contains(name) ? fmt::format("[{}]", count_in(kernel, "compute_unit")) : "";
    const std::size_t stage = builder_.stage(readable + copy + device, readable + device);
    const std::vector<double> cycles = samples_in(kernel, "total_cycles_between_samples");
    const double all_cycles = sum_in(kernel, "total_cycles_between_samples").value_or(0);
    graph().stages[stage].autorun = is_autorun(kernel);
    graph().stages[stage].place = place_in(kernel, "sourcefile");
    add_time(graph().stages[stage].window, time_in(all_cycles));
    std::map<std::string, std::size_t> namesakes;
    for (const json& child : list_in(kernel, "children")) {
      const json& details = member(child, "module_inst_details");
      const std::string type = text_in(details, "mem_type");
      if (type != "__channel" && type != "__global") continue;
      const std::string instance = text_in(child, "name");
      const auto [entry, is_new] =
          numbers_.try_emplace({stage, instance, namesakes[instance]++}, sums_.size());
      if (is_new) sums_.push_back({stage, &child, device});
      Sums& sums = sums_[entry->second];
      const std::optional<double> stalled = sum_in(details, "stall_samples");
      sums.cycles += all_cycles;
      sums.occupied += sum_in(details, "occupancy_samples").value_or(0);
      sums.stall_cycles += stalled ? all_cycles : 0;
      sums.stalled += stalled.value_or(0);
      if (const auto rate = sum_in(details, "bandwidth_samples", cycles))
        sums.bytes = sums.bytes.value_or(0) + *rate * 1e6 / *graph().clock_hz;
      if (const auto fill = sum_in(details, "average_channel_depth_samples", cycles))
        sums.fill = sums.fill.value_or(0) + *fill;
      for (const double fill : samples_in(details, "max_channel_depth_samples"))
        sums.highest_fill = std::max(sums.highest_fill.value_or(0), count_of(fill));
    }
  }

  void finish_graph() {
    std::vector<UnpairedEnd> ends;
    std::map<std::pair<std::size_t, std::string>, double> traffic;
    for (const Sums& sums : sums_) {
      const json& details = member(*sums.instance, "module_inst_details");
      const bool writes = text_in(details, "operation_type") == "write";
      const Nanos window = graph().stages[sums.stage].window;
      const Nanos stalled = scaled(window, std::min(share_of(sums.stalled, sums.stall_cycles), 1.0));
      const std::string place = place_in(*sums.instance, "sourcefiles");
      const std::string name = text_in(*sums.instance, "name");
      const std::optional<std::uint64_t> bytes =
          sums.bytes ? std::optional(count_of(*sums.bytes)) : std::nullopt;
      if (text_in(details, "mem_type") == "__global") {
        const std::string memory = text_in(details, "global_mem_name");
        traffic[{sums.stage, memory}] += sums.bytes.value_or(0);
        graph().ports.push_back({sums.stage, memory, place, writes, count_of(sums.occupied), bytes,
                                 sums.stall_cycles > 0 ? std::optional(stalled) : std::nullopt});
        continue;
      }
      if (sums.stall_cycles == 0)
        builder_.warn("The profile has no stall counts for " + name + ", which is taken never to block.");
      ends.push_back({{sums.stage, place, count_of(sums.occupied), bytes, window, stalled},
                      writes,
                      sums.device,
                      {text_in(details, "channel_name"), channel_label_in(name), name},
                      sums.fill ? std::optional(share_of(*sums.fill, sums.cycles)) : std::nullopt,
                      sums.highest_fill});
    }
    for (model::MemoryPort& port : graph().ports) {
      const double max_bytes = peak_rates_[port.memory] * to_seconds(graph().stages[port.stage].window);
      if (max_bytes >= 1) port.share_of_peak = traffic[{port.stage, port.memory}] / max_bytes;
    }
    if (pair_ends(ends, builder_) > 0) builder_.note(kIntelPairingNote);
    if (!list_in(member(root_, "channels"), "nodes").empty())
      builder_.note("The profile's own list of channels is not read, as its form is unknown.");
  }

  std::string_view text_;
  RunBuilder builder_{"intel-json", "an Intel FPGA profile"};
  json root_;
  IntelTimeline timeline_;
  std::set<std::string> replicated_;
  std::map<std::string, double> peak_rates_;
  std::map<std::tuple<std::size_t, std::string, std::size_t>, std::size_t> numbers_;
  std::vector<Sums> sums_;
};

}  // namespace

model::Run read_intel_json(std::string_view text) { return IntelJsonReader(text).read(); }

}  // namespace backstall::imports
