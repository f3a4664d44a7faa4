#include "library/programs/common/command_line.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <optional>

#include "library/programs/common/progress.hpp"
#include "text/terminal.hpp"

namespace backstall::programs {
namespace {

// Beyond any letter.
constexpr int kFirstCode = 256;

void print_help(const CommandLine& command_line, const std::vector<Option>& options) {
  fmt::print("Usage: {} {}\n\n{}\n\n", command_line.program, command_line.usage, command_line.summary);
  for (const Option& option : options) {
    const std::string letter = option.letter != 0 ? fmt::format("-{},", option.letter) : "";
    fmt::print("  {:<4}{:<24}{}\n", letter, "--" + option.name + " " + option.value_name, option.help);
  }
}

void take_options(const std::vector<Option>& options, int count, char** words) {
  std::string letters = ":";
  std::vector<option> table;
  for (const Option& each : options) {
    const bool has_value = !each.value_name.empty();
    const int code = each.letter != 0 ? each.letter : kFirstCode + static_cast<int>(table.size());
    table.push_back({each.name.c_str(), has_value ? required_argument : no_argument, nullptr, code});
    if (each.letter != 0) letters += each.letter + std::string(has_value ? ":" : "");
  }
  table.push_back({});
  for (int code = 0; (code = getopt_long(count, words, letters.c_str(), table.data(), nullptr)) != -1;) {
    if (code == ':') throw UsageError(fmt::format("{} needs a value", words[optind - 1]));
    const auto found = std::ranges::find(table, code, &option::val);
    if (found == table.end())
      throw UsageError(fmt::format("cannot understand the option {}", words[optind - 1]));
    const Option& given = options[static_cast<std::size_t>(found - table.begin())];
    try {
      given.take(optarg != nullptr ? optarg : "");
    } catch (const std::runtime_error& error) {
      throw UsageError(fmt::format("--{}: {}", given.name, error.what()));
    }
  }
}

// Nothing if only help or the version was asked for.
std::optional<std::string> parse(const CommandLine& command_line, int count, char** words) {
  bool help = false;
  bool version = false;
  std::vector<Option> options = command_line.options;
  options.push_back({"help", "", "Print this", [&](const std::string&) { help = true; }, 'h'});
  options.push_back({"version", "", "Print the version", [&](const std::string&) { version = true; }});
  take_options(options, count, words);
  if (help) print_help(command_line, options);
  if (version) fmt::print("{} {}\n", command_line.program, BACKSTALL_VERSION);
  if (help || version) return std::nullopt;
  if (count - optind != 1) throw UsageError("give one input file");
  return words[optind];
}

}  // namespace

int run_program(const CommandLine& command_line, int count, char** words,
                const std::function<void(const std::string&)>& body) {
  const auto fail = [&](int status, const std::string& message) {
    fmt::print(stderr, "{}: {}\n", command_line.program, printable(message));
    return status;
  };
  try {
    catch_interruptions();
    if (const std::optional<std::string> input = parse(command_line, count, words)) body(*input);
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
