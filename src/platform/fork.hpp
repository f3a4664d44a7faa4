// Coping with a program that forks. On a system that cannot fork, no fork is ever under way.

#pragma once

#include <functional>

namespace backstall::platform {

// Has `handler` run in every forked child, in which only the forking thread exists.
void on_fork_in_child(void (*handler)());

// Runs `work`, which may take locks that a forked child would never see released, and delays other threads'
// forks meanwhile. Returns false, without running it, if a fork is under way and takes long.
bool run_without_forks(const std::function<void()>& work);

}  // namespace backstall::platform
