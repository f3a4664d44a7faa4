// Parses the command line, runs the command, and turns its exceptions into a message and an exit status.

#include "cli/main.hpp"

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
#include "text/duration.hpp"
#include "trace/format/container.hpp"

namespace backstall::cli {
namespace {

struct Arguments {
  RunOptions run;
  std::string run_fixes;
  FixChoice fix{.defaults = true};
  ReportOptions report;
  DiffOptions diff;
  WatchOptions watch;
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

// `Target` is a time, or an optional one.
template <class Target>
CLI::Option* add_time(CLI::App& command, const std::string& name, Target& target, Nanos least,
                      const std::string& description) {
  const auto set = [name, &target, least](const std::string& text) {
    const Nanos time = parse_duration(text).value_or(-1);
    if (time < least || time > 10'000'000 * kSecond)
      throw UsageError(name + ": '" + text + "' is not a time" + (least > 0 ? " above 0" : "") +
                       " in seconds, such as 2.5");
    target = time;
  };
  return command.add_option_function<std::string>(name, set, description)->option_text("SECONDS");
}

CLI::Option* add_size(CLI::App& command, const std::string& name, std::uint64_t& target, std::uint64_t least,
                      const std::string& description) {
  const auto set = [name, &target, least](const std::string& text) {
    const std::uint64_t size = parse_byte_size(text).value_or(0);
    if (size == 0) throw UsageError(name + ": '" + text + "' is not a size such as 500M or 2G");
    if (size < least) throw UsageError(name + ": it takes at least " + bytes_text(least));
    // A file has a largest size, and its manifest needs room too.
    target = std::min(size, trace::kMaxUnpackedBytes - trace::ChunkHeader::kMaxBytes);
  };
  return command.add_option_function<std::string>(name, set, description)->option_text("SIZE");
}

template <class Count>
void add_top(CLI::App& command, Count& top) {
  const std::size_t usual = std::optional(top).value_or(report::kUsualTop);
  command.add_option("--top", top, "Rows in each table of the text (" + std::to_string(usual) + ")")
      ->check(CLI::Range(1, 1'000'000'000))
      ->option_text("N");
}

void add_part(CLI::App& command, model::Part& part) {
  CLI::Option* from =
      add_time(command, "--from", part.from, 0, "Only from this long after the program's start");
  add_time(command, "--to", part.to, 1, "Only up to this long after the program's start");
  add_time(command, "--last", part.last, 1, "Only this much of the end")->excludes(from);
  command
      .add_option_function<std::string>(
          "--range", [&part](const std::string& name) { part.range = name; },
          "Only the NVTX ranges or debug groups of this name")
      ->option_text("NAME");
  command.parse_complete_callback([&part] {
    if (part.from && part.to && *part.from >= *part.to) throw UsageError("--from must be before --to");
  });
}

void describe_run(CLI::App& app, Arguments& arguments) {
  CLI::App* run =
      add_command_with_program(app, "run", "Record a program and its children, then print the findings");
  run->add_option("-o,--output", arguments.run.output, "The recording; by default a new file in this folder")
      ->option_text("FILE.bst");
  run->add_flag("--fix", arguments.run_fixes, "Apply the usual fixes too; with --fix=LIST, only those named");
  add_with(*run, arguments.run.fixes);
  add_time(*run, "--delay", arguments.run.retention.from, 0,
           "Keep no calls from the program's first seconds");
  add_time(*run, "--duration", arguments.run.duration, kMillisecond,
           "Stop recording after this long; the program runs on");
  CLI::Option* max_size = add_size(*run, "--max-size", arguments.run.max_size, 1,
                                   "Stop recording at this size before packing (4G); the program runs on");
  add_size(*run, "--keep-last", arguments.run.retention.bytes, 1 << 20,
           "Keep only the newest calls, in this much space, for as long as the program lives")
      ->excludes(max_size);
  run->add_flag("--channels", arguments.run.channels,
                "Count the items and blocked time of every channel, on Intel's FPGA emulator");

  add_top(*run, arguments.run.top);
}

void describe_commands(CLI::App& app, Arguments& arguments) {
  describe_run(app, arguments);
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
  report
      ->add_option("--budget", arguments.report.budgets,
                   "Exit with status 3 unless a total keeps to this, as in 'peak_device_bytes<=1GiB'")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("LIMIT");
  add_part(*report, arguments.report.part);
  add_top(*report, arguments.report.top);

  CLI::App* watch =
      app.add_subcommand("watch", "Show the last seconds of a program that is being recorded, live");
  watch->add_option("FILE", arguments.watch.file, "The file that `run -o` names")
      ->required()
      ->option_text(" ");
  add_time(*watch, "--last", arguments.watch.last, kMillisecond, "How far to look back (5)");
  watch->add_flag("--once", arguments.watch.once, "Show one screen, and end");
  add_top(*watch, arguments.watch.top);

  CLI::App* diff = app.add_subcommand("diff", "Show what got better or worse from one recording to another");
  diff->add_option("OLD", arguments.diff.old_file, "The earlier recording")->required()->option_text(" ");
  diff->add_option("NEW", arguments.diff.new_file, "The later one")->required()->option_text(" ");
  diff->add_option("-o,--output", arguments.diff.output, "Write to this file")->option_text("OUT");
  add_format(*diff, arguments.format);
  diff->add_flag("--fail-on-worse", arguments.diff.fail_on_worse,
                 "Exit with status 3 if NEW is worse by more than chance");
  add_part(*diff, arguments.diff.part);
  add_top(*diff, arguments.diff.top);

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

  add_format(*app.add_subcommand("doctor", "Measure this machine's GPU drivers"), arguments.format);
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

int dispatch(const CLI::App& command, Arguments& arguments, const std::vector<std::string>& after_dashes) {
  const std::string& name = command.get_name();
  const Format format = format_named(arguments.format);
  arguments.report.format = arguments.diff.format = arguments.compare.format = format;
  if (name == "report") return report(arguments.report);
  if (name == "diff") return diff(arguments.diff);
  if (name == "watch") return watch(arguments.watch);
  if (name == "doctor") return doctor(format);
  if (name == "measure") return measure(arguments.experiment);
  arguments.run.program = arguments.compare.program = program_of(command, after_dashes);
  if (name == "fix") return fix(arguments.run.program, arguments.fix);
  if (name == "compare") return compare(arguments.compare);
  if (arguments.run.channels && !kFpgaOption.is_on)
    throw UsageError("--channels: " + kFpgaOption.why_missing());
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

}  // namespace

int run_command_line(std::vector<std::string> words) {
  platform::map_large_blocks_separately();
  CLI::App app(
      "Backstall tells why a CUDA, OpenCL or OpenGL program is slow, burns a core or holds too much memory, "
      "and takes that back.",
      "backstall");
  app.set_version_flag("--version", "backstall " BACKSTALL_VERSION);
  app.allow_windows_style_options(false);  // The /c of `cmd /c` is no option of ours.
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

}  // namespace backstall::cli
