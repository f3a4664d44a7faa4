// Scenarios whose own text, such as a thread's name, ends up in a report.

#include <pthread.h>

#include "scenario.hpp"

namespace scenario {
namespace {

// says_everywhere THREAD_NAME TEXT: the text goes into a build's options and its log.
SCENARIO(says_everywhere) {
  pthread_setname_np(pthread_self(), word(0).c_str());
  const std::string text = "#error " + word(1) + "\nkernel void broken() {}";
  const char* source = text.c_str();
  const Owned<cl_program> program(clCreateProgramWithSource(session.context(), 1, &source, nullptr, nullptr));
  say("build", clBuildProgram(program.get(), 0, nullptr, ("-DSAID=" + word(0)).c_str(), nullptr, nullptr));
  const Buffer data = session.buffer(sizeof(float));
  session.enqueue_work(data, 100);
  check(clFinish(session.queue()));
}

}  // namespace
}  // namespace scenario
