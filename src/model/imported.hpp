// What another tool's profile or log tells in place of calls and commands.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/run.hpp"
#include "plan/tiling.hpp"

namespace backstall::model {

struct NamedTotal {
  std::string name;
  std::optional<std::uint64_t> count;
  Nanos time = 0;
  bool is_timed = true;
  std::optional<std::uint64_t> bytes;  // Of transfers.
};

// The time of the host's calls that do nothing but wait for one kind of work.
struct BlockedTimes {
  Nanos kernels = 0;
  Nanos transfers = 0;
  Nanos set_up = 0;
};

// A bar of the timeline, from the start of the run.
struct ImportedSpan {
  std::uint32_t track = 0;  // Into Imported::tracks.
  std::uint32_t name = 0;   // Into Imported::span_names.
  Nanos start = 0;
  Nanos end = 0;
};

// All runs of one image filter in one pipeline, on one kind of processor.
struct Filter {
  std::string name;
  std::string pipe;
  bool on_gpu = false;
  std::uint64_t count = 0;
  std::uint64_t tiled_count = 0;
  Nanos wall = 0;
  std::optional<Nanos> cpu;       // The whole process's, meanwhile.
  std::vector<Interval> moments;  // When it ran.
};

// An image that a filter cut into tiles, `times` times alike. What is unknown is empty or 0.
struct Tiling {
  std::string filter;
  std::size_t line = 0;
  bool on_gpu = false;
  plan::Extent image;
  plan::Extent halo;
  plan::Extent largest_tile;
  std::vector<plan::Rectangle> rectangles;  // Left out where they are very many.
  std::uint64_t announced = 0;
  std::uint64_t logged = 0;
  std::uint64_t tiles = 0;  // Those that ran.
  std::optional<double> work_ratio;
  bool tiles_estimated = false;
  bool failed = false;
  std::uint64_t times = 1;
  std::optional<Nanos> wall;
  bool wall_estimated = false;
  std::uint64_t peak_bytes = 0;
  std::vector<Interval> moments;
};

// Work that was meant for the GPU and went to the CPU. Without a filter, all of it did.
struct Fallback {
  std::string filter;
  std::size_t line = 0;
  std::string quotation;
  std::uint64_t count = 1;
  std::optional<Nanos> cpu_path_time;
  std::vector<Interval> moments;
};

struct Imported {
  std::string format;  // A name for programs.
  std::string title;   // And one for people.
  std::string api;     // The name of the API that the profiled program used.
  std::vector<std::string> files;
  std::vector<std::string> devices;
  bool device_is_cpu = false;
  bool has_wall = false;
  std::optional<Nanos> cpu;
  std::optional<Nanos> device_busy;
  Nanos setting_up = 0;  // Such as the programming of an FPGA. It is also among the transfers.
  BlockedTimes blocked_on;
  std::optional<std::uint64_t> peak_device_bytes;

  std::vector<std::string> tracks;
  std::vector<std::string> span_names;
  std::vector<ImportedSpan> spans;

  // These four are longest first.
  std::vector<NamedTotal> kernels;
  std::vector<NamedTotal> transfers;
  std::vector<NamedTotal> calls;
  std::vector<Filter> filters;

  std::vector<Tiling> tilings;
  std::vector<Fallback> fallbacks;
  std::string proof_command;  // The recording that would settle what this file can only suggest.
};

// Null for a recording. A run that was imported has no calls or commands.
inline const Imported* imported_of(const Run& run) { return run.attachments.find<Imported>(); }

}  // namespace backstall::model
