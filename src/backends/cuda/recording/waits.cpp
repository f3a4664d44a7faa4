#include "backends/cuda/recording/waits.hpp"

#include "backends/cuda/recording/streams.hpp"

namespace backstall::cuda::recording {

void note_stream_wait(Recorder& recorder, runtime::ThreadLog& log, CUstream stream) {
  const trace::Id queue = queue_id(recorder, log, stream);
  std::vector<trace::Id>& commands = log.scratch_ids;
  commands.clear();
  if (stream == CU_STREAM_LEGACY) take_blocking_commands(recorder, commands);
  log.write(trace::WaitedFor{{}, queue}, std::as_bytes(std::span(commands)));
}

void note_context_wait(Recorder& recorder, runtime::ThreadLog& log, CUcontext context) {
  const RecordedContext recorded =
      context != nullptr ? recorded_context(recorder, log, context) : current_context(recorder, log);
  log.write(trace::WaitedFor{{}, recorded.device_id});
}

void note_event_wait(runtime::ThreadLog& log, trace::Id command) {
  log.write(trace::WaitedFor{}, std::as_bytes(std::span(&command, command != 0 ? 1 : 0)));
}

}  // namespace backstall::cuda::recording
