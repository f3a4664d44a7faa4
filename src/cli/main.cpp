// Parses the command line, runs the command, and turns its exceptions into a message and an exit status.

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>

#include "cli/build_options.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"
#include "platform/host_memory.hpp"
#include "platform/launch.hpp"
#include "text/byte_size.hpp"
#include "trace/format/container.hpp"

namespace backstall::cli {
namespace {

struct Arguments {
  RunOptions run;
  std::string run_fixes;
  std::string max_size;
  FixChoice fix{.defaults = true};
  ReportOptions report;
  DiffOptions diff;
  CompareOptions compare{.fixes = {.defaults = true}};
  std::string format = "text";
  std::string experiment;
};

CLI::App* add_command_with_program(CLI::App& app, const std::string& name, const std::string& description) {
  return app.add_subcommand(name, description)
      ->prefix_command()
      ->footer("Usage in full: backstall " + name + " [OPTIONS] -- PROGRAM [ARGUMENTS...]");
}

void add_with(CLI::App& command, FixChoice& fixes) {
  command.add_option("--with", fixes.with, "Fixes to add to the usual ones: pool, sharing")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("LIST");
}

void add_fix_choice(CLI::App& command, FixChoice& fixes) {
  command.add_option("--only", fixes.only, "Only these fixes, even where they may not help: " + fix_names())
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("LIST");
  add_with(command, fixes);
}

void add_format(CLI::App& command, std::string& format,
                const std::vector<std::string>& formats = {"text", "json"}) {
  command.add_option("--format", format, "One of " + CLI::detail::join(formats, ", "))
      ->check(CLI::IsMember(formats))
      ->option_text("FORMAT");
}

Format format_named(const std::string& name) {
  if (name == "html") return Format::kHtml;
  if (name == "perfetto") return Format::kPerfetto;
  return name == "json" ? Format::kJson : Format::kText;
}

void describe_commands(CLI::App& app, Arguments& arguments) {
  CLI::App* run =
      add_command_with_program(app, "run", "Record a program and its children, then print the findings");
  run->add_option("-o,--output", arguments.run.output, "The recording; by default a new file in this folder")
      ->option_text("FILE.bst");
  run->add_flag("--fix", arguments.run_fixes, "Apply the usual fixes too; with --fix=LIST, only those named");
  add_with(*run, arguments.run.fixes);
  run->add_option("--duration", arguments.run.duration_s,
                  "Stop recording after this long; the program runs on")
      ->check(CLI::Range(0.001, 1e7))
      ->option_text("SECONDS");
  run->add_option("--max-size", arguments.max_size,
                  "Stop recording at this size before packing (4G); the program runs on")
      ->option_text("SIZE");
  run->add_flag("--channels", arguments.run.channels,
                "Count the items and blocked time of every channel, on Intel's FPGA emulator");

  add_fix_choice(
      *add_command_with_program(app, "fix", "Run a program with the fixes; record and print nothing"),
      arguments.fix);

  CLI::App* report = app.add_subcommand("report", "Report on one or several recordings, profiles or logs");
  report->add_option("FILE", arguments.report.files, "Several are merged, such as the ranks of an MPI job")
      ->required()
      ->option_text("...");
  report->add_option("-o,--output", arguments.report.output, "Write to this file")->option_text("OUT");
  add_format(*report, arguments.format, {"text", "json", "html", "perfetto"});
  report
      ->add_option("--fail-on", arguments.report.fail_on, "Exit with status 3 on these findings, or on 'any'")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("ID,...");

  CLI::App* diff = app.add_subcommand("diff", "Show what got better or worse from one recording to another");
  diff->add_option("OLD", arguments.diff.old_file, "The earlier recording")->required()->option_text(" ");
  diff->add_option("NEW", arguments.diff.new_file, "The later one")->required()->option_text(" ");
  diff->add_option("-o,--output", arguments.diff.output, "Write to this file")->option_text("OUT");
  add_format(*diff, arguments.format);

  CLI::App* compare =
      add_command_with_program(app, "compare", "Run a program plain and fixed in turn, and compare");
  compare->add_option("-n,--runs", arguments.compare.runs, "Runs of each kind (5)")
      ->check(CLI::Range(1, 10000))
      ->option_text("RUNS");
  compare
      ->add_option("--same", arguments.compare.same_files, "A file that the program writes, to compare too")
      ->allow_extra_args(false)
      ->option_text("FILE");
  add_fix_choice(*compare, arguments.compare.fixes);
  add_format(*compare, arguments.format);

  add_format(*app.add_subcommand("doctor", "Measure this machine's OpenCL and OpenGL drivers"),
             arguments.format);
  app.add_subcommand("measure")->group("")->add_option("KEY", arguments.experiment)->required();
}

// What follows "--" is the program's, whatever it looks like.
std::vector<std::string> program_of(const CLI::App& command, const std::vector<std::string>& after_dashes) {
  std::vector<std::string> program = command.remaining();
  if (!program.empty() && program.front().starts_with('-'))
    throw UsageError("unknown option " + program.front());
  program.insert(program.end(), after_dashes.begin() + (program.empty() && !after_dashes.empty() ? 1 : 0),
                 after_dashes.end());
  if (program.empty()) throw UsageError("name the program: backstall " + command.get_name() + " -- PROGRAM");
  return program;
}

std::uint64_t max_size_from(const std::string& text) {
  const std::uint64_t size = parse_byte_size(text).value_or(0);
  if (size == 0) throw UsageError("--max-size: '" + text + "' is not a size such as 500M or 2G");
  // A file has a largest size, and its manifest needs room too.
  return std::min(size, trace::kMaxUnpackedBytes - trace::ChunkHeader::kMaxBytes);
}

int dispatch(const CLI::App& command, Arguments& arguments, const std::vector<std::string>& after_dashes) {
  const std::string& name = command.get_name();
  const Format format = format_named(arguments.format);
  arguments.report.format = arguments.diff.format = arguments.compare.format = format;
  if (name == "report") return report(arguments.report);
  if (name == "diff") return diff(arguments.diff);
  if (name == "doctor") return doctor(format);
  if (name == "measure") return measure(arguments.experiment);
  arguments.run.program = arguments.compare.program = program_of(command, after_dashes);
  if (name == "fix") return fix(arguments.run.program, arguments.fix);
  if (name == "compare") return compare(arguments.compare);
  if (arguments.run.channels && !kFpgaOption.is_on)
    throw UsageError("--channels: " + kFpgaOption.why_missing());
  if (command.count("--max-size") > 0) arguments.run.max_size = max_size_from(arguments.max_size);
  FixChoice& fixes = arguments.run.fixes;
  fixes.defaults = !arguments.run_fixes.empty() || !fixes.with.empty();
  // CLI11 gives a flag that has no value the text "true".
  if (!arguments.run_fixes.empty() && arguments.run_fixes != "true")
    fixes.only = CLI::detail::split(arguments.run_fixes, ',');
  return run(arguments.run);
}

// The JSON library allocates in its destructors, where std::bad_alloc cannot be caught and ends the program.
void report_uncaught_out_of_memory(int status) {
  static const int kStatus = status;
  static const std::terminate_handler kUsualHandler = std::get_terminate();
  std::set_terminate([] {
    try {
      if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
    } catch (const std::bad_alloc&) {
      std::fputs("backstall: out of memory; make more memory available\n", stderr);
      std::_Exit(kStatus);
    } catch (...) {
      kUsualHandler();
    }
    kUsualHandler();
  });
}

int start(std::vector<std::string> words) {
  CLI::App app(
      "Backstall tells why an OpenCL or OpenGL program is slow, burns a core or holds too much memory, and "
      "takes that back.",
      "backstall");
  app.set_version_flag("--version", "backstall " BACKSTALL_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  describe_commands(app, arguments);

  const bool passes_status_on = !words.empty() && (words.front() == "run" || words.front() == "fix");
  const bool launches = passes_status_on || (!words.empty() && words.front() == "compare");
  const auto dashes = launches ? std::ranges::find(words, "--") : words.end();
  const std::vector<std::string> after_dashes(dashes, words.end());
  const int failure = passes_status_on ? kOwnFailure : kFailure;
  report_uncaught_out_of_memory(failure);
  try {
    app.parse(std::vector<std::string>(std::make_reverse_iterator(dashes), words.rend()));
    if (!app.get_subcommands().empty())
      return dispatch(*app.get_subcommands().front(), arguments, after_dashes);
    std::cerr << app.help();
    return kBadUsage;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    print_error(std::string(error.what()) + "; see backstall --help");
    return kBadUsage;
  } catch (const UsageError& error) {
    print_error(error.what());
    return kBadUsage;
  } catch (const platform::LaunchError& error) {
    print_error(error.what());
    return error.status();
  } catch (const std::bad_alloc&) {
    print_error("out of memory; make more memory available");
    return failure;
  } catch (const std::exception& error) {
    print_error(error.what());
    return failure;
  }
}

}  // namespace
}  // namespace backstall::cli

int main(int count, char** words) {
  backstall::platform::map_large_blocks_separately();
  return backstall::cli::start({words + std::min(count, 1), words + count});
}
