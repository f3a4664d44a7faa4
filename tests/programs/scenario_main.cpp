// Runs the scenario that the first argument names. Usage: scenarios NAME [WORD...]

#include <map>

#include "scenario.hpp"

namespace scenario {
namespace {

std::string chosen_scenario;

std::map<std::string, void (*)(Session&)>& scenarios() {
  static std::map<std::string, void (*)(Session&)> all;
  return all;
}

}  // namespace

Scenario::Scenario(const char* name, void (*body)(Session&)) noexcept { scenarios()[name] = body; }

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
  scenario::chosen_scenario = scenario::take_arguments(count, arguments);
  return example::run_main([] {
    example::Session session;
    scenario::scenarios().at(scenario::chosen_scenario)(session);
  });
}
