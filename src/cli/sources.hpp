// The input and output files of `report` and `diff`.

#pragma once

#include "model/load.hpp"
#include "report/merged.hpp"
#include "text/sink.hpp"

namespace backstall::cli {

// Reads the files that `report` and `diff` are given. `progress` is told a share from 0 to 1 now and then.
std::vector<report::Source> load_sources(const std::vector<std::string>& files, const model::Part& part,
                                         const std::function<void(double)>& progress);

// Writes to standard output if `path` is empty. The file is opened first, so that a bad path fails before the
// work.
void write_result(const std::string& path, const std::vector<std::string>& inputs,
                  const std::function<void(const Sink&)>& write);

}  // namespace backstall::cli
