// How `doctor` shows what it could not find out, which is an empty text or a time of 0.

#pragma once

#include <string>

#include "text/units.hpp"
#include "text/value.hpp"

namespace backstall::opencl::calibration {

inline std::string text_or_unknown(const std::string& text) { return text.empty() ? "unknown" : text; }
inline std::string time_or_unknown(Nanos time) { return time > 0 ? time_text(time) : "unknown"; }
inline Value time_or_null(Nanos time) { return time > 0 ? Value(to_seconds(time)) : Value(); }

}  // namespace backstall::opencl::calibration
