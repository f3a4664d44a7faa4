#include "report/program_name.hpp"

#include <algorithm>

#include "base/file_name.hpp"
#include "model/imported.hpp"

namespace backstall::report {
namespace {

using namespace model;
using Words = std::span<const std::string>;

bool is_interpreter(const std::string& word) {
  constexpr std::array<std::string_view, 13> kInterpreters{"python", "pythonw", "py",    "pypy", "node",
                                                           "ruby",   "perl",    "julia", "lua",  "luajit",
                                                           "java",   "mono",    "dotnet"};
  // The version may follow the name, as in python3.13t.
  const std::string program = program_name_of(word);
  const std::string name = program != file_name_of(word) ? to_lower(program) : program;
  return std::ranges::count(kInterpreters, name.substr(0, name.find_first_of("0123456789"))) > 0;
}

// The script or module that an interpreter is given; empty if the code comes from the command line or from
// standard input.
std::string script_in(Words arguments) {
  constexpr std::array<std::string_view, 6> kTakeAValue{"-W", "-X", "-cp", "-classpath", "-t", "--require"};
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (*word == "-" || *word == "-c" || *word == "-e") break;
    if (!word->starts_with('-')) return file_name_of(*word);
    if (word->starts_with("-m") && word->size() > 2) return word->substr(2);
    if (std::ranges::count(kTakeAValue, *word) > 0 && word + 1 != arguments.end()) ++word;
  }
  return {};
}

std::string name_in(const Run& run, Words command) {
  if (command.empty()) return "the program";
  if (!is_interpreter(command.front())) return file_name_of(command.front());
  if (std::string script = script_in(command.subspan(1)); !script.empty()) return script;
  // A worker process gets its code on the command line, and belongs to the script that the user started.
  const Words started = run.manifest.command;
  const auto interpreter = std::ranges::find_if(started, is_interpreter);
  if (interpreter != started.end()) {
    if (std::string script = script_in({interpreter + 1, started.end()}); !script.empty()) return script;
  } else if (!started.empty() && started.front().ends_with(".py")) {
    return file_name_of(started.front());
  }
  return file_name_of(command.front());
}

}  // namespace

std::string program_name(const Run& run) {
  if (const Imported* imported = imported_of(run)) return imported->title;
  // A command counts for more than a call, as a launcher may ask about the devices and then leave them alone.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> work(run.processes.size());
  for (const Command& command : run.commands) ++work[run.process_of(run.calls[command.call])].first;
  for (const Call& call : run.calls) ++work[run.process_of(call)].second;
  return process_name(run, static_cast<Index>(std::ranges::max_element(work) - work.begin()));
}

std::string process_name(const Run& run, Index process) {
  if (const Imported* imported = imported_of(run); imported != nullptr && process >= run.processes.size())
    return imported->title;
  const bool is_known = process < run.processes.size() && !run.processes[process].arguments.empty();
  return name_in(run, is_known ? run.processes[process].arguments : run.manifest.command);
}

}  // namespace backstall::report
