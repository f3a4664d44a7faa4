// Reads AMD Vitis' summary.csv. A classic table has a caption, a header and rows. A tagged one has a TITLE
// line, a COLUMN line for each column, and ENTRY lines.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "import/channel_ends.hpp"
#include "import/formats.hpp"
#include "import/vitis_header.hpp"
#include "text/units.hpp"

namespace backstall::imports {
namespace {

// What XRT could not compute it prints as "nan", "inf" or "N/A".
bool is_missing_figure(std::string_view cell) {
  return cell.ends_with("nan") || cell.ends_with("inf") || cell == "N/A";
}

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
  using ReadsAndWrites = std::array<model::NamedTotal, 2>;

  void read_line(const Line& line) {
    row_.split(line);
    if (row_.size() == 0 || read_tagged_line(line)) return;
    if (const VitisHeader header(row_); header.layout() != nullptr) {
      caption_.clear();
      is_tagged_ = false;
      return start_table(header);
    }
    const std::string caption = std::exchange(caption_, std::string(row_.size() == 1 ? row_[0] : ""));
    if (row_.size() == 1) return;
    read_run_time();
    // Rows have numbers, which the headers of other tables lack. Prose begins with several words.
    bool has_number = false;
    bool has_unit = false;
    for (std::size_t i = 1; i < row_.size(); ++i) {
      has_number = has_number || (!row_[i].empty() && is_digit(row_[i].front()));
      for (const std::string_view unit : {"(ms)", "(%)", "(MB/s)", "(KB)"})
        has_unit = has_unit || row_[i].ends_with(unit);
    }
    if (!has_number && (!caption.empty() || has_unit)) {
      is_tagged_ = false;
      return start_unread_table(caption, row_.size());
    }
    if (is_tagged_ || table_ == VitisTable::kGuidance) return;
    if (table_ == VitisTable::kNone) {
      if (has_number && row_.size() == width_) found_unread_row();
      return;
    }
    if (row_.size() != width_ && contains(row_[0], " ")) return;
    if (has_number || (line.may_be_cut && row_.size() < width_)) {
      read_row(line);
    } else if (row_.size() == width_) {
      builder_.warn(line.number, "has no numbers, and is left out");
    }
  }

  // The row is known by its name even without the guidance table's header.
  void read_run_time() {
    const bool has_header = table_ == VitisTable::kGuidance;
    if (row_[has_header ? columns_[0] : 0] != "APPLICATION_RUN_TIME_MS" ||
        row_.size() != (has_header ? width_ : 3))
      return;
    builder_.run().wall = time_of(figure_in(has_header ? columns_[2] : 2).value_or(0) / 1000);
  }

  // Returns whether the line had a tag.
  bool read_tagged_line(const Line& line) {
    if (row_.remove_tag("TITLE:")) {
      title_ = row_[0];
      declared_columns_ = {};
      is_tagged_ = false;
      table_ = VitisTable::kNone;
    } else if (row_.remove_tag("COLUMN:")) {
      declared_columns_.add(row_[0]);
    } else if (row_.remove_tag("ENTRY:")) {
      if (!is_tagged_ || declared_columns_.size() > 0) start_tagged_table();
      if (table_ == VitisTable::kNone) {
        found_unread_row();
      } else {
        read_row(line);
      }
    } else {
      return row_.remove_tag("SECTION:");
    }
    return true;
  }

  void start_tagged_table() {
    const VitisHeader header = std::exchange(declared_columns_, {});
    const std::string title = std::exchange(title_, {});
    is_tagged_ = true;
    if (header.layout() != nullptr) return start_table(header);
    start_unread_table(title, header.size());
    if (header.size() > 0) return;
    unread_title_.clear();
    builder_.warn(row_.line(), "lacks the COLUMN lines that belong before it, so its table is left out");
  }

  void start_table(const VitisHeader& header) {
    const VitisLayout& layout = *header.layout();
    table_ = layout.table;
    ++table_number_;
    width_ = header.size();
    ends_in_delimiter_ = false;
    unread_title_.clear();
    for (std::size_t i = 0; i < layout.columns.size() && !layout.columns[i].empty(); ++i) {
      const std::optional<std::size_t> column = header.find(layout.columns[i]);
      if (!column) {
        builder_.warn(row_.line(),
                      fmt::format("has no column \"{}\", so its table is left out", layout.columns[i]));
        table_ = VitisTable::kNone;
        return;
      }
      columns_.at(i) = *column;
    }
    const auto either = [&](std::string_view name, std::string_view older_name) {
      return header.find(name) ? header.find(name) : header.find(older_name);
    };
    device_column_ = header.find("device");
    use_column_ = either("bandwidth utilization", "average bandwidth utilization");
    size_column_ = either("average buffer size (kb)", "average size (kb)");
    rate_column_ = header.find("transfer rate (mb/s)");
    time_column_ = header.find("total time (ms)");
  }

