#include "backends/cuda/recording/graphs.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "backends/cuda/recording/events.hpp"
#include "backends/cuda/recording/launches.hpp"
#include "backends/cuda/recording/transfers.hpp"

namespace backstall::cuda::recording {
namespace {

// One piece of work in a graph. It is a fill if it has no kernel, no event and no copy.
struct Step {
  Launch launch;
  CUevent recorded_event = nullptr;
  std::optional<api::Copy> copy;
  bool operator==(const Step&) const = default;
};

// The program can change only the nodes of the outermost graph. A child graph's node has all of its steps.
struct Node {
  std::vector<Step> steps;
  bool is_enabled = true;
};

// What a launch writes.
struct LaunchPlan {
  struct Part {
    Work work;
    std::optional<ResolvedCopy> copy;
  };
  std::vector<Part> parts;
  std::vector<CUevent> recorded_events;
};

struct RecordedGraph {
  std::vector<Node> nodes;
  std::unordered_map<CUgraphNode, std::size_t> positions;  // By the nodes that it was instantiated from.
  runtime::CommandHistory* history = nullptr;
  std::shared_ptr<const LaunchPlan> plan;  // Null until the first launch after a change.
};

struct KnownGraphs {
  std::mutex mutex;
  std::unordered_map<CUgraphExec, RecordedGraph> graphs;
  // By the number of nodes. Some programs instantiate their graph anew for each launch.
  std::unordered_map<std::size_t, runtime::CommandHistory> histories;
};

template <class Visitor>
void with_graph(CUgraphExec executable, Visitor&& visit) {
  auto& known = runtime::per_process<KnownGraphs>();
  const std::lock_guard lock(known.mutex);
  if (const auto found = known.graphs.find(executable); found != known.graphs.end()) visit(found->second);
}

Step kernel_step(const CUDA_KERNEL_NODE_PARAMS& node) {
  return {{node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern),
           {node.gridDimX, node.gridDimY, node.gridDimZ},
           {node.blockDimX, node.blockDimY, node.blockDimZ},
           node.sharedMemBytes}};
}

std::vector<CUgraphNode> nodes_of(const api::Table& driver, CUgraph graph) {
  std::size_t count = 0;
  if (driver.cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS || count == 0) return {};
  std::vector<CUgraphNode> nodes(count);
  if (driver.cuGraphGetNodes(graph, nodes.data(), &count) != CUDA_SUCCESS) return {};
  nodes.resize(std::min(count, nodes.size()));
  return nodes;
}

// The device decides how often the body of a conditional node runs, so that node has no steps.
void append_steps(const api::Table& driver, CUgraphNode node, std::vector<Step>& steps) {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  if (driver.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS) return;
  if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
    CUDA_KERNEL_NODE_PARAMS parameters{};
    if (driver.cuGraphKernelNodeGetParams_v2(node, &parameters) == CUDA_SUCCESS)
      steps.push_back(kernel_step(parameters));
  } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    CUDA_MEMCPY3D copy{};
    if (driver.cuGraphMemcpyNodeGetParams(node, &copy) == CUDA_SUCCESS)
      steps.push_back({.copy = api::copy_from(&copy)});
  } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
    steps.emplace_back();
  } else if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
    CUevent event = nullptr;
    if (driver.cuGraphEventRecordNodeGetEvent(node, &event) == CUDA_SUCCESS) steps.push_back({{}, event});
  } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
    CUgraph child = nullptr;
    if (driver.cuGraphChildGraphNodeGetGraph(node, &child) != CUDA_SUCCESS) return;
    for (CUgraphNode inner : nodes_of(driver, child)) append_steps(driver, inner, steps);
  }
}

std::vector<Node> read_nodes(const api::Table& driver, const std::vector<CUgraphNode>& handles) {
  std::vector<Node> nodes(handles.size());
  for (std::size_t index = 0; index < handles.size(); ++index)
    append_steps(driver, handles[index], nodes[index].steps);
  return nodes;
}

// Most updates change only a kernel's arguments.
template <class T>
void change(RecordedGraph& graph, T& field, T value) {
  if (field == value) return;
  field = std::move(value);
  graph.plan = nullptr;
}

void set_steps(CUgraphExec executable, CUgraphNode node, std::vector<Step> steps) {
  with_graph(executable, [&](RecordedGraph& graph) {
    if (const auto found = graph.positions.find(node); found != graph.positions.end())
      change(graph, graph.nodes[found->second].steps, std::move(steps));
  });
}

