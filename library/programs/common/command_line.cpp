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

void add_option(CLI::App& app, const Option& option, const std::string& names) {
  const auto take = [&option](const std::string& value) {
    // CLI11 gives "true" for a flag, or whatever follows its "=".
    if (option.value_name.empty() && value != "true")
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

// The arguments in the order that CLI11 wants, last first. CLI11 would take the next argument as the value of
// "--device=", so an empty value is made an argument of its own.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments;
  bool options_ended = false;
  for (int i = 1; i < argc; ++i) {
    std::string& argument = arguments.emplace_back(argv[i]);
    options_ended = options_ended || argument == "--";
    const bool is_long_option = !options_ended && argument.size() > 3 && argument.starts_with("--");
    if (!is_long_option || argument.find('=') != argument.size() - 1) continue;
    argument.pop_back();
    arguments.emplace_back();
  }
  std::ranges::reverse(arguments);
  return arguments;
}

// Passes each option to its `take`, and gives the arguments that are not options.
std::vector<std::string> take_options(const std::vector<Option>& options, int argc, char** argv) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras()->allow_windows_style_options(false);
  for (const Option& option : options) add_option(app, option, names_of(option, options));
  try {
    app.parse(arguments_of(argc, argv));
  } catch (const CLI::ArgumentMismatch&) {
    // An option takes whatever follows it as its value, so only the last argument can lack one.
    throw UsageError(fmt::format("{} needs a value", argv[argc - 1]));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  std::vector<std::string> rest = app.remaining();
  const auto end_of_options = std::ranges::find(rest, "--");
  const auto unknown = std::find_if(rest.begin(), end_of_options, [](const std::string& argument) {
    return argument.size() > 1 && argument.starts_with('-');
  });
  if (unknown != end_of_options) throw UsageError("cannot understand the option " + *unknown);
  if (end_of_options != rest.end()) rest.erase(end_of_options);
  return rest;
}

// Gives the input file, or nothing if only help or the version was asked for.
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
