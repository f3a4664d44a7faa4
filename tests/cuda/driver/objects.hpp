// The test libcuda's objects, and what its files need from each other. All of it needs the driver's lock.

#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "entry.hpp"

namespace test_cuda {

// contexts.cpp

// A context is never freed. A primary one keeps its handle when it is reset, but gets a new id.
struct Context {
  CUdevice device = 0;
  unsigned flags = 0;
  unsigned long long id = 0;
  bool is_active = false;
  bool is_primary = false;
  int references = 0;
  CUresult sticky_error = CUDA_SUCCESS;
};

// An object's handle is its address. It ends with its context, if it has one.
struct Object {
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;
  Context* context = nullptr;
};

unsigned long long new_id();
void check_device(CUdevice device);
// Fails if the context has ended or has a sticky error, or if this thread is in a host function.
Context& usable(Context* context);
Context& current_context();
Context& context_of(CUcontext handle);

void add_object(const std::shared_ptr<Object>& object);
std::shared_ptr<Object> find_object(const void* handle);
void remove_object(const void* handle);

template <class T>
std::shared_ptr<T> get(const void* handle) {
  auto object = std::dynamic_pointer_cast<T>(find_object(handle));
  require(object != nullptr, CUDA_ERROR_INVALID_HANDLE);
  return object;
}

template <class Handle>
Handle handle_of(const Object* object) {
  return reinterpret_cast<Handle>(const_cast<Object*>(object));
}

template <class T, class Handle>
T& create(Handle* handle, Context* context) {
  Handle& result = out(handle);
  const auto object = std::make_shared<T>();
  object->context = context;
  add_object(object);
  result = handle_of<Handle>(object.get());
  return *object;
}

// device.cpp

// What the device does for a command: it waits until `is_ready`, lets the duration pass, and then runs `body`
// without the lock. So data moves at the last moment, which shows up a caller that does not wait.
struct Work {
  std::int64_t duration_ns = 0;
  std::function<void()> body;
  std::function<bool()> is_ready;
  bool is_host_function = false;
  bool is_kernel = false;
  CUresult error = CUDA_SUCCESS;
};

struct Command;
using Commands = std::vector<std::shared_ptr<Command>>;

struct Command {
  enum State { kQueued, kStarted, kRunnable, kRunning, kDone };
  Work work;
  Commands after;
  Context* context = nullptr;
  State state = kQueued;
  std::int64_t end_ns = 0;
};

struct Capture;
struct Node;

struct Stream : Object {
  unsigned flags = 0;
  unsigned long long id = new_id();
  bool is_legacy = false;
  std::deque<std::shared_ptr<Command>> pending;
  std::shared_ptr<Capture> capture;
  // During a capture, the nodes that the next one depends on.
  std::vector<Node*> frontier;

  [[nodiscard]] bool is_blocking() const { return (flags & CU_STREAM_NON_BLOCKING) == 0; }
};
using StreamPtr = std::shared_ptr<Stream>;

std::shared_ptr<Command> submit(const StreamPtr& stream, Work work, Commands after = {});
// The commands that a wait for the stream, or for the context, is for.
Commands last_commands(const Stream& stream);
Commands last_commands(const Context& context);
bool are_done(const Commands& commands);
// Spins or sleeps, and then throws the context's sticky error, if there is one.
void wait_for(const Commands& commands, const Context& context, bool may_sleep);
bool has_blocking_sync(const Context& context);
bool is_in_host_function();

// streams.cpp

// Resolves the default streams too.
StreamPtr stream_of(CUstream handle);

// capture.cpp and graphs.cpp

struct Graph;

struct Node : Object {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  Work work;
  std::vector<Node*> dependencies;
  CUDA_KERNEL_NODE_PARAMS kernel{};
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS fill{};
  std::shared_ptr<Graph> child;
};
using NodePtr = std::shared_ptr<Node>;

struct Graph : Object {
  // A node comes after those that it depends on.
  std::vector<NodePtr> nodes;
};

NodePtr new_node(CUgraphNodeType type, Work work);
void add_node(Graph& graph, const NodePtr& node, std::vector<Node*> dependencies);

// Adds the node to the stream's capture and returns null, or else submits its work.
std::shared_ptr<Command> issue(const StreamPtr& stream, const NodePtr& node);
// Each of these fails, and invalidates the capture, if a capture forbids the present call.
void check_unsafe_call();
void check_not_captured(const Stream& stream);
void check_not_captured(const Context& context);
void check_still_valid(const Capture& capture);
[[noreturn]] void invalidate(Capture& capture, CUresult status);
bool is_open(const Capture& capture);
void join_capture(const StreamPtr& stream, const std::shared_ptr<Capture>& capture,
                  const std::vector<Node*>& nodes);
void end_captures_of(const Context& context);

// memory.cpp

enum class MemoryKind { kDevice, kPinned, kRegistered, kManaged };

struct Allocation {
  CUdeviceptr address = 0;
  std::size_t size = 0;
  MemoryKind kind = MemoryKind::kDevice;
  // Pooled and virtual memory have none.
  Context* context = nullptr;
  CUdevice device = 0;
  unsigned long long id = new_id();
  bool is_pooled = false;
  bool is_virtual = false;
  std::shared_ptr<void> storage;
};

struct Array : Object {
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  std::size_t row_bytes = 0;
  CUdeviceptr address = 0;
};

// Returns null for pageable memory.
const Allocation* allocation_at(CUdeviceptr address);
// Whether the range lies in one allocation, or in adjoining mappings of virtual memory.
bool is_allocated(CUdeviceptr address, std::size_t size);
// Where the driver's own code finds the bytes.
char* bytes_at(CUdeviceptr address);
Allocation& allocate(MemoryKind kind, std::size_t size, Context& context);
void free_allocation(CUdeviceptr address);
void free_memory_of(const Context& context);

// copies.cpp and kernels.cpp

NodePtr copy_node(const CUDA_MEMCPY3D& copy);
NodePtr fill_node(const CUDA_MEMSET_NODE_PARAMS& fill);
NodePtr kernel_node(const CUDA_KERNEL_NODE_PARAMS& launch);

}  // namespace test_cuda
