#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/fabric/commands.hpp"
#include "cli/simulation.hpp"
#include "cli/views/output.hpp"
#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "rackform " RACKFORM_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Start with:\n  rackform init my-site && rackform apply my-site --sim\n\n"
        "Exit codes: 0 success; 1 any error; 2 ran well, and found something.");
    addWritingCommands();
    addChangingCommands();
    addPowerCommands();
    addFloorCommands();
    addCablingCommands();
    addFabricCommands();
    addProvingCommands();
    addWatchingCommands();
  }

  int run(int argc, char** argv) {
    try {
      rejectUnknownCommand(argc > 1 ? argv[1] : "");
      if (argc > 1) rejectUnknownVerb(argv[1], argc > 2 ? argv[2] : "");
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kExitSuccess : kExitError;
    }
    if (chosen_ == nullptr) {
      std::cerr << app_.help();
      return kExitError;
    }
    return chosen_(options_);
  }

 private:
  using Run = int (*)(const Options&);

  void rejectUnknownCommand(const std::string& word) {
    std::vector<std::string> names;
    for (const auto* known : app_.get_subcommands({})) names.push_back(known->get_name());
    if (word.empty() || word.starts_with('-') || std::ranges::count(names, word) > 0) return;
    const auto guess = nearest(word, names);
    throw Error("there is no command '" + word + "'; " +
                (guess ? "did you mean '" + *guess + "'?" : "see rackform --help"));
  }

  void rejectUnknownVerb(const std::string& name, const std::string& word) {
    if (name.starts_with('-') || name.empty() || word == "-h" || word == "--help") return;
    std::vector<std::string> verbs;
    for (const auto* verb : app_.get_subcommand(name)->get_subcommands({}))
      verbs.push_back(verb->get_name());
    if (verbs.empty() || std::ranges::count(verbs, word) > 0) return;
    const std::string example = "rackform " + name + " " + verbs.front() + " SITE";
    std::string choice = verbs.back();
    verbs.pop_back();
    if (!verbs.empty()) choice = joined(verbs, ", ") + " or " + choice;
    throw Error(name + " takes " + choice + ", as in: " + example);
  }

  CLI::App& command(const char* name, const char* group, const char* purpose, const char* example,
                    Run body, const char* operand = "SITE",
                    const char* operandHelp = "A folder of YAML files, or one file") {
    const auto words = split(name, ' ');  // "power off" is a verb of the command "power".
    CLI::App* added = words.size() == 1
                          ? app_.add_subcommand(name, purpose)->group(group)
                          : app_.get_subcommand(words[0])->add_subcommand(words[1], purpose);
    added->footer(std::string("Example:\n  rackform ") + name + " " + example);
    added->callback([this, body] { chosen_ = body; });
    added->add_option(operand, options_.site, operandHelp)->required();
    added->add_flag("--json", options_.json, "Print JSON");
    return *added;
  }

  void withState(CLI::App& to) {
    to.add_option("--state", options_.state,
                  "The state's folder (default: .rackform beside the site)");
    to.add_flag("--sim", options_.sim, "Use the simulated site, which has a state of its own");
    withFaults(to);
  }

  void withFaults(CLI::App& to) {
    to.add_option("--sim-fault", options_.faults, "Inject a fault; rackform sim --help lists them")
        ->type_name("FAULT:DEVICE")
        ->allow_extra_args(false);
    to.add_option("--time-scale", options_.timeScale, "Divide every wait by N; loopback only")
        ->type_name("N");
  }

  void withSelection(CLI::App& to, const char* target = "--target") {
    to.add_option(target, options_.targets, "Only these: names, racks, ranges, label=value")
        ->allow_extra_args(false);
    to.add_option("--exclude", options_.excludes, "Not these")->allow_extra_args(false);
  }

  void withErase(CLI::App& to) {
    to.add_option("--allow-erase", options_.allowErase, "Let an image overwrite these nodes' disks")
        ->type_name("TARGET")
        ->allow_extra_args(false);
  }

  void addWritingCommands() {
    const char* group = "Write a site";
    command("init", group, "Write a commented site to start from", "my-site", runInit, "DIR",
            "The folder to write it in");
    withState(command("validate", group, "Check a site offline", "my-site", runValidate));

    auto& import = command("import", group, "Add a builder's spreadsheet to a site",
                           "my-site delivery-1.csv --model gb300-nvl72", runImport);
    import.add_option("CSV", options_.files, "Racks, slots, serials, MACs and factory passwords")
        ->required();
    import.add_option("--model", options_.model, "The model of the racks that are new to the site");
    import.add_flag("--dry-run", options_.dryRun, "Say what would change, and write nothing");

    auto& discover = command("discover", group, "Read what is really there",
                             "my-site --emit-site adopted.yaml", runDiscover);
    withState(discover);
    withSelection(discover);
    discover
        .add_option_function<std::string>(
            "--emit-site", [this](const std::string& file) { options_.emitSite = file; },
            "Write a site that declares what is running, to FILE or else to standard output")
        ->type_name("[FILE]")
        ->expected(0, 1);
    discover.add_flag("--allow-unreachable", options_.allowUnreachable,
                      "Exit 0 even if some devices cannot be read");

    auto& sim = command("sim", group, "Serve the simulated site to other clients",
                        "my-site --time-scale 60", runSim);
    sim.add_option("--state", options_.state,
                   "The state's folder (default: .rackform beside the site)");
    withFaults(sim);
    sim.footer(sim.get_footer() + "\n\n" + faultHelp());
  }

  void addChangingCommands() {
    const char* group = "Change it";
    auto& plan =
        command("plan", group, "Show the changes, whom they disturb and how long they take",
                "my-site --target r001 --out r001.plan", runPlan);
    withState(plan);
    withSelection(plan);
    withErase(plan);
    plan.add_option("--out", options_.out, "Save the plan, for apply")->type_name("FILE");
    plan.add_flag("--offline", options_.offline, "Read nothing: plan as if from factory state");
    plan.add_flag("--allow-unreachable", options_.allowUnreachable,
                  "Plan around devices that cannot be read, instead of exiting 1");
    plan.add_flag("--detailed-exitcode", options_.detailedExitCode,
                  "Exit 2 if anything differs, or is left alone");

    auto& apply = command("apply", group, "Carry out the changes", "my-site --sim --yes", runApply,
                          "SITE", "A site, or a plan saved by plan --out");
    withState(apply);
    withSelection(apply);
    withErase(apply);
    apply.add_flag("-y,--yes", options_.yes, "Do not ask");
    apply.add_flag("--allow-unreachable", options_.allowUnreachable,
                   "Exit 2, not 1, for devices that could not be reached");

    withState(command("serve", group, "Serve network boots until stopped", "my-site", runServe));

    auto& hold = namingCommand("hold", "End all automatic writes to devices, even during an apply",
                               "my-site r001-c07 --reason 'reseating a cable'", runHold);
    hold.add_option("--reason", options_.reason, "Why; status and plan show it");
    namingCommand("release", "Lift a hold", "my-site r001-c07", runRelease);
    namingCommand("accept", "Trust the unit that is in a device's place now, and start afresh",
                  "my-site r001-c07", runAccept);
  }

  CLI::App& namingCommand(const char* name, const char* purpose, const char* example, Run body,
                          bool needsTarget = true) {
    auto& added = command(name, "Change it", purpose, example, body);
    withState(added);
    added.add_option("TARGET", named_, "Names, racks, ranges, label=value");
    withSelection(added);
    added.callback([this, body, needsTarget] {
      options_.targets.insert(options_.targets.end(), named_.begin(), named_.end());
      if (options_.targets.empty() && needsTarget) throw CLI::RequiredError("TARGET");
      chosen_ = body;
    });
    return added;
  }

  static constexpr const char* kFloor = "On the floor";

  CLI::App& askingCommand(const char* name, const char* purpose, const char* example, Run body) {
    auto& added = namingCommand(name, purpose, example, body);
    added.add_flag("-y,--yes", options_.yes, "Do not ask");
    return added;
  }

  void addPowerCommands() {
    app_.add_subcommand("power", "Switch devices on or off, in order")
        ->group(kFloor)
        ->require_subcommand(1)
        ->footer("Example:\n  rackform power cycle my-site r001-c07 --aux");
    askingCommand("power on", "Cooling, shelves, switch trays, and then compute trays",
                  "my-site r001", runPowerOn)
        .add_flag("--force", options_.force, "Take shelves and cooling that cannot be read as on");

    auto& off = askingCommand("power off", "Shut down in the reverse order, and hold",
                              "my-site r001-c07 --reason 'ticket 4711'", runPowerOff);
    off.add_flag("--force", options_.force, "Do not ask hosts to shut down first");
    off.add_flag("--leak", options_.leak,
                 "At once, despite any apply or flash; only for devices that show a leak");
    off.add_option("--reason", options_.reason, "Why; status and plan show it");

    auto& cycle =
        askingCommand("power cycle", "Restart what is on", "my-site r001-c07 --aux", runPowerCycle);
    cycle.add_flag("--aux", options_.aux,
                   "Take the BMC's power too; for a whole rack, by its shelves");
    cycle.add_flag("--force", options_.force,
                   "Do not ask hosts to shut down, and trust supplies that cannot be read");
    for (CLI::App* starting : {app_.get_subcommand("power")->get_subcommand("on"), &cycle})
      starting->add_option("--reason", options_.reason, "Why; the devices' history shows it");
  }

  void addFloorCommands() {
    const char* reset = "Restart management controllers, and wait until they answer";
    app_.add_subcommand("bmc", "Restart management controllers")
        ->group(kFloor)
        ->require_subcommand(1)
        ->footer("Example:\n  rackform bmc reset my-site r001-c07");
    askingCommand("bmc reset", reset, "my-site r001-c07", runBmcReset);

    namingCommand("locate", "Say where devices are, and light their identify LEDs",
                  "my-site r001-c07", runLocate)
        .group(kFloor)
        ->add_flag("--off", options_.off, "Put the lights out");

    auto& console = command("console", kFloor, "Open a host's serial console; ~. leaves it",
                            "my-site r001-c07", runConsole);
    console.add_option("NAME", options_.name, "A device")->required();
    console.add_option("--port", options_.port, "The BMC's SSH port for it (default: 2200)")
        ->check(CLI::Range(1, 65535));
    withState(console);

    auto& retry = namingCommand("retry", "Apply again to the devices that an apply gave up on",
                                "my-site r001", runRetry, false);
    retry.group(kFloor)->add_flag("-y,--yes", options_.yes, "Do not ask");
    withErase(retry);
    retry.add_flag("--allow-unreachable", options_.allowUnreachable,
                   "Exit 2, not 1, for devices that could not be reached");

    auto& logs = command("logs", kFloor, "Write one archive about a device, for its vendor",
                         "my-site r001-c07 --out ticket-4711.tar.gz", runLogs);
    logs.add_option("NAME", options_.name, "A device")->required();
    logs.add_option("--out", options_.out, "The .tar.gz to write (default: NAME-TIME.tar.gz)")
        ->type_name("FILE");
    withState(logs);
  }

  static constexpr const char* kFabric = "The fabric";

  void addCablingCommands() {
    app_.add_subcommand("cabling", "Write the cut sheet, or check the cables against it")
        ->group(kFabric)
        ->require_subcommand(1)
        ->footer("Example:\n  rackform cabling check my-site --target r001");
    auto& plan = command("cabling plan", kFabric, "Show the design, or write its cut sheet",
                         "my-site --out cables.csv", runCablingPlan);
    withSelection(plan);
    plan.add_option("--out", options_.out, "The CSV to write, or - for standard output")
        ->type_name("FILE");

    auto& check =
        command("cabling check", kFabric, "Compare the cables with the design",
                "my-site\n  rackform cabling check --observed ibnetdiscover.txt", runCablingCheck,
                "SITE", "Left out, the design is --plan, or is inferred");
    check.get_option("SITE")->required(false);
    withState(check);
    withSelection(check);
    check.add_option("--observed", options_.observed, "A dump to read in place of the live fabric")
        ->type_name("DUMP")
        ->allow_extra_args(false);
    check.add_option("--plan", options_.plans, "Point-to-point plans, in place of a site")
        ->type_name("CSV");
    for (CLI::App* verb : {&plan, &check}) {
      verb->add_option("--fabric", options_.fabric, "Which one, if the site has several")
          ->type_name("NAME");
    }
  }

  void addFabricCommands() {
    auto& place = command("place", kFabric, "Choose a job's nodes and their rank order",
                          "my-site --gpus 8192 --tp 1 --pp 4 --ep 32", runPlace);
    withState(place);
    withSelection(place);
    const auto size = [&](const char* name, int& into, const char* help) {
      place.add_option(name, into, help)->check(CLI::Range(1, 10'000'000).description(""));
    };
    size("--gpus", options_.gpus, "How many in all (default: TP x PP x DP)");
    size("--tp", options_.tensorParallel, "The tensor parallel size (default: 1)");
    size("--pp", options_.pipelineParallel, "The pipeline parallel size (default: 1)");
    size("--ep", options_.expertParallel, "The expert parallel size (default: 1)");
    size("--dp", options_.dataParallel, "The data parallel size (default: what --gpus leaves)");
    place.add_option("--format", options_.listFormat, "hostfile is for mpirun, and slurm for srun")
        ->check(CLI::IsMember({"text", "hostfile", "slurm"}));

    auto& topology = command("topology", kFabric, "Print the topology for Slurm or Kubernetes",
                             "my-site --format slurm-block >topology.conf", runTopology);
    withState(topology);
    withSelection(topology);
    topology.add_option("--format", options_.listFormat)
        ->check(CLI::IsMember({"slurm-tree", "slurm-block", "kubernetes"}));

    auto& render = command("render", kFabric, "Write every generated config to a folder",
                           "my-site --out rendered", runRender);
    withSelection(render);
    render.add_option("--out", options_.out, "The folder")->type_name("DIR")->required();
  }

  void addProvingCommands() {
    const char* group = "Prove it";
    auto& burnIn =
        *app_.add_subcommand("burn-in", "Test trays under load, or judge tools' outputs");
    burnIn.group(group)->require_subcommand(1);
    addBurnInRun(burnIn);
    addJudge(burnIn);

    auto& quarantine = namingCommand("quarantine", "Take trays out of acceptance, or lift that",
                                     "my-site r001-c07 --reason 'ticket 4711'", runQuarantine);
    quarantine.group(group);
    auto* lift = quarantine.add_flag("--lift", options_.lift, "End it; the trays are tested anew");
    quarantine.add_option("--reason", options_.reason, "Why; status and the report show it")
        ->excludes(lift);

    auto& report = command("report", group, "Write the acceptance report",
                           "my-site --out report.html", runReport);
    withState(report);
    withSelection(report);
    report.add_option("--out", options_.out, "The HTML file to write, or JSON if it ends in .json")
        ->type_name("FILE");
  }

  void addBurnInRun(CLI::App& burnIn) {
    auto& run = *burnIn.add_subcommand("run", "Run a suite, and accept or quarantine each tray");
    run.footer(
        "Examples:\n  rackform burn-in run my-site --suite quick --target r001\n"
        "  rackform burn-in run --local");
    run.add_option("SITE", options_.site, "A site; with --local, only for its BurnIn and catalog");
    run.add_flag("--json", options_.json, "Print JSON");
    run.add_option("--suite", options_.suite, "quick, standard, soak, or one of the site's");
    run.add_flag("--only-due", options_.onlyDue, "Keep the passes that still hold, as apply does");
    run.add_option("--out", options_.out, "Also write the report")->type_name("FILE");
    withState(run);
    withSelection(run);
    run.add_flag("--allow-unreachable", options_.allowUnreachable,
                 "Exit 2, not 1, for trays that could not be reached");
    run.add_flag("-y,--yes", options_.yes, "Do not ask; it asks only on a terminal");
    run.add_flag("--local", options_.local, "Test this machine; it needs no site")
        ->excludes("--sim", "--sim-fault", "--time-scale", "--target", "--exclude");
    run.callback([this] {
      if (options_.site.empty() && !options_.local) throw CLI::RequiredError("SITE or --local");
      chosen_ = runBurnIn;
    });
  }

  void addJudge(CLI::App& burnIn) {
    auto& judge = *burnIn.add_subcommand("judge", "Judge tools' outputs that came from anywhere");
    judge.footer("Example:\n  rackform burn-in judge all_reduce.log --gpu gb300 --racks 1");
    judge.callback([this] { chosen_ = runJudge; });
    judge.add_option("FILE", options_.files, "Outputs, MLPerf result folders, or - for the input")
        ->required();
    judge.add_flag("--json", options_.json, "Print JSON");
    judge.add_option("--site", options_.site, "Use this site's catalog");
    judge.add_option("--tool", options_.tool, "What wrote them (default: recognise it)");
    Expectation& expected = options_.expected;
    judge.add_option("--gpu", expected.gpuModel, "The GPU model, such as gb300");
    const auto count = [&](const char* flag, auto& value, const char* help) {
      judge.add_option(flag, value, help)->check(CLI::Range(1, 1'000'000))->type_name("N");
    };
    count("--gpus-per-node", expected.gpusPerNode, "How many GPUs each node must have");
    count("--nodes", expected.nodes, "How many nodes took part");
    count("--racks", expected.racks, "In how many racks they are");
    judge.add_flag("!--no-nvlink", expected.nvlinkAcrossNodes, "NVLink between nodes was off");
    judge.add_option("--ports", expected.ports, "The RDMA devices that must be up")
        ->delimiter(',')
        ->allow_extra_args(false);
    count("--port-gbps", expected.portGbps, "The rate of each port");
    judge.add_option("--collective", expected.collective, "Such as all-reduce or all-to-all");
    judge.add_option("--workload", expected.workload, "What was trained, such as llama31-8b");
    judge.add_option("--precision", expected.precision, "Of the peak behind an MFU, such as fp8");
    judge.add_option("--minimum", expected.minimum, "Your own floor for the main figure")
        ->check(CLI::PositiveNumber);
  }

  void addWatchingCommands() {
    const char* group = "Watch it";
    auto& status = command("status", group, "Show where each device stands", "my-site", runStatus);
    withState(status);
    withSelection(status);
    status.add_option("--format", options_.statusFormat, "csv is the punch list for the floor")
        ->check(CLI::IsMember({"text", "json", "csv"}));

    auto& firmware =
        command("firmware", group, "Show the fleet's versions against the baseline, odd ones first",
                "my-site --target r001", runFirmware);
    withState(firmware);
    withSelection(firmware);
    firmware.add_flag("--all", options_.all, "Also list the components that no baseline covers");
    firmware.add_flag("--allow-unreachable", options_.allowUnreachable,
                      "Do not exit 1 for devices that cannot be read");

    auto& explain =
        command("explain", group, "Show one device's settings, their origins and its history",
                "my-site r001-c07", runExplain);
    explain.add_option("NAME", options_.name, "A device")->required();
    withState(explain);

    auto& graph = command("graph", group, "Print the dependency graph of a bring-up",
                          "my-site | dot -Tsvg >plan.svg", runGraph);
    withState(graph);
    withSelection(graph);
    graph.add_option("--format", options_.format)->check(CLI::IsMember({"dot", "mermaid"}));
  }

  CLI::App app_{"rackform: cluster-as-code for GB200 and GB300 NVL72 racks", "rackform"};
  Options options_;
  std::vector<std::string> named_;
  Run chosen_ = nullptr;
};

int runCommandLine(int argc, char** argv) {
  if (argc == 3 && std::string_view(argv[1]) == kServeAttached)
    return serveAttachedSimulator(argv[2]);
  // A closed pipe must not cut an apply short.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  raiseDescriptorLimit();
  return CommandLine().run(argc, argv);
}

}  // namespace
}  // namespace rackform::cli

int main(int argc, char** argv) {
  using namespace rackform;
  try {
    return cli::finishOutput(cli::runCommandLine(argc, argv));
  } catch (const InvalidInput& invalid) {
    cli::printDiagnostics(invalid.diagnostics(), "error");
  } catch (const std::exception& error) {
    cli::printError(error.what());
  }
  return cli::kExitError;
}
