// Copies each frame to a buffer, on a device that could use it where the host wrote it.

#include <algorithm>
#include <vector>

#include "support/pair.hpp"

namespace example {
namespace {

constexpr std::size_t kFrameBytes = 32 * kMebibyte;

void process_frames(Session& session, bool copy) {
  std::vector<char> frame(kFrameBytes, 1);
  const Buffer data = session.buffer(kFrameBytes, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, frame.data());
  const Stopwatch stopwatch;
  for (char number = 0; number < 40; ++number) {
    cl_int status = CL_SUCCESS;
    void* place = copy ? frame.data()
                       : clEnqueueMapBuffer(session.queue(), data.get(), CL_TRUE, CL_MAP_WRITE, 0,
                                            kFrameBytes, 0, nullptr, nullptr, &status);
    check(status);
    std::fill_n(static_cast<char*>(place), kFrameBytes, number);
    check(copy ? clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, kFrameBytes, place, 0, nullptr,
                                      nullptr)
               : clEnqueueUnmapMemObject(session.queue(), data.get(), place, 0, nullptr, nullptr));
    session.enqueue_work(data, 1);
    check(clFinish(session.queue()));
  }
}

}  // namespace

void wasteful(Session& session) { process_frames(session, true); }
void improved(Session& session) { process_frames(session, false); }

}  // namespace example
