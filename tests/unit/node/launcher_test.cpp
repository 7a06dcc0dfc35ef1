#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "engine/base/text.hpp"
#include "engine/run/workers.hpp"
#include "tests/unit/node/lab.hpp"

using namespace rackform;
using namespace rackform::testing;
using namespace std::chrono_literals;

namespace {

using State = NodeRun::State;
using States = std::vector<State>;

States statesOf(const std::vector<NodeRun>& runs) {
  States states;
  states.reserve(runs.size());
  for (const NodeRun& run : runs) states.push_back(run.state);
  return states;
}

Launcher& launcherOf(Provider& provider, const std::string& node = "n1") {
  return *Providers({&provider}).capability<Launcher>(node);
}

std::vector<NodeRun> runToEnd(Launcher& launcher, const Job& job) {
  std::vector<NodeRun> runs = launcher.launch(job);
  REQUIRE(eventually([&] {
    runs = launcher.look(job);
    return std::ranges::count(runs, State::Running, &NodeRun::state) == 0;
  }));
  return runs;
}

std::string logOf(Launcher& launcher, const Job& job, const std::string& node) {
  std::string log;
  launcher.readLog(job, node, [&](std::string_view piece) { log += piece; });
  return log;
}

struct JobLab : Lab {
  JobLab() = default;
  JobLab(const JobLab&) = delete;
  JobLab& operator=(const JobLab&) = delete;
  ~JobLab() {
    if (opened && processesWith(mark) > 0) launcher().stop(job);
  }

  void use(const Words& nodes) {
    startNodes(nodes);
    job.nodes = nodes;
  }
  Launcher& launcher() {
    if (!opened) opened = provider();
    return launcherOf(*opened);
  }
  std::string log(const std::string& node) { return logOf(launcher(), job, node); }

  /// It ignores SIGTERM, and has a grandchild that has left its session and lost its parent.
  void makeStubborn() {
    job.command = {"sh", "-c", "trap '' TERM; (setsid sleep 600 &); echo up; sleep 600"};
  }

  void useMpi(const Words& nodes) {
    use(nodes);
    job.style = Job::Style::Mpi;
    job.ranksPerNode = 2;
    // These nodes share one machine, so its memory must not be mistaken for one node's.
    job.environment.insert({{"OMPI_MCA_pml", "ob1"},
                            {"OMPI_MCA_btl", "self,tcp"},
                            {"OMPI_MCA_btl_tcp_if_include", "lo"},
                            {"OMPI_MCA_oob_tcp_if_include", "lo"},
                            {"PRTE_MCA_if_include", "lo"},
                            {"OMPI_MCA_mpi_yield_when_idle", "1"}});
  }

  std::string mark = "mark-" + randomHex(8);
  Job job{.id = "job-1", .environment = {{"MARK", mark}}, .timeout = 2min};
  std::unique_ptr<Provider> opened;
};

constexpr std::string_view kMpiProgram = R"(
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char** argv) {
  int rank, sum;
  char folder[4096];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("rank %d on %s in %s: sum %d, %s %s %s\n", rank, getenv("RACKFORM_NODE"),
         getcwd(folder, sizeof folder), sum, getenv("ODD"), argv[1], argv[2]);
  return MPI_Finalize();
})";

}  // namespace

TEST_CASE("this machine runs a job with no SSH") {
  const ScratchFolder folder;
  const auto provider = node::makeLocalProvider("here", folder.path() / "a b/work");
  CHECK(provider->capabilitiesOf("elsewhere").empty());
  Launcher& launcher = launcherOf(*provider, "here");
  const Job job{.id = "local",
                .nodes = {"here"},
                .command = {"sh", "-c", "cat in/put; echo $MASTER_ADDR >&2; exit 5"},
                .files = {{"in/put", "text\n"}},
                .timeout = 1min};
  CHECK(launcher.look(job).at(0).state == State::Absent);
  const NodeRun run = runToEnd(launcher, job).at(0);
  CHECK(run.state == State::Exited);
  CHECK(run.code == 5);
  CHECK(logOf(launcher, job, "here") == "text\n127.0.0.1\n");
  launcher.remove(job, false);
  CHECK(std::filesystem::is_empty(folder.path() / "a b/work/jobs"));
}

