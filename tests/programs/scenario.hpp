// Support for scenarios: small OpenCL programs that the tests run under Backstall. Each prints what it
// observed.

#pragma once

#include <cstdio>
#include <functional>
#include <string_view>
#include <thread>

#include "support/session.hpp"

namespace scenario {

using namespace example;

// Registers a scenario under its name.
struct Scenario {
  Scenario(const char* name, void (*body)(Session&)) noexcept;
};

// The command-line arguments after the scenario's name.
const std::string& word(std::size_t position);
std::size_t number(std::size_t position);

void say(const char* what, long long value);
void say_hash(const char* what, std::span<const char> bytes);

// Pseudo-random bytes, so that a misplaced byte or row changes the result.
std::vector<char> pattern(std::size_t size, unsigned seed = 1);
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

inline void pause(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

// Waits for something that a driver's thread does shortly after a wait has ended. It gives up after about ten
// seconds, so that the caller can print what it sees instead.
inline void pause_until(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 10'000 && !holds(); ++tries) pause(1);
}

}  // namespace scenario

#define SCENARIO(name)                                    \
  void name(example::Session& session);                   \
  const scenario::Scenario kScenario_##name(#name, name); \
  void name([[maybe_unused]] example::Session& session)