  void start_unread_table(std::string_view title, std::size_t width) {
    constexpr std::size_t kMaxTitleLength = 80;
    table_ = VitisTable::kNone;
    width_ = width;
    unread_title_ = title.empty() ? fmt::format("the one at line {}", row_.line())
                                  : fmt::format("\"{}\"", title.substr(0, kMaxTitleLength));
  }

  // A table without rows is not worth a note.
  void found_unread_row() {
    if (!unread_title_.empty()) unread_tables_.number_of(std::exchange(unread_title_, {}));
  }

  // A reply in a forum quotes rows again. XRT itself repeats a compute unit's totals for each global size.
  bool is_repeated_row() {
    std::string key(1, static_cast<char>(table_));
    for (std::size_t i = 0; i < row_.size(); ++i) {
      if (table_ != VitisTable::kUnits || i != columns_[1]) key.append(row_[i]).push_back('\n');
    }
    const auto [first, is_new] = table_of_row_.try_emplace(std::move(key), table_number_);
    return !is_new && (first->second != table_number_ || table_ == VitisTable::kUnits);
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
    if (is_repeated_row()) return;
    const std::string device(device_column_ ? row_[*device_column_] : "");
    if (!device.empty()) devices_.number_of(device);
    switch (table_) {
      case VitisTable::kCalls: return calls_.add(cell(0), count(1), milliseconds(2));
      case VitisTable::kKernels: return kernels_.add(cell(0), count(1), milliseconds(2));
      case VitisTable::kUnits: return read_unit(device);
      case VitisTable::kStreams: return read_stream(device);
      case VitisTable::kMemory: return read_memory_port(device);
      case VitisTable::kHostTransfers:
        if (cell(1) != "READ" && cell(1) != "WRITE")
          return builder_.warn(line.number, "is neither a READ nor a WRITE, and is left out");
        return read_host_transfers(classic_transfers_, cell(1) == "WRITE", count(2));
      case VitisTable::kHostReads: return read_host_transfers(tagged_transfers_, false, count(0));
      case VitisTable::kHostWrites: return read_host_transfers(tagged_transfers_, true, count(0));
      default: return;
    }
  }

  [[nodiscard]] std::string_view cell(std::size_t i) const { return row_[columns_.at(i)]; }
  std::uint64_t count(std::size_t i) { return std::min(numbers_.count(row_, columns_.at(i)), kMaxCount); }
  std::optional<double> figure_in(std::optional<std::size_t> column) {
    if (!column || is_missing_figure(row_[*column])) return std::nullopt;
    return numbers_.real(row_, *column);
  }
  double real(std::size_t i) { return figure_in(columns_.at(i)).value_or(0); }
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
    const std::optional<double> rate = figure_in(rate_column_);
    const std::optional<double> use = figure_in(use_column_);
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
    add_count(total.count ? *total.count : total.count.emplace(0), transfers);
    if (const std::optional<double> size = figure_in(size_column_))
      add_count(total.bytes ? *total.bytes : total.bytes.emplace(0),
                count_of(static_cast<double>(transfers) * *size * 1000));
    const std::optional<double> time = figure_in(time_column_);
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

  void note_unread_tables() {
    constexpr std::size_t kMaxTitles = 16;
    const std::vector<std::string>& titles = unread_tables_.names();
    if (titles.empty()) return;
    std::string list;
    for (std::size_t i = 0; i < std::min(titles.size(), kMaxTitles); ++i)
      list += (i > 0 ? ", " : "") + titles[i];
    if (titles.size() > kMaxTitles) list += fmt::format(" and {} more", titles.size() - kMaxTitles);
    builder_.note(fmt::format(
        "{} not read: {}. Vitis Analyzer shows all of a summary.",
        titles.size() > 1 ? "These tables have data, but are" : "This table has data, but is", list));
  }

  void finish() {
    model::Imported& imported = builder_.imported();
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
    note_unread_tables();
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
  std::optional<std::size_t> size_column_;
  std::optional<std::size_t> rate_column_;
  std::optional<std::size_t> time_column_;
  std::size_t width_ = 0;
  bool ends_in_delimiter_ = false;
  bool is_tagged_ = false;
  std::string caption_;           // The line before, if that had only one cell.
  std::string title_;             // Of a tagged table whose first ENTRY is still to come.
  VitisHeader declared_columns_;  // Of the same.
  std::string unread_title_;
  NameTable unread_tables_;
  std::size_t table_number_ = 0;
  std::map<std::string, std::size_t> table_of_row_;
  std::size_t short_line_ = 0;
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

model::Run read_vitis_summary(std::string_view text) { return VitisReader().read(text); }

}  // namespace backstall::imports
