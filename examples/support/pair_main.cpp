// The main() of both programs of an example. EXAMPLE_VARIANT is `wasteful` or `improved`.

#include "pair.hpp"

int main() {
  return example::run_main([] {
    example::Session session;
    // Warm up first, because a driver may compile a kernel at its first launch.
    const example::Buffer data = session.buffer(sizeof(float));
    session.enqueue_work(data, 1);
    session.sleep_until_done();
    example::EXAMPLE_VARIANT(session);
  });
}