std::shared_ptr<const LaunchPlan> make_plan(Recorder& recorder, runtime::ThreadLog& log,
                                            CUgraphExec executable, CUstream stream) {
  std::vector<Step> steps;
  with_graph(executable, [&](const RecordedGraph& graph) {
    for (const Node& node : graph.nodes) {
      if (node.is_enabled) steps.insert(steps.end(), node.steps.begin(), node.steps.end());
    }
  });
  auto plan = std::make_shared<LaunchPlan>();
  for (const Step& step : steps) {
    if (step.recorded_event != nullptr) {
      plan->recorded_events.push_back(step.recorded_event);
      continue;
    }
    LaunchPlan::Part& part = plan->parts.emplace_back();
    if (step.launch.kernel != nullptr) part.work = work_of(recorder, log, step.launch, stream);
    if (step.copy) part.copy = resolve_copy(recorder, *step.copy);
    part.work.is_part = true;
  }
  with_graph(executable, [&](RecordedGraph& graph) { graph.plan = plan; });
  return plan;
}

}  // namespace

void note_instantiation(const Recorder& recorder, CUgraphExec executable, CUgraph graph) {
  const std::vector<CUgraphNode> handles = nodes_of(recorder.driver, graph);
  RecordedGraph recorded{.nodes = read_nodes(recorder.driver, handles)};
  for (std::size_t index = 0; index < handles.size(); ++index) recorded.positions[handles[index]] = index;
  auto& known = runtime::per_process<KnownGraphs>();
  const std::lock_guard lock(known.mutex);
  recorded.history = &known.histories[handles.size()];
  known.graphs[executable] = std::move(recorded);
}

// The driver accepts only a graph of the same form. A node that was disabled stays so.
void note_graph_update(const Recorder& recorder, CUgraphExec executable, CUgraph graph) {
  std::vector<Node> nodes = read_nodes(recorder.driver, nodes_of(recorder.driver, graph));
  with_graph(executable, [&](RecordedGraph& recorded) {
    for (std::size_t index = 0; index < std::min(nodes.size(), recorded.nodes.size()); ++index)
      change(recorded, recorded.nodes[index].steps, std::move(nodes[index].steps));
  });
}

void note_child_graph_update(const Recorder& recorder, CUgraphExec executable, CUgraphNode node,
                             CUgraph graph) {
  std::vector<Step> steps;
  for (CUgraphNode inner : nodes_of(recorder.driver, graph)) append_steps(recorder.driver, inner, steps);
  set_steps(executable, node, std::move(steps));
}

void note_kernel_node_update(CUgraphExec executable, CUgraphNode node,
                             const CUDA_KERNEL_NODE_PARAMS& parameters) {
  set_steps(executable, node, {kernel_step(parameters)});
}

void note_copy_node_update(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D& copy) {
  set_steps(executable, node, {{.copy = api::copy_from(&copy)}});
}

void note_node_enabled(CUgraphExec executable, CUgraphNode node, bool is_enabled) {
  with_graph(executable, [&](RecordedGraph& graph) {
    if (const auto found = graph.positions.find(node); found != graph.positions.end())
      change(graph, graph.nodes[found->second].is_enabled, is_enabled);
  });
}

void forget_graph(CUgraphExec executable) {
  auto& known = runtime::per_process<KnownGraphs>();
  const std::lock_guard lock(known.mutex);
  known.graphs.erase(executable);
}

CUresult recorded_graph_launch(Recorder& recorder, runtime::ThreadLog& log,
                               const api::Entry<CUresult(CUgraphExec, CUstream)>& real,
                               CUgraphExec executable, CUstream stream) {
  // The driver hands a large graph to the device piece by piece, but first uploads it if it is new.
  constexpr std::size_t kMaxPartsSubmittedAtOnce = 32;
  runtime::CommandHistory* history = nullptr;
  std::shared_ptr<const LaunchPlan> plan;
  runtime::catch_all([&] {
    with_graph(executable, [&](const RecordedGraph& graph) {
      history = graph.history;
      plan = graph.plan;
    });
  });
  EnqueueRecord record(recorder, log,
                       {.function = api::Function::cuGraphLaunch,
                        .stream = stream,
                        .starts_in_call = plan && plan->parts.size() > kMaxPartsSubmittedAtOnce});
  history != nullptr ? record.start(history) : record.start();
  const CUresult status = real(executable, stream);
  if (!record.finish(status)) return status;
  runtime::catch_all([&] {
    if (!plan) plan = make_plan(recorder, log, executable, stream);
    for (const auto& [work, copy] : plan->parts) {
      const trace::Id command = record.write(work);
      if (copy) write_transfer(recorder, log, command, *copy);
    }
    const trace::Id whole = record.write();
    for (CUevent event : plan->recorded_events) set_command_of(event, whole);
  });
  return status;
}

}  // namespace backstall::cuda::recording
