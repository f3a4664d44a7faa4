#include "library/programs/common/command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <new>
#include <optional>

#include "library/programs/common/progress.hpp"
#include "text/printable.hpp"

namespace backstall::programs {
namespace {

void print_help(const CommandLine& command_line, const std::vector<Option>& options) {
  fmt::print("Usage: {} {}\n\n{}\n\n", command_line.program, command_line.usage, command_line.summary);
  for (const Option& option : options) {
    const std::string letter = option.letter != 0 ? fmt::format("-{},", option.letter) : "";
    fmt::print("  {:<4}{:<24}{}\n", letter, "--" + option.name + " " + option.value_name, option.help);
  }
}

// The option's names as CLI11 takes them. CLI11 does not match prefixes, so each abbreviation that fits only
// this option is one more name: "-o,--output,--outpu,--outp,--out,--ou,--o".
std::string names_of(const Option& option, const std::vector<Option>& options) {
  std::string names =
      option.letter != 0 ? fmt::format("-{},--{}", option.letter, option.name) : "--" + option.name;
  for (std::size_t length = option.name.size() - 1; length > 0; --length) {
    const std::string prefix = option.name.substr(0, length);
    if (std::ranges::count_if(options, [&](const Option& each) { return each.name.starts_with(prefix); }) ==
        1)
      names.append(",--").append(prefix);
  }
  return names;
}

// CLI11 would take the next argument as the value of "--device=", and would accept "--naive=true" for a flag.
// To prevent both, each argument with a "=" is given a final NUL, which no real argument can contain.
std::string with_end_mark(std::string argument) {
  if (argument.find('=') != std::string::npos) argument += '\0';
  return argument;
}

std::string without_end_mark(const std::string& argument) { return argument.substr(0, argument.find('\0')); }

void add_option(CLI::App& app, const Option& option, const std::string& names) {
  const auto take = [&option](const std::string& marked) {
    const std::string value = without_end_mark(marked);
    // For a flag, CLI11 passes "true", or whatever follows its "=".
    if (option.value_name.empty() && marked != "true")
      throw UsageError(fmt::format("cannot understand the option --{}={}", option.name, value));
    try {
      option.take(value);
    } catch (const std::runtime_error& error) {
      throw UsageError(fmt::format("--{}: {}", option.name, error.what()));
    }
  };
  CLI::Option* added = option.value_name.empty() ? app.add_flag(names) : app.add_option(names);
  added->each(take)->trigger_on_parse();
}

// Passes each option to its `take`, and returns the arguments that are not options.
std::vector<std::string> take_options(const std::vector<Option>& options, int argc, char** argv) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras()->allow_windows_style_options(false);
  for (const Option& option : options) add_option(app, option, names_of(option, options));
  // CLI11 wants the last argument first.
  std::vector<std::string> arguments;
  for (int i = argc - 1; i > 0; --i) arguments.push_back(with_end_mark(argv[i]));
  try {
    app.parse(arguments);
  } catch (const CLI::ArgumentMismatch&) {
    // An option takes whatever follows it as its value, so only the last argument can lack one.
    throw UsageError(fmt::format("{} needs a value", argv[argc - 1]));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  std::vector<std::string> rest = app.remaining();
  std::ranges::transform(rest, rest.begin(), without_end_mark);
  const auto end_of_options = std::ranges::find(rest, "--");
  const auto unknown = std::find_if(rest.begin(), end_of_options, [](const std::string& argument) {
    return argument.size() > 1 && argument.starts_with('-');
  });
  if (unknown != end_of_options) throw UsageError("cannot understand the option " + *unknown);
  if (end_of_options != rest.end()) rest.erase(end_of_options);
  return rest;
}

// Returns the input file, or nothing if only help or the version was asked for.
std::optional<std::string> parse(const CommandLine& command_line, int argc, char** argv) {
  bool help = false;
  bool version = false;
  std::vector<Option> options = command_line.options;
  options.push_back({"help", "", "Print this", [&](const std::string&) { help = true; }, 'h'});
  options.push_back({"version", "", "Print the version", [&](const std::string&) { version = true; }});
  const std::vector<std::string> inputs = take_options(options, argc, argv);
  if (help) print_help(command_line, options);
  if (version) fmt::print("{} {}\n", command_line.program, BACKSTALL_VERSION);
  if (help || version) return std::nullopt;
  if (inputs.size() != 1) throw UsageError("give one input file");
  return inputs.front();
}

}  // namespace

int run_program(const CommandLine& command_line, int argc, char** argv,
                const std::function<void(const std::string&)>& body) {
  const auto fail = [&](int status, const std::string& message) {
    fmt::print(stderr, "{}: {}\n", command_line.program, printable(message));
    return status;
  };
  try {
    catch_interruptions();
    if (const std::optional<std::string> input = parse(command_line, argc, argv)) body(*input);
    return 0;
  } catch (const UsageError& error) {
    return fail(2, fmt::format("{}; see --help", error.what()));
  } catch (const Interrupted& interrupted) {
    return fail(128 + interrupted.signal, "interrupted; nothing was written");
  } catch (const std::bad_alloc&) {
    return fail(1, "the host is out of memory");
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}

}  // namespace backstall::programs
