// Support for scenarios: small OpenCL programs that the tests run under Backstall. Each prints what it
// observed.

#pragma once

#include "scenario_io.hpp"
#include "support/session.hpp"

namespace scenario {

using namespace example;

// Registers a scenario under its name.
struct Scenario {
  Scenario(const char* name, void (*body)(Session&)) noexcept;
};

std::vector<char> read_all(cl_command_queue queue, const Buffer& buffer, std::size_t size);
// Launches the work kernel that many times, and waits.
void launch(Session& session, std::size_t count, double milliseconds = 0);

template <class T, class Query, class Object>
T info(Query query, Object object, cl_uint name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers to structs.
  check(query(object, name, sizeof(T), &value, nullptr));
  return value;
}

}  // namespace scenario

#define SCENARIO(name)                                    \
  void name(example::Session& session);                   \
  const scenario::Scenario kScenario_##name(#name, name); \
  void name([[maybe_unused]] example::Session& session)
