// Reads the rows of AMD Vitis' summary.csv into totals, streams and memory ports.

#include <fmt/core.h>

#include <algorithm>

#include "import/channel_ends.hpp"
#include "import/formats.hpp"
#include "import/vitis_tables.hpp"
#include "text/units.hpp"

namespace backstall::imports {
namespace {

// One of these calls may make another, so their times cannot be added up.
Nanos longest_call_of(const std::vector<model::NamedTotal>& calls,
                      std::initializer_list<std::string_view> starts_of_names) {
  Nanos longest = 0;
  for (const model::NamedTotal& call : calls) {
    for (const std::string_view start : starts_of_names) {
      if (call.name.starts_with(start)) longest = std::max(longest, call.time);
    }
  }
  return longest;
}

// Vitis gives a port's rate and utilisation for only the time in which the port transfers.
struct PortActivity {
  std::size_t port = 0;
  Nanos time = 0;
  double utilisation = 0;
};

class VitisReader {
 public:
  explicit VitisReader(std::string_view text) : tables_(text, builder_) {}

  model::Run read() && {
    while (tables_.next_row()) read_row();
    finish();
    return std::move(builder_).finish();
  }

 private:
  using ReadsAndWrites = std::array<model::NamedTotal, 2>;

  void read_row() {
    const std::string device(
        tables_.optional_columns().device ? tables_.row()[*tables_.optional_columns().device] : "");
    if (!device.empty()) devices_.number_of(device);
    switch (tables_.table()) {
      case VitisTable::kCalls: return calls_.add(tables_.cell(0), tables_.count(1), tables_.milliseconds(2));
      case VitisTable::kKernels:
        return kernels_.add(tables_.cell(0), tables_.count(1), tables_.milliseconds(2));
      case VitisTable::kUnits: return read_unit(device);
      case VitisTable::kStreams: return read_stream(device);
      case VitisTable::kMemory: return read_memory_port(device);
      case VitisTable::kHostTransfers:
        if (tables_.cell(1) != "READ" && tables_.cell(1) != "WRITE")
          return builder_.warn(tables_.row().line(), "is neither a READ nor a WRITE, and is left out");
        return read_host_transfers(classic_transfers_, tables_.cell(1) == "WRITE", tables_.count(2));
      case VitisTable::kHostReads: return read_host_transfers(tagged_transfers_, false, tables_.count(0));
      case VitisTable::kHostWrites: return read_host_transfers(tagged_transfers_, true, tables_.count(0));
      default: return;
    }
  }

  // A port is named UNIT/PORT, and a unit KERNEL_NUMBER.
  std::size_t stage_of(const std::string& device, std::string_view port) {
    const std::string_view unit = port.substr(0, port.find('/'));
    const std::size_t number = unit.find_last_not_of("0123456789");
    const std::string suffix = device.empty() || devices_.number_of(device) == 0 ? "" : " (" + device + ")";
    const std::string_view kernel =
        number < unit.size() && unit[number] == '_' ? unit.substr(0, number) : unit;
    return builder_.stage(std::string(unit) + suffix, std::string(kernel) + suffix);
  }

  void read_unit(const std::string& device) {
    units_.add(tables_.cell(0), tables_.count(2), tables_.milliseconds(3));
    const std::size_t stage = stage_of(device, tables_.cell(0));
    graph_.stages[stage].window = tables_.milliseconds(3);
  }

  // Each row is one monitor on a stream. "Stall" is the time when the reader took no data, and "starve" the
  // time when it had none to take. A FIFO is called PIPE.
  void read_stream(const std::string& device) {
    constexpr std::size_t kMaxStreams = 20'000;
    if (++streams_ > kMaxStreams) throw LineError(tables_.row().line(), "there are more than 20,000 streams");
    const std::uint64_t transfers = tables_.count(4);
    const double bytes = static_cast<double>(transfers) * tables_.real(6) * 1000;
    const Nanos window = tables_.real(5) > 0 ? time_of(bytes / (tables_.real(5) * 1e6)) : 0;
    const auto end_at = [&](std::size_t port, std::size_t share) {
      return model::ChannelEnd{stage_of(device, tables_.cell(port)),
                               std::string(after(tables_.cell(port), "/")),
                               transfers,
                               count_of(bytes),
                               window,
                               scaled(window, std::min(tables_.real(share) / 100, 1.0))};
    };
    if (window == 0)
      return builder_.warn(tables_.row().line(),
                           "is a stream that moved nothing, so its window is unknown; it is left out");
    const bool from_fifo = tables_.cell(0) == "PIPE";
    const bool to_fifo = tables_.cell(1) == "PIPE";
    if (!from_fifo && to_fifo) ends_.push_back({end_at(0, 8), true, device, {std::string(tables_.cell(2))}});
    if (from_fifo && !to_fifo) ends_.push_back({end_at(1, 7), false, device, {std::string(tables_.cell(3))}});
    if (from_fifo || to_fifo) return;
    // A stream with a monitor at each end has two rows.
    const auto [stream, is_new] = direct_streams_.try_emplace(
        fmt::format("{},{},{}", device, tables_.cell(0), tables_.cell(1)), graph_.channels.size());
    if (is_new) graph_.channels.push_back({.name = std::string(tables_.cell(2)), .writer = end_at(0, 8)});
    graph_.channels[stream->second].reader = end_at(1, 7);
  }

