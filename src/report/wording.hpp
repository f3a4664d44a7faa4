// The phrases that all formats of the report share.

#pragma once

#include "findings/coverage.hpp"
#include "report/program_name.hpp"

namespace backstall::report {

std::string joined(const std::vector<std::string>& texts, std::string_view separator);

// "A and B"; empty if there is none.
std::string device_names(const model::Run& run);
// "exit status 3"; empty if the program succeeded, or outlasted the recording.
std::string ending_of(const model::Run& run);

// A count with thousands separators: "1,603".
std::string grouped(std::uint64_t count);
// The name of the error that a call returned.
std::string error_text(const trace::Status& status);

// "1.2 s and 3 s of CPU"; empty if it saves nothing.
std::string saving_amounts(const findings::Saving& saves);
// "saves 1.2 s and 3 s of CPU"; empty if it saves nothing.
std::string saving_text(const findings::Saving& saves);
// "1024x768".
std::string size_text(const std::vector<std::int64_t>& size);
// Sentences on the rules that could not be applied; empty if all could.
std::string unchecked_text(const findings::Coverage& coverage);
// For a report with no finding: what was checked, and what could not be.
std::string coverage_text(const findings::Coverage& coverage);
// The command line that applies a fix.
std::string fix_command(const std::string& fix);

// The id, and what tells apart findings that share one: "leak (event)". It holds no figure and no place, so
// it stays the same from run to run.
std::string identity_of(const findings::Finding& finding);

}  // namespace backstall::report
