// The `ration` command; docs/cli.md is its manual.

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstddef>
#include <iostream>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "cli/check.h"
#include "cli/log/log_file.h"
#include "cli/log/log_reader.h"
#include "cli/replay.h"
#include "cli/report.h"
#include "cli/suggest.h"
#include "config/load.h"
#include "ration/config_file.h"

namespace ration::cli {
namespace {

constexpr int kExitFault = 1;
constexpr int kExitUsage = 2;

struct Arguments {
  std::string config;
  std::string log;
  bool own_redis_client = false;
  bool json = false;
  bool decisions = false;
  std::size_t top = 10;
  int headroom = 50;
};

// Runs `read` on the log, and names the log in its error. With `notes`, what
// was odd about the log goes to standard error.
absl::Status WithLog(const Arguments& arguments, bool notes, auto read) {
  // Decisions on the same terminal would run through the bar.
  const bool progress = isatty(STDERR_FILENO) != 0 &&
                        !(arguments.decisions && isatty(STDOUT_FILENO) != 0);
  absl::Status status;
  LogSummary summary;
  {
    LogFile file(arguments.log, progress);
    LogReader log([&](std::span<char> buffer) { return file.Read(buffer); },
                  [&] { return file.IsReady(); });
    status = read(log);
    summary = log.summary();
  }
  if (notes) PrintLogNotes(summary, std::cerr);
  if (status.ok()) return status;
  const std::string name = arguments.log == "-"
                               ? "standard input"
                               : absl::Utf8SafeCHexEscape(arguments.log);
  return {status.code(), absl::StrCat(name, ": ", status.message())};
}

absl::Status RunCheck(const Arguments& arguments) {
  const absl::StatusOr<Config> config = internal::LoadConfigWith(
      arguments.own_redis_client ? FindFaults : FindStartUpFaults,
      arguments.config);
  if (config.ok()) DescribeConfig(*config, std::cout);
  return config.status();
}

absl::Status RunReplay(const Arguments& arguments) {
  const absl::StatusOr<Config> config = LoadConfig(arguments.config);
  if (!config.ok()) return config.status();
  if (arguments.decisions) {
    return WithLog(arguments, /*notes=*/true, [&](LogReader& log) {
      return ReplayDecisions(*config, log, std::cout);
    });
  }
  absl::StatusOr<Report> report;
  absl::Status status = WithLog(arguments, arguments.json, [&](LogReader& log) {
    report = Replay(*config, log, arguments.top);
    return report.status();
  });
  if (status.ok()) {
    (arguments.json ? PrintJsonReport : PrintReport)(*report, std::cout);
  }
  return status;
}

absl::Status RunSuggest(const Arguments& arguments) {
  absl::StatusOr<std::string> text;
  absl::Status status = WithLog(arguments, /*notes=*/true, [&](LogReader& log) {
    text = Suggest(log, arguments.headroom);
    return text.status();
  });
  if (status.ok()) std::cout << *text;
  return status;
}

int Main(int argc, char** argv) {
  constexpr char kConfigHelp[] = "A TOML configuration";
  constexpr char kLogHelp[] = "A JSON Lines log, or - for standard input";
  Arguments arguments;
  CLI::App app("Try rate limits before they go live.", "ration");
  app.set_version_flag("--version", "ration " RATION_VERSION);
  app.require_subcommand(0, 1);

  CLI::App* check = app.add_subcommand(
      "check", "Validate a configuration and print its limits in plain words");
  check->add_option("FILE", arguments.config, kConfigHelp)->required();
  check->add_flag("--own-redis-client", arguments.own_redis_client,
                  "The server brings its own: accept any [redis] URL, or none");

  CLI::App* replay = app.add_subcommand(
      "replay", "Report what a configuration would have done to a log");
  replay->add_option("LOG", arguments.log, kLogHelp)->required();
  replay->add_option("-c,--config", arguments.config, kConfigHelp)->required();
  CLI::Option* json =
      replay->add_flag("--json", arguments.json, "Print the report as JSON");
  CLI::Option* top =
      replay->add_option("--top", arguments.top, "How many callers to list")
          ->capture_default_str()
          ->check(CLI::Range(1, 1'000'000'000));
  replay
      ->add_flag("--decisions", arguments.decisions,
                 "Print one JSON object for each request instead")
      ->excludes(json, top);

  CLI::App* suggest = app.add_subcommand(
      "suggest", "Print a configuration that would have admitted a whole log");
  suggest->add_option("LOG", arguments.log, kLogHelp)->required();
  suggest
      ->add_option("--headroom", arguments.headroom,
                   "Percent to add to what the log needed")
      ->capture_default_str()
      ->check(CLI::Range(0, kMaxHeadroomPercent));

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kExitUsage;
  }

  std::ios::sync_with_stdio(false);
  absl::Status status = *check    ? RunCheck(arguments)
                        : *replay ? RunReplay(arguments)
                                  : RunSuggest(arguments);
  if (!std::cout.flush()) {
    status.Update(absl::DataLossError("cannot write to standard output"));
  }
  if (status.ok()) return 0;
  std::cerr << status.message() << '\n';
  return kExitFault;
}

}  // namespace
}  // namespace ration::cli

int main(int argc, char** argv) { return ration::cli::Main(argc, argv); }
