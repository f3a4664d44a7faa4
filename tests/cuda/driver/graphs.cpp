// Graphs. A launch runs the nodes one after the other.

#include <algorithm>

#include "objects.hpp"

namespace test_cuda {
namespace {

struct Executable : Object {
  struct Step {
    const Node* node;
    Work work;
    bool is_enabled = true;
  };
  std::vector<Step> steps;

  Step& step_of(CUgraphNode handle) {
    const auto found = std::ranges::find_if(
        steps, [&](const Step& step) { return handle_of<CUgraphNode>(step.node) == handle; });
    require(found != steps.end());
    return *found;
  }
};

void add_steps(const Graph& graph, std::vector<Executable::Step>& steps) {
  for (const NodePtr& node : graph.nodes) {
    if (node->child) add_steps(*node->child, steps);
    steps.push_back({node.get(), node->work});
  }
}

// The copy keeps the nodes' order, which is all that a launch needs, but not their edges.
std::shared_ptr<Graph> clone(const Graph& graph) {
  auto copy = std::make_shared<Graph>();
  add_object(copy);
  for (const NodePtr& node : graph.nodes) {
    const NodePtr twin = new_node(node->type, node->work);
    twin->kernel = node->kernel;
    twin->copy = node->copy;
    twin->fill = node->fill;
    if (node->child) twin->child = clone(*node->child);
    add_node(*copy, twin, copy->nodes.empty() ? std::vector<Node*>{} : std::vector{copy->nodes.back().get()});
  }
  return copy;
}

void destroy_graph(const Graph& graph) {
  for (const NodePtr& node : graph.nodes) {
    if (node->child) destroy_graph(*node->child);
    remove_object(node.get());
  }
  remove_object(&graph);
}

void add_new_node(CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, std::size_t count,
                  const NodePtr& node) {
  std::vector<Node*> dependencies(count);
  for (std::size_t i = 0; i < count; ++i) dependencies[i] = get<Node>(after[i]).get();
  out(handle) = handle_of<CUgraphNode>(node.get());
  add_node(*get<Graph>(graph), node, dependencies);
}

const Node& node_of(CUgraphNode handle, CUgraphNodeType type) {
  const Node& node = *get<Node>(handle);
  require(node.type == type);
  return node;
}

// Lists as the API does: with no array it gives the count, and otherwise at most `count` nodes.
void list_nodes(const std::vector<Node*>& nodes, CUgraphNode* handles, std::size_t* count) {
  out(count) = handles == nullptr ? nodes.size() : std::min(out(count), nodes.size());
  for (std::size_t i = 0; handles != nullptr && i < *count; ++i)
    handles[i] = handle_of<CUgraphNode>(nodes[i]);
}

}  // namespace

NodePtr new_node(CUgraphNodeType type, Work work) {
  auto node = std::make_shared<Node>();
  node->type = type;
  node->work = std::move(work);
  return node;
}

void add_node(Graph& graph, const NodePtr& node, std::vector<Node*> dependencies) {
  node->dependencies = std::move(dependencies);
  graph.nodes.push_back(node);
  add_object(node);
}

API(cuGraphCreate, CUgraph* handle, unsigned /*flags*/) { create<Graph>(handle, nullptr); }
API(cuGraphDestroy, CUgraph handle) { destroy_graph(*get<Graph>(handle)); }

API(cuGraphAddKernelNode_v2, CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, std::size_t count,
    const CUDA_KERNEL_NODE_PARAMS* launch) {
  add_new_node(handle, graph, after, count, kernel_node(out(launch)));
}

API(cuGraphAddMemcpyNode, CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, std::size_t count,
    const CUDA_MEMCPY3D* copy) {
  add_new_node(handle, graph, after, count, copy_node(out(copy)));
}

API(cuGraphAddMemsetNode, CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, std::size_t count,
    const CUDA_MEMSET_NODE_PARAMS* fill) {
  add_new_node(handle, graph, after, count, fill_node(out(fill)));
}

API(cuGraphAddEmptyNode, CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, std::size_t count) {
  add_new_node(handle, graph, after, count, new_node(CU_GRAPH_NODE_TYPE_EMPTY, {}));
}

API(cuGraphAddChildGraphNode, CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, std::size_t count,
    CUgraph child) {
  const NodePtr node = new_node(CU_GRAPH_NODE_TYPE_GRAPH, {});
  node->child = clone(*get<Graph>(child));
  add_new_node(handle, graph, after, count, node);
}

API(cuGraphGetNodes, CUgraph graph, CUgraphNode* handles, std::size_t* count) {
  std::vector<Node*> nodes;
  for (const NodePtr& node : get<Graph>(graph)->nodes) nodes.push_back(node.get());
  list_nodes(nodes, handles, count);
}

API(cuGraphGetEdges, CUgraph graph, CUgraphNode* from, CUgraphNode* to, std::size_t* count) {
  std::vector<Node*> starts;
  std::vector<Node*> ends;
  for (const NodePtr& node : get<Graph>(graph)->nodes) {
    starts.insert(starts.end(), node->dependencies.begin(), node->dependencies.end());
    ends.resize(starts.size(), node.get());
  }
  list_nodes(starts, from, count);
  list_nodes(ends, to, count);
}

API(cuGraphNodeGetType, CUgraphNode handle, CUgraphNodeType* type) { out(type) = get<Node>(handle)->type; }

API(cuGraphKernelNodeGetParams_v2, CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS* launch) {
  out(launch) = node_of(handle, CU_GRAPH_NODE_TYPE_KERNEL).kernel;
}

API(cuGraphMemcpyNodeGetParams, CUgraphNode handle, CUDA_MEMCPY3D* copy) {
  out(copy) = node_of(handle, CU_GRAPH_NODE_TYPE_MEMCPY).copy;
}

API(cuGraphMemsetNodeGetParams, CUgraphNode handle, CUDA_MEMSET_NODE_PARAMS* fill) {
  out(fill) = node_of(handle, CU_GRAPH_NODE_TYPE_MEMSET).fill;
}

API(cuGraphChildGraphNodeGetGraph, CUgraphNode handle, CUgraph* graph) {
  out(graph) = handle_of<CUgraph>(node_of(handle, CU_GRAPH_NODE_TYPE_GRAPH).child.get());
}

API(cuGraphInstantiateWithFlags, CUgraphExec* handle, CUgraph graph_handle) {
  const auto graph = get<Graph>(graph_handle);
  add_steps(*graph, create<Executable>(handle, &current_context()).steps);
}
EXPORT_AS(cuGraphInstantiate, body_cuGraphInstantiateWithFlags)
EXPORT_AS(cuGraphInstantiate_v2, body_cuGraphInstantiateWithFlags)
EXPORT_AS(cuGraphInstantiateWithParams, body_cuGraphInstantiateWithFlags)
EXPORT_AS(cuGraphInstantiateWithParams_ptsz, body_cuGraphInstantiateWithFlags)

API(cuGraphExecUpdate_v2, CUgraphExec handle, CUgraph graph) {
  std::vector<Executable::Step> changed;
  add_steps(*get<Graph>(graph), changed);
  std::vector<Executable::Step>& steps = get<Executable>(handle)->steps;
  require(steps.size() == changed.size(), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i].work = changed[i].work;
}

API(cuGraphNodeSetEnabled, CUgraphExec handle, CUgraphNode node, unsigned is_enabled) {
  get<Executable>(handle)->step_of(node).is_enabled = is_enabled != 0;
}

API(cuGraphExecKernelNodeSetParams_v2, CUgraphExec handle, CUgraphNode node,
    const CUDA_KERNEL_NODE_PARAMS* launch) {
  get<Executable>(handle)->step_of(node).work = kernel_node(out(launch))->work;
}

API(cuGraphExecDestroy, CUgraphExec handle) {
  get<Executable>(handle);
  remove_object(handle);
}

API_PTSZ(cuGraphUpload, CUgraphExec handle, CUstream stream) {
  get<Executable>(handle);
  check_not_captured(*stream_of(stream));
}

API_PTSZ(cuGraphLaunch, CUgraphExec handle, CUstream stream_handle) {
  const StreamPtr stream = stream_of(stream_handle);
  require(handle != nullptr);
  const auto executable = get<Executable>(handle);
  check_not_captured(*stream);
  for (const Executable::Step& step : executable->steps) {
    if (step.is_enabled) submit(stream, step.work);
  }
}

}  // namespace test_cuda
