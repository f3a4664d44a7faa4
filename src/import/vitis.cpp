// Reads AMD Vitis' summary.csv. Each of its tables has a caption, a header and rows, and is recognised by its
// header.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "import/channel_ends.hpp"
#include "import/formats.hpp"

namespace backstall::imports {
namespace {

enum class VitisTable : std::uint8_t { kNone, kCalls, kKernels, kUnits, kStreams, kMemory, kGuidance };

struct VitisLayout {
  VitisTable table;
  // How the names of its columns begin. The first two identify the table.
  std::array<std::string_view, 9> columns;
};

constexpr std::array kVitisLayouts{
    VitisLayout{VitisTable::kCalls, {"api name", "number of calls", "total time (ms)"}},
    VitisLayout{VitisTable::kKernels, {"kernel", "number of enqueues", "total time (ms)"}},
    VitisLayout{VitisTable::kUnits,
                {"compute unit", "global work size", "number of calls", "total time (ms)"}},
    VitisLayout{
        VitisTable::kStreams,
        {"master port", "slave port", "master kernel arguments", "slave kernel arguments",
         "number of transfers", "transfer rate (mb/s)", "average size (kb)", "link starve", "link stall"}},
    VitisLayout{VitisTable::kMemory,
                {"compute unit/port name", "memory resources", "transfer type", "number of transfers",
                 "average size (kb)"}},
    VitisLayout{VitisTable::kGuidance, {"parameter", "element", "value"}},
};

std::optional<std::size_t> vitis_column(const Row& header, std::string_view start) {
  for (std::size_t i = 0; i < header.size(); ++i) {
    if (std::ranges::equal(header[i].substr(0, start.size()), start, {},
                           [](unsigned char letter) { return std::tolower(letter); }))
      return i;
  }
  return std::nullopt;
}

const VitisLayout* vitis_layout_of(const Row& header) {
  const auto* found = std::ranges::find_if(kVitisLayouts, [&](const VitisLayout& layout) {
    return header.size() >= 3 && vitis_column(header, layout.columns[0]) &&
           vitis_column(header, layout.columns[1]);
  });
  return found != kVitisLayouts.end() ? found : nullptr;
}

class VitisReader {
 public:
  model::Run read(std::string_view text) && {
    Line line;
    for (Lines lines(text); lines.next(line);) {
      row_.split(line);
      for (std::size_t i = 0; i < row_.size(); ++i) numbers_.learn_from(row_[i]);
    }
    for (Lines lines(text); lines.next(line);) read_line(line);
    if (short_line_ != 0) builder_.warn_of_cut(short_line_);
    finish();
    return std::move(builder_).finish();
  }

 private:
  void read_line(const Line& line) {
    row_.split(line);
    if (row_.size() == 0) return;
    if (const VitisLayout* layout = vitis_layout_of(row_)) return start_table(*layout);
    const bool follows_caption = std::exchange(after_caption_, row_.size() == 1);
    if (table_ == VitisTable::kNone || row_.size() == 1) return;
    if (table_ == VitisTable::kGuidance) {
      if (cell(0) == "APPLICATION_RUN_TIME_MS" && row_.size() == width_)
        builder_.run().wall = milliseconds(2);
      return;
    }
    // Rows have numbers, which the headers of other tables lack. Prose begins with several words.
    bool has_number = false;
    for (std::size_t i = 1; i < row_.size(); ++i)
      has_number = has_number || (!row_[i].empty() && is_digit(row_[i].front()));
    if (!has_number && follows_caption) {
      table_ = VitisTable::kNone;
    } else if (row_.size() != width_ && contains(row_[0], " ")) {
      return;
    } else if (has_number || (line.may_be_cut && row_.size() < width_)) {
      read_row(line);
    } else if (row_.size() == width_) {
      builder_.warn(line.number, "has no numbers, and is left out");
    }
  }

  void start_table(const VitisLayout& layout) {
    table_ = layout.table;
    width_ = row_.size();
    ends_in_delimiter_ = after_caption_ = false;
    for (std::size_t i = 0; i < layout.columns.size() && !layout.columns[i].empty(); ++i) {
      const std::optional<std::size_t> column = vitis_column(row_, layout.columns[i]);
      if (!column) {
        builder_.warn(row_.line(),
                      fmt::format("has no column \"{}\", so its table is left out", layout.columns[i]));
        table_ = VitisTable::kNone;
        return;
      }
      columns_.at(i) = *column;
    }
    device_column_ = vitis_column(row_, "device");
    use_column_ = vitis_column(row_, "bandwidth utilization");
    if (!use_column_) use_column_ = vitis_column(row_, "average bandwidth utilization");
  }

  void read_row(const Line& line) {
    if (short_line_ != 0) throw LineError(short_line_, "it has fewer fields than its table's header");
    if (row_.size() > width_) {
      throw LineError(line.number, fmt::format("it has {} fields, and its table's header {}; decimal commas "
                                               "need quotes, or semicolons between the fields",
                                               row_.size(), width_));
    }
    // Where rows end in a comma, one that does not may have lost digits.
    const bool ends_in_delimiter = line.text.ends_with(',') || line.text.ends_with(';');
    if (row_.size() < width_ || (line.may_be_cut && ends_in_delimiter_ && !ends_in_delimiter)) {
      short_line_ = line.number;
      return;
    }
    ends_in_delimiter_ = ends_in_delimiter;
    const std::string device(device_column_ ? row_[*device_column_] : "");
    if (!device.empty()) devices_.number_of(device);
    switch (table_) {
      case VitisTable::kCalls: return calls_.add(cell(0), count(1), milliseconds(2));
      case VitisTable::kKernels: return kernels_.add(cell(0), count(1), milliseconds(2));
      case VitisTable::kUnits: return read_unit(device);
      case VitisTable::kStreams: return read_stream(device);
      case VitisTable::kMemory: return read_memory_port(device);
      default: return;
    }
  }

