// Tests the parts of a recording that describe it, and their upgrade from format 1.

#include <gtest/gtest.h>

#include <array>

#include "backends/registry/functions.hpp"
#include "trace/format1/functions.hpp"
#include "trace/format1/records.hpp"
#include "trace/function_table_json.hpp"
#include "trace/manifest.hpp"

namespace backstall::trace {
namespace {

// Upgrades one record of format 1, which is given as the 32-bit words that follow its header.
template <class Record>
Record upgraded(std::vector<std::uint32_t> words) {
  words.insert(words.begin(), static_cast<std::uint32_t>(Record::kKind) | sizeof(Record) << 16);
  words.resize(sizeof(Record) / sizeof(std::uint32_t));
  std::vector<std::byte> storage;
  std::ignore = format1::upgrade_block({{}, std::as_bytes(std::span(words))}, storage);
  return read_as<Record>(storage);
}

TEST(FunctionTable, SurvivesBeingWrittenAndRead) {
  EXPECT_EQ(parse_function_table(serialise(backends::function_table())), backends::function_table());
}

TEST(FunctionTable, AnOperationOrATraitOfALaterVersionIsTolerated) {
  const FunctionTable table = parse_function_table(R"({"apis": [{
      "id": 3, "name": "New", "queue_label": "Stream", "traits": ["telepathic"], "name_prefixes": [],
      "wrappers": {"files": [], "function_prefixes": [], "library_prefixes": []}, "statuses": [],
      "functions": [{"id": 9, "name": "teleport", "operation": "teleport", "traits": ["new", "presents"]}]}]})")
                                  .value_or(FunctionTable());
  EXPECT_EQ(table[9], (FunctionInfo{"teleport", 3, Operation::kManage, FunctionInfo::kPresents}));
  EXPECT_EQ(table.api_of(9).traits, 0U);
  EXPECT_FALSE(parse_function_table(R"({"apis": [{"id": 3}]})"));
}

TEST(FormatOne, ItsFunctionNumbersArePinned) {
  const FunctionTable table = parse_function_table(format1::function_table_json()).value_or(FunctionTable());
  const auto name_of = [&](std::uint32_t number) { return table[upgraded<Call>({number}).function].name; };
  EXPECT_EQ(name_of(0), "clGetPlatformIDs");
  EXPECT_EQ(name_of(92), "clEnqueueNDRangeKernel");
  EXPECT_EQ(name_of(320), "glXGetProcAddress");
  EXPECT_EQ(name_of(515), "glMakeNamedBufferResidentNV");
  EXPECT_EQ(upgraded<Call>({516}).function, kNoFunction);
}

TEST(FormatOne, ANegativeStatusKeepsItsSign) { EXPECT_EQ(upgraded<Call>({0xfffb0000}).status, -5); }

TEST(FormatOne, MemoryFlagsAndTypesBecomeKinds) {
  const auto kind_of = [](std::uint32_t type, std::uint32_t flags) {
    return upgraded<Allocation>({1, 0, type, flags}).kind;
  };
  EXPECT_EQ(kind_of(0, 1), MemoryKind::kDevice);
  EXPECT_EQ(kind_of(0, 8), MemoryKind::kHostBacked);
  EXPECT_EQ(kind_of(1, 16), MemoryKind::kHostVisible);
  EXPECT_EQ(kind_of(3, 0), MemoryKind::kManaged);
  EXPECT_EQ(kind_of(4, 0), MemoryKind::kPinnedHost);
  EXPECT_EQ(kind_of(5, 0), MemoryKind::kImported);
}

TEST(FormatOne, ASignalAndAnErrorNumberBecomeATerminationAndACause) {
  const Manifest manifest = parse_manifest(R"({
      "format": 1, "command": ["a"], "host": "h", "fixes": [], "notes": [], "places": {}, "device_figures": {},
      "missing": {"processes": 2, "cause": 28},
      "outcome": {"exit_code": 0, "signal": 11, "cpu_ns": 5, "peak_memory_bytes": 6}})")
                                .value_or(Manifest());
  EXPECT_EQ(manifest.result.value_or(platform::ProcessResult()).termination,
            (platform::Termination{11, true, "SIGSEGV"}));
  EXPECT_EQ(manifest.missing_cause, StopCause::kDiskFull);
}

}  // namespace
}  // namespace backstall::trace
