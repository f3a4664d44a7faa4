// Recognises the tables of AMD Vitis' summary.csv by the names of their columns.

#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "import/cells.hpp"

namespace backstall::imports {

enum class VitisTable : std::uint8_t {
  kNone,
  kCalls,
  kKernels,
  kUnits,
  kStreams,
  kMemory,
  kHostTransfers,
  kHostReads,
  kHostWrites,
  kGuidance
};

struct VitisLayout {
  VitisTable table;
  // How the names of the columns that it must have begin. The first two identify the table.
  std::array<std::string_view, 9> columns;
};

// The names of a table's columns, from one row or from a COLUMN line each.
class VitisHeader {
 public:
  VitisHeader() = default;
  explicit VitisHeader(const Row& row);

  void add(std::string_view name);
  [[nodiscard]] std::size_t size() const { return names_.size(); }
  // The first column whose name begins so. Case, spaces and HTML tags do not count.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view start) const;
  // Null for a table that is not read.
  [[nodiscard]] const VitisLayout* layout() const;

 private:
  std::vector<std::string> names_;
};

}  // namespace backstall::imports
