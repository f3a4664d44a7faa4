#pragma once

#include <cstdio>
#include <functional>
#include <string_view>
#include <thread>

#include "support/session.hpp"

// Small programs for the tests to run under Backstall. Each prints what it could observe.
namespace scenario {

using namespace example;

// Registers a scenario under its name.
struct Scenario {
  Scenario(const char* name, void (*body)(Session&)) noexcept;
};

// The words after the scenario's name.
const std::string& word(std::size_t position);
std::size_t number(std::size_t position);

void say(const char* what, long long value);
void say_hash(const char* what, std::span<const char> bytes);

// No two nearby bytes or rows are alike.
std::vector<char> pattern(std::size_t size, unsigned seed = 1);
std::vector<char> read_all(cl_command_queue queue, const Buffer& buffer, std::size_t size);

template <class T, class Query, class Object>
T info(Query query, Object object, cl_uint name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers to structs.
  check(query(object, name, sizeof(T), &value, nullptr));
  return value;
}

inline void pause(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

// For what a driver's thread does a moment after a wait has ended. It gives up in the end, so that the
// caller can print what it sees instead.
inline void pause_until(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 10'000 && !holds(); ++tries) pause(1);
}

}  // namespace scenario

#define SCENARIO(name)                                    \
  void name(example::Session& session);                   \
  const scenario::Scenario kScenario_##name(#name, name); \
  void name([[maybe_unused]] example::Session& session)
