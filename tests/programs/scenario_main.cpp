// Runs the scenario that the first argument names. Usage: scenarios NAME [WORD...]

#include <map>

#include "scenario.hpp"

namespace scenario {
namespace {

std::vector<std::string> words;

std::map<std::string, void (*)(Session&)>& scenarios() {
  static std::map<std::string, void (*)(Session&)> all;
  return all;
}

}  // namespace

Scenario::Scenario(const char* name, void (*body)(Session&)) noexcept { scenarios()[name] = body; }

const std::string& word(std::size_t position) { return words.at(position + 1); }
std::size_t number(std::size_t position) { return std::stoul(word(position)); }

void say(const char* what, long long value) {
  std::printf("%s %lld\n", what, value);
  std::fflush(stdout);
}

void say_hash(const char* what, std::span<const char> bytes) {
  say(what, static_cast<long long>(std::hash<std::string_view>()({bytes.data(), bytes.size()}) >> 1));
}

std::vector<char> pattern(std::size_t size, unsigned seed) {
  std::vector<char> bytes(size);
  for (char& byte : bytes) {
    seed = seed * 1664525 + 1013904223;
    // The top two bits are clear, so that no float is a NaN.
    byte = static_cast<char>((seed >> 24) & 0x3f);
  }
  return bytes;
}

std::vector<char> read_all(cl_command_queue queue, const Buffer& buffer, std::size_t size) {
  std::vector<char> bytes(size);
  check(clEnqueueReadBuffer(queue, buffer.get(), CL_TRUE, 0, size, bytes.data(), 0, nullptr, nullptr));
  return bytes;
}

void launch(Session& session, std::size_t count, double milliseconds) {
  const Buffer data = session.buffer(sizeof(float));
  for (std::size_t i = 0; i < count; ++i) session.enqueue_work(data, milliseconds);
  check(clFinish(session.queue()));
}

}  // namespace scenario

int main(int count, char** arguments) {
  scenario::words.assign(arguments + 1, arguments + count);
  return example::run_main([] {
    example::Session session;
    scenario::scenarios().at(scenario::words.at(0))(session);
  });
}
