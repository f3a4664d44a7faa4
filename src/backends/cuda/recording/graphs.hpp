// Records the launches of graphs: a part for each node that does work, and then a command for the whole.

#pragma once

#include "backends/cuda/recording/commands.hpp"

namespace backstall::cuda::recording {

// These follow calls that succeeded. They read the nodes at once, as the program may then destroy `graph`.
void note_instantiation(const Recorder& recorder, CUgraphExec executable, CUgraph graph);
void note_graph_update(const Recorder& recorder, CUgraphExec executable, CUgraph graph);
void note_child_graph_update(const Recorder& recorder, CUgraphExec executable, CUgraphNode node,
                             CUgraph graph);
// The first version of the parameters ends before `kern`, which is read only if there is no `func`.
void note_kernel_node_update(CUgraphExec executable, CUgraphNode node,
                             const CUDA_KERNEL_NODE_PARAMS& parameters);
void note_copy_node_update(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D& copy);
void note_node_enabled(CUgraphExec executable, CUgraphNode node, bool is_enabled);
void forget_graph(CUgraphExec executable);

CUresult recorded_graph_launch(Recorder& recorder, runtime::ThreadLog& log,
                               const api::Entry<CUresult(CUgraphExec, CUstream)>& real,
                               CUgraphExec executable, CUstream stream);

}  // namespace backstall::cuda::recording
