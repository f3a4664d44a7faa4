// Writes a report as JSON.

#pragma once

#include "report/merged.hpp"
#include "text/json/json_writer.hpp"

namespace backstall::report {

inline constexpr std::uint64_t kSchema = 1;

// docs/report.schema.json describes the result, which must not outlive `merged`.
JsonObject to_json(const Merged& merged);

JsonObject finding_json(const findings::Finding& finding);

}  // namespace backstall::report