  [[nodiscard]] std::string_view cell(std::size_t i) const { return row_[columns_.at(i)]; }
  std::uint64_t count(std::size_t i) { return std::min(numbers_.count(row_, columns_.at(i)), kMaxCount); }
  // What XRT could not compute it prints as "nan" or "N/A".
  double real(std::size_t i) {
    return cell(i).ends_with("nan") || cell(i) == "N/A" ? 0 : numbers_.real(row_, columns_.at(i));
  }
  Nanos milliseconds(std::size_t i) { return time_of(real(i) / 1000); }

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
    units_.add(cell(0), count(2), milliseconds(3));
    const std::size_t stage = stage_of(device, cell(0));
    graph_.stages[stage].window = milliseconds(3);
  }

  // Each row is one monitor on a stream. "Stall" is the time when the reader took no data, and "starve" the
  // time when it had none to take. A FIFO is called PIPE.
  void read_stream(const std::string& device) {
    constexpr std::size_t kMaxStreams = 20'000;
    if (++streams_ > kMaxStreams) throw LineError(row_.line(), "there are more than 20,000 streams");
    const std::uint64_t transfers = count(4);
    const double bytes = static_cast<double>(transfers) * real(6) * 1000;
    const Nanos window = real(5) > 0 ? time_of(bytes / (real(5) * 1e6)) : 0;
    const auto end_at = [&](std::size_t port, std::size_t share) {
      return model::ChannelEnd{stage_of(device, cell(port)),
                               std::string(after(cell(port), "/")),
                               transfers,
                               count_of(bytes),
                               window,
                               scaled(window, std::min(real(share) / 100, 1.0))};
    };
    if (window == 0)
      return builder_.warn(row_.line(),
                           "is a stream that moved nothing, so its window is unknown; it is left out");
    const bool from_fifo = cell(0) == "PIPE";
    const bool to_fifo = cell(1) == "PIPE";
    if (!from_fifo && to_fifo) ends_.push_back({end_at(0, 8), true, device, {std::string(cell(2))}});
    if (from_fifo && !to_fifo) ends_.push_back({end_at(1, 7), false, device, {std::string(cell(3))}});
    if (from_fifo || to_fifo) return;
    // A stream with a monitor at each end has two rows.
    const auto [stream, is_new] = direct_streams_.try_emplace(
        fmt::format("{},{},{}", device, cell(0), cell(1)), graph_.channels.size());
    if (is_new) graph_.channels.push_back({.name = std::string(cell(2)), .writer = end_at(0, 8)});
    graph_.channels[stream->second].reader = end_at(1, 7);
  }

  void read_memory_port(const std::string& device) {
    constexpr std::size_t kMaxPorts = 20'000;
    if (graph_.ports.size() == kMaxPorts)
      throw LineError(row_.line(), "there are more than 20,000 memory ports");
    graph_.ports.push_back({.stage = stage_of(device, cell(0)),
                            .memory = std::string(cell(1)),
                            .place = std::string(after(cell(0), "/")),
                            .writes = cell(2) == "WRITE",
                            .accesses = count(3),
                            .bytes = count_of(static_cast<double>(count(3)) * real(4) * 1000)});
    if (use_column_ && !row_[*use_column_].ends_with("nan"))
      graph_.ports.back().share_of_peak = numbers_.real(row_, *use_column_) / 100;
  }

  void finish() {
    model::Imported& imported = builder_.imported();
    imported.has_wall = builder_.run().wall > 0;
    imported.devices = devices_.names();
    imported.calls = calls_.take();
    imported.kernels = kernels_.take();
    if (imported.kernels.empty()) imported.kernels = units_.take();
    if (pair_ends(ends_, builder_) > 0)
      builder_.note("The two ends of a stream through a FIFO were paired by their arguments' names.");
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
    if (streams_ == 0) {
      builder_.note(
          "This summary has no table of streams. For one, link with --profile.data all:all:all, and set "
          "device_counters=true under [Debug] in xrt.ini.");
    }
  }

  RunBuilder builder_{"vitis-summary", "an AMD Vitis profile summary"};
  model::ChannelGraph& graph_ = builder_.channel_graph();
  Row row_;
  Numbers numbers_;
  VitisTable table_ = VitisTable::kNone;
  std::array<std::size_t, 9> columns_{};
  std::optional<std::size_t> device_column_;
  std::optional<std::size_t> use_column_;
  std::size_t width_ = 0;
  bool ends_in_delimiter_ = false;
  bool after_caption_ = false;
  std::size_t short_line_ = 0;
  std::size_t streams_ = 0;
  NameTable devices_;
  TotalsTable calls_;
  TotalsTable kernels_;
  TotalsTable units_;
  std::vector<UnpairedEnd> ends_;
  std::map<std::string, std::size_t> direct_streams_;
};

}  // namespace

bool is_vitis_header(const Row& row) {
  const VitisLayout* layout = vitis_layout_of(row);
  return layout != nullptr && layout->table != VitisTable::kGuidance;
}

model::Run read_vitis_summary(std::string_view text) { return VitisReader().read(text); }

}  // namespace backstall::imports