TEST_CASE("a job whose names could leave its folder is refused") {
  const ScratchFolder folder;
  const auto provider = node::makeLocalProvider("here", folder.path());
  Launcher& launcher = launcherOf(*provider, "here");
  Job job{.id = "job", .nodes = {"here"}, .command = {"true"}, .timeout = 1min};
  SUBCASE("its ID") {
    job.id = "../job";
  }
  SUBCASE("a node") {
    job.nodes = {".."};
  }
  SUBCASE("a node twice") {
    job.nodes = {"here", "here"};
  }
  SUBCASE("a relative file") {
    job.files = {{"a/../../log", ""}};
  }
  SUBCASE("an absolute file") {
    job.files = {{folder.path() / "file", ""}};
  }
  CHECK_THROWS_AS(launcher.launch(job), Error);
  CHECK_NOTHROW(launcher.remove(job, false));
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_SUITE("jobs" * doctest::skip(lacksSshd())) {
  TEST_CASE_FIXTURE(JobLab, "each node runs in its own private folder, and knows its place") {
    access->workDirectory = path("it's $a \"work\" dir");
    use({"n1", "n2", "n3", "n4"});
    const std::string odd = "$(x) 'q' \"\\\n\xff é";
    job.command = {"sh", "a b/run", odd};
    job.environment["ODD"] = odd;
    job.files = {{"a b/run", R"(echo $RACKFORM_NODE $NODE_RANK $PET_NNODES $MASTER_ADDR $MASTER_PORT
                                printf '%s|%s' "$1" "$ODD" >&2)"}};
    const auto runs = runToEnd(launcher(), job);
    CHECK(statesOf(runs) == States(4, State::Exited));
    const std::string port = split(split(log("n1"), '\n').at(0), ' ').at(4);
    CHECK(std::stoi(port) >= 20000);
    for (std::size_t rank = 0; rank < 4; ++rank) {
      const std::string& node = job.nodes[rank];
      CHECK(log(node) == fmt::format("{} {} 4 127.0.0.1 {}\n{}|{}", node, rank, port, odd, odd));
      const auto own = std::filesystem::path(runs[rank].logPath).parent_path();
      CHECK(own.filename() == node);
      CHECK(status(own).permissions() == std::filesystem::perms::owner_all);
    }

    launcher().remove(job, true);
    CHECK(contains(log("n2"), "n2 1"));
    CHECK(!std::filesystem::exists(access->workDirectory + "/jobs/job-1/n2/work"));
    launcher().remove(job, false);
    CHECK(std::filesystem::is_empty(access->workDirectory + "/jobs"));
    CHECK(statesOf(launcher().look(job)) == States(4, State::Absent));
    CHECK_THROWS_AS(log("n1"), Error);
  }

  TEST_CASE_FIXTURE(JobLab, "a job outlives its connections, and a new provider finds it") {
    use({"n1", "n2"});
    job.command = {"sh", "-c", R"(echo begun; until [ -e "$0" ]; do sleep .05; done; exit 7)",
                   path("go")};
    CHECK(statesOf(launcher().launch(job)) == States(2, State::Running));
    opened.reset();
    startNode("n1");
    servers.erase("n2");
    CHECK(statesOf(launcher().launch(job)) == States{State::Running, State::Unreachable});
    startNode("n2");
    launcher().remove(job, false);  // Not while it runs.
    CHECK(statesOf(launcher().launch(job)) == States(2, State::Running));
    folder.write("go", "");
    for (const NodeRun& run : runToEnd(launcher(), job)) {
      CHECK(run.code == 7);
      CHECK(log(run.node) == "begun\n");
    }
  }

  TEST_CASE_FIXTURE(JobLab, "launches that race start a job once") {
    use({"n1", "n2"});
    job.command = {"sh", "-c", "echo $MASTER_PORT"};
    forEachInParallel(4, [&](std::size_t) { launcherOf(*provider()).launch(job); });
    CHECK(statesOf(runToEnd(launcher(), job)) == States(2, State::Exited));
    CHECK(std::ranges::count(log("n1"), '\n') == 1);
    CHECK(log("n2") == log("n1"));
    const std::filesystem::directory_iterator folders(path("work/jobs/job-1"));
    CHECK(std::distance(begin(folders), end(folders)) == 2);
  }

  TEST_CASE_FIXTURE(JobLab, "a stop leaves no process") {
    use({"n1", "n2"});
    makeStubborn();
    launcher().launch(job);
    REQUIRE(eventually([&] { return log("n1") == "up\n" && log("n2") == "up\n"; }));
    CHECK(processesWith(mark) >= 4);
    CHECK(statesOf(launcher().stop(job)) == States(2, State::Stopped));
    CHECK(processesWith(mark) == 0);
    CHECK(processesWith(path("work")) == 0);
    CHECK(statesOf(launcher().launch(job)) == States(2, State::Stopped));
  }

  TEST_CASE_FIXTURE(JobLab, "a timeout leaves no process, with nobody looking") {
    use({"n1", "n2"});
    makeStubborn();
    job.timeout = 1s;
    launcher().launch(job);
    opened.reset();
    CHECK(eventually([&] { return processesWith(path("work")) == 0; }));
    CHECK(processesWith(mark) == 0);
    CHECK(statesOf(launcher().look(job)) == States(2, State::TimedOut));
  }

  TEST_CASE_FIXTURE(JobLab, "a job that cannot start on one node is stopped on the others") {
    use({"n1", "n2", "n3"});
    install("n1", "tool", "exec sleep 600");
    install("n3", "tool", "exec sleep 600");
    job.command = {"tool"};
    const auto runs = launcher().launch(job);
    CHECK(statesOf(runs) == States{State::Stopped, State::NoProgram, State::Stopped});
    CHECK(contains(runs[1].detail, "cannot run tool"));
    CHECK(processesWith(mark) == 0);
  }

  TEST_CASE_FIXTURE(JobLab, "nothing is started while a node is known to be unfit") {
    use({"n1", "n2"});
    job.command = {"true"};
    State expected = State::NotStarted;
    std::string reason;
    SUBCASE("it is down") {
      servers.erase("n2");
      expected = State::Unreachable;
      reason = "Connection refused";
    }
    SUBCASE("it has no Python") {
      startNode("n2", {fmt::format("SetEnv=PATH={0} HOME={0}", path("n2/bin"))});
      reason = "no python3";
    }
    SUBCASE("it answers every command with a message") {
      startNode("n2", {"ForceCommand=echo Please log in as ubuntu"});
      expected = State::Unreachable;
      reason = "Please log in as ubuntu";
    }
    const auto runs = launcher().launch(job);
    CHECK(statesOf(runs) == States{State::Absent, expected});
    CHECK(contains(runs[1].detail, reason));
    CHECK(!std::filesystem::exists(path("work")));
  }

  TEST_CASE_FIXTURE(JobLab, "a work directory that cannot be made is named") {
    std::filesystem::create_symlink(path("not/mounted"), path("work"));
    use({"n1"});
    job.command = {"true"};
    const NodeRun run = launcher().launch(job).at(0);
    CHECK(run.state == State::NotStarted);
    CHECK(contains(run.detail, "cannot write " + path("work/")));
  }

  TEST_CASE_FIXTURE(JobLab, "a signal is told from an exit code, past a login script's output") {
    use({"n1"});
    install("n1", "python3", R"(echo Welcome; exec /usr/bin/python3 "$@")");
    job.command = {"sh", "-c", "kill -KILL $$"};
    const NodeRun run = runToEnd(launcher(), job).at(0);
    CHECK(run.state == State::Signalled);
    CHECK(run.code == SIGKILL);
  }

  TEST_CASE_FIXTURE(JobLab, "a big log comes in small pieces, whole and in order") {
    use({"n1"});
    job.command = {"seq", "5000000"};
    const NodeRun run = runToEnd(launcher(), job).at(0);
    Sha256 digest;
    std::size_t largest = 0;
    launcher().readLog(job, "n1", [&](std::string_view piece) {
      digest.add(piece);
      largest = std::max(largest, piece.size());
    });
    CHECK(std::filesystem::file_size(run.logPath) == 38'888'896);
    CHECK(digest.finish() == sha256OfFile(run.logPath));
    CHECK(largest <= 1'000'000);
  }
}

TEST_SUITE("mpi" * doctest::skip(lacksMpi())) {
  TEST_CASE_FIXTURE(JobLab,
                    "MPI ranks on three nodes reduce together, with no trust between them") {
    access->workDirectory = path("a work:dir");
    useMpi({"n1", "n2", "3 odd.name"});
    folder.write("sum.c", kMpiProgram);
    outputOf({"mpicc", "-o", path("sum"), path("sum.c")});
    job.command = {path("sum"), ":", "--mca $x"};
    job.environment["ODD"] = "a 'b' $c";
    const auto runs = runToEnd(launcher(), job);
    const std::string output = log("n1");
    INFO(output);
    for (int rank = 0; rank < 6; ++rank) {
      const NodeRun& run = runs[rank / 2];
      CHECK(run.state == State::Exited);
      CHECK(run.code == 0);
      CHECK(contains(output, fmt::format("rank {0} on {1} in {2}/jobs/job-1/{1}/work: sum 15, "
                                         "a 'b' $c : --mca $x\n",
                                         rank, run.node, access->workDirectory)));
    }
    CHECK(log("n2").empty());
  }

  TEST_CASE_FIXTURE(JobLab, "MPI on one node needs no daemon") {
    useMpi({"n1"});
    job.command = {"sh", "-c", "echo $OMPI_COMM_WORLD_SIZE"};
    CHECK(runToEnd(launcher(), job).at(0).code == 0);
    CHECK(log("n1") == "2\n2\n");
  }

  TEST_CASE_FIXTURE(JobLab, "a stopped MPI job leaves no rank and no daemon") {
    useMpi({"n1", "n2"});
    makeStubborn();
    launcher().launch(job);
    REQUIRE(eventually([&] { return contains(log("n1"), "up\nup\nup\nup\n"); }));
    const auto runs = launcher().stop(job);
    CHECK(runs[0].state == State::Stopped);
    CHECK(runs[1].state != State::Running);
    CHECK(processesWith(mark) == 0);
  }

  TEST_CASE_FIXTURE(JobLab, "MPI says when its program, or mpirun, is missing") {
    useMpi({"n1", "n2"});
    job.command = {"no-such-program"};
    SUBCASE("the program") {}
    SUBCASE("mpirun") {
      job.mpirun = "no-such-mpirun";
    }
    const NodeRun run = runToEnd(launcher(), job).at(0);
    CHECK(run.state == State::NoProgram);
    CHECK(contains(run.detail, "no-such-"));
    CHECK(processesWith(mark) == 0);
  }

  TEST_CASE_FIXTURE(JobLab, "an mpirun that ends early leaves the others nothing to do") {
    useMpi({"n1", "n2"});
    install("n1", "mpirun", "exit 3");
    job.command = {"true"};
    const auto runs = runToEnd(launcher(), job);
    CHECK(statesOf(runs) == States(2, State::Exited));
    CHECK(runs[0].code == 3);
    CHECK(runs[1].code == 0);
  }
}