  void read_memory_port(const std::string& device) {
    constexpr std::size_t kMaxPorts = 20'000;
    if (graph_.ports.size() == kMaxPorts)
      throw LineError(tables_.row().line(), "there are more than 20,000 memory ports");
    graph_.ports.push_back(
        {.stage = stage_of(device, tables_.cell(0)),
         .memory = std::string(tables_.cell(1)),
         .place = std::string(after(tables_.cell(0), "/")),
         .writes = tables_.cell(2) == "WRITE",
         .accesses = tables_.count(3),
         .bytes = count_of(static_cast<double>(tables_.count(3)) * tables_.real(4) * 1000)});
    const std::optional<double> rate = tables_.figure_in(tables_.optional_columns().rate);
    const std::optional<double> use = tables_.figure_in(tables_.optional_columns().utilisation);
    if (!use || !rate || *rate == 0) return;
    const auto bytes = static_cast<double>(*graph_.ports.back().bytes);
    port_activity_.push_back(
        {graph_.ports.size() - 1, time_of(bytes / (*rate * 1e6)), std::min(*use / 100, 1.0)});
  }

  // An emulation gives no times.
  void read_host_transfers(ReadsAndWrites& totals, bool writes, std::uint64_t transfers) {
    if (transfers == 0) return;
    model::NamedTotal& total = totals.at(writes ? 1 : 0);
    total.name = writes ? "write to global memory" : "read from global memory";
    add_count(total.count, transfers);
    if (const std::optional<double> size = tables_.figure_in(tables_.optional_columns().size))
      add_count(total.bytes, count_of(static_cast<double>(transfers) * *size * 1000));
    const std::optional<double> time = tables_.figure_in(tables_.optional_columns().time);
    add_time(total.time, time_of(time.value_or(0) / 1000));
    total.is_timed = total.is_timed && time;
  }

  void finish_host_totals() {
    model::Imported& imported = builder_.imported();
    // With OpenCL and native tracing both on, XRT writes the same transfers in both layouts.
    for (std::size_t i = 0; i < classic_transfers_.size(); ++i) {
      const model::NamedTotal& total =
          classic_transfers_.at(i).count ? classic_transfers_.at(i) : tagged_transfers_.at(i);
      if (total.count) imported.transfers.push_back(total);
    }
    imported.calls = calls_.take();
    imported.blocked_on = {
        .kernels = longest_call_of(imported.calls, {"xrt::run::wait", "xrtRunWait", "xclExecWait"}),
        .transfers = longest_call_of(imported.calls, {"xrt::bo::sync", "xrtBOSync", "xclSyncBO"}),
        .set_up = longest_call_of(imported.calls, {"xrt::device::load_xclbin", "xrtDeviceLoadXclbin",
                                                   "xclLoadXclbin", "clCreateProgramWithBinary"})};
  }

  // `unit_times` are the stages' own running times. A port may have been active at any point in those.
  void finish_ports(const std::vector<Nanos>& unit_times) {
    for (const PortActivity& activity : port_activity_) {
      model::MemoryPort& port = graph_.ports[activity.port];
      const Nanos window = std::max(graph_.stages[port.stage].window, unit_times[port.stage]);
      if (window > 0)
        port.share_of_peak = activity.utilisation * std::min(share_of(activity.time, window), 1.0);
    }
  }

  void finish() {
    model::Imported& imported = builder_.imported();
    builder_.run().wall = tables_.run_time();
    imported.has_wall = builder_.run().wall > 0;
    imported.devices = devices_.names();
    finish_host_totals();
    imported.kernels = kernels_.take();
    if (imported.kernels.empty()) imported.kernels = units_.take();
    if (pair_ends(ends_, builder_) > 0)
      builder_.note("The two ends of a stream through a FIFO were paired by their arguments' names.");
    std::vector<Nanos> unit_times;
    unit_times.reserve(graph_.stages.size());
    for (const model::Stage& stage : graph_.stages) unit_times.push_back(stage.window);
    // A stream's percentages refer to its monitor's window, which may differ from its compute unit's.
    std::vector<bool> has_stream(graph_.stages.size());
    for (const model::Channel& channel : graph_.channels) {
      for (const auto& end : {channel.writer, channel.reader}) {
        if (!end) continue;
        Nanos& window = graph_.stages[end->stage].window;
        window = has_stream[end->stage] ? std::max(window, end->window) : end->window;
        has_stream[end->stage] = true;
      }
    }
    finish_ports(unit_times);
    tables_.note_unread_tables();
    if (streams_ == 0) {
      builder_.note(
          "This summary has no table of streams. For one, link with --profile.data all:all:all, and set "
          "device_counters=true under [Debug] in xrt.ini.");
    }
  }

  RunBuilder builder_{"vitis-summary", "an AMD Vitis profile summary"};
  model::ChannelGraph& graph_ = builder_.channel_graph();
  VitisTables tables_;
  std::size_t streams_ = 0;
  NameTable devices_;
  TotalsTable calls_;
  TotalsTable kernels_;
  TotalsTable units_;
  ReadsAndWrites classic_transfers_;
  ReadsAndWrites tagged_transfers_;
  std::vector<PortActivity> port_activity_;
  std::vector<UnpairedEnd> ends_;
  std::map<std::string, std::size_t> direct_streams_;
};

}  // namespace

model::Run read_vitis_summary(std::string_view text) { return VitisReader(text).read(); }

}  // namespace backstall::imports
