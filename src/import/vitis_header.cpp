#include "import/vitis_header.hpp"

#include <algorithm>
#include <cctype>

#include "import/formats.hpp"

namespace backstall::imports {
namespace {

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
    VitisLayout{VitisTable::kHostTransfers, {"context:number of devices", "transfer type", "number of"}},
    VitisLayout{VitisTable::kHostReads, {"number of reads", "average buffer size (kb)"}},
    VitisLayout{VitisTable::kHostWrites, {"number of writes", "average buffer size (kb)"}},
    VitisLayout{VitisTable::kGuidance, {"parameter", "element", "value"}},
};

// XRT writes "<html>Total<br>Time (ms)</html>", of which a forum may leave "TotalTime (ms)".
std::string bare_column_name(std::string_view name) {
  std::string bare;
  bool in_tag = false;
  for (const char letter : name) {
    if (letter == '<' || letter == '>') {
      in_tag = letter == '<';
    } else if (!in_tag && letter != ' ') {
      bare += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
  }
  return bare;
}

bool column_name_begins(std::string_view bare_name, std::string_view start) {
  for (const char letter : start) {
    if (letter == ' ') continue;
    if (!bare_name.starts_with(letter)) return false;
    bare_name.remove_prefix(1);
  }
  return true;
}

}  // namespace

VitisHeader::VitisHeader(const Row& row) {
  for (std::size_t i = 0; i < row.size(); ++i) add(row[i]);
}

void VitisHeader::add(std::string_view name) { names_.push_back(bare_column_name(name)); }

std::optional<std::size_t> VitisHeader::find(std::string_view start) const {
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (column_name_begins(names_[i], start)) return i;
  }
  return std::nullopt;
}

const VitisLayout* VitisHeader::layout() const {
  const auto* found = std::ranges::find_if(kVitisLayouts, [&](const VitisLayout& layout) {
    return size() >= 3 && find(layout.columns[0]) && find(layout.columns[1]);
  });
  return found != kVitisLayouts.end() ? found : nullptr;
}

bool is_vitis_header(const Row& row) {
  if (row.size() < 3) return false;
  if (row[0].starts_with("COLUMN:")) return row[1] == "string" || row[1] == "int" || row[1] == "float";
  // The guidance table's header could be anyone's, so its rows stand in for it.
  if (row[0] == "APPLICATION_RUN_TIME_MS" || row[0] == "XRT_INI_SETTING") return true;
  const VitisLayout* layout = VitisHeader(row).layout();
  return layout != nullptr && layout->table != VitisTable::kGuidance;
}

}  // namespace backstall::imports
