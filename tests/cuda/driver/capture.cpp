// Stream capture, and the rules by which a call invalidates a capture.

#include <algorithm>
#include <set>
#include <thread>

#include "objects.hpp"

namespace test_cuda {

struct Capture {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
  unsigned long long id = new_id();
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  // The first is the stream on which the capture began. There are none once it has ended.
  std::vector<StreamPtr> streams;
  bool is_invalidated = false;
};

namespace {

auto& open_captures = *new std::vector<std::shared_ptr<Capture>>;
thread_local CUstreamCaptureMode thread_capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void mark_invalid(Capture& capture) {
  if (!std::exchange(capture.is_invalidated, true)) ++counter("invalidated captures");
}

void invalidate_all(const std::function<bool(const Capture&)>& forbids, CUresult status) {
  bool is_forbidden = false;
  for (const auto& capture : open_captures) {
    if (!forbids(*capture)) continue;
    mark_invalid(*capture);
    is_forbidden = true;
  }
  require(!is_forbidden, status);
}

// Work in the legacy stream would depend on a blocking stream that is being captured.
bool holds_up(const Capture& capture, const Stream& stream) {
  return stream.is_legacy && std::ranges::any_of(capture.streams, [&](const StreamPtr& member) {
           return member->context == stream.context && member->is_blocking();
         });
}

bool is_joined(const Capture& capture) {
  const std::vector<Node*>& last = capture.streams.front()->frontier;
  std::set<const Node*> reached(last.begin(), last.end());
  for (const NodePtr& node : capture.graph->nodes)
    reached.insert(node->dependencies.begin(), node->dependencies.end());
  return reached.size() == capture.graph->nodes.size();
}

void close_capture(const std::shared_ptr<Capture>& capture) {
  for (const StreamPtr& stream : std::exchange(capture->streams, {})) {
    stream->capture.reset();
    stream->frontier.clear();
  }
  std::erase(open_captures, capture);
}

}  // namespace

bool is_open(const Capture& capture) { return !capture.streams.empty(); }

void invalidate(Capture& capture, CUresult status) {
  mark_invalid(capture);
  throw Failure{status};
}

void check_still_valid(const Capture& capture) {
  require(!capture.is_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

void check_unsafe_call() {
  if (thread_capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  invalidate_all(
      [](const Capture& capture) {
        if (capture.thread == std::this_thread::get_id())
          return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
        return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
               thread_capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
      },
      CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void check_not_captured(const Stream& stream) {
  if (stream.capture) invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  invalidate_all([&](const Capture& capture) { return holds_up(capture, stream); },
                 CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

void check_not_captured(const Context& context) {
  invalidate_all([&](const Capture& capture) { return capture.streams.front()->context == &context; },
                 CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

std::shared_ptr<Command> issue(const StreamPtr& stream, const NodePtr& node) {
  if (!stream->capture) {
    check_not_captured(*stream);
    return submit(stream, std::move(node->work));
  }
  check_still_valid(*stream->capture);
  add_node(*stream->capture->graph, node, std::exchange(stream->frontier, {node.get()}));
  return nullptr;
}

void join_capture(const StreamPtr& stream, const std::shared_ptr<Capture>& capture,
                  const std::vector<Node*>& nodes) {
  require(is_open(*capture));
  check_still_valid(*capture);
  if (stream->is_legacy) invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (stream->capture && stream->capture != capture) invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  if (!stream->capture) capture->streams.push_back(stream);
  stream->capture = capture;
  for (Node* node : nodes) {
    if (std::ranges::count(stream->frontier, node) == 0) stream->frontier.push_back(node);
  }
}

void end_captures_of(const Context& context) {
  for (const auto& capture : std::vector(open_captures)) {
    if (capture->streams.front()->context == &context) close_capture(capture);
  }
}

API_PTSZ(cuStreamBeginCapture_v2, CUstream handle, CUstreamCaptureMode mode) {
  const StreamPtr stream = stream_of(handle);
  require(!stream->is_legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
  stream->capture = std::make_shared<Capture>(Capture{.mode = mode, .streams = {stream}});
  open_captures.push_back(stream->capture);
}

API_PTSZ(cuStreamBeginCapture, CUstream handle) {
  body_cuStreamBeginCapture_v2(handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

API_PTSZ(cuStreamEndCapture, CUstream handle, CUgraph* graph) {
  const StreamPtr stream = stream_of(handle);
  const std::shared_ptr<Capture> capture = stream->capture;
  if (graph != nullptr) *graph = nullptr;
  require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
  if (capture->streams.front() != stream) invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  const bool is_own =
      capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->thread == std::this_thread::get_id();
  const bool has_joined = is_joined(*capture);
  close_capture(capture);
  require(is_own, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  check_still_valid(*capture);
  require(has_joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  if (graph == nullptr) return;
  add_object(capture->graph);
  *graph = handle_of<CUgraph>(capture->graph.get());
}

API_PTSZ(cuStreamIsCapturing, CUstream handle, CUstreamCaptureStatus* status) {
  const StreamPtr stream = stream_of(handle);
  require(
      std::ranges::none_of(open_captures, [&](const auto& capture) { return holds_up(*capture, *stream); }),
      CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  out(status) = CU_STREAM_CAPTURE_STATUS_NONE;
  if (!stream->capture) return;
  *status = stream->capture->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                            : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

API(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode* mode) {
  std::swap(out(mode), thread_capture_mode);
}

}  // namespace test_cuda
