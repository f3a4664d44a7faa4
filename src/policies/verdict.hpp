// The answer to a question about a driver that a fix measures while the program runs.

#pragma once

#include <cstdint>

namespace backstall::policies {

enum class Verdict : std::uint8_t { kUnknown, kNo, kYes };

constexpr Verdict verdict_of(bool holds) { return holds ? Verdict::kYes : Verdict::kNo; }

}  // namespace backstall::policies
