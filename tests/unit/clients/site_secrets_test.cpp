#include "providers/clients/site_secrets.hpp"

#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "providers/clients/process.hpp"
#include "tests/unit/clients/fixtures.hpp"

namespace rackform::testing {
namespace {

using Source = SecretRef::Source;

struct SecretsFixture {
  SecretRef named(Source source, const std::string& name, const std::string& key = "") const {
    return {source, name, key, {}, scratch.path(), {"site.yaml", 7, 15}};
  }

  SecretRef script(const std::string& text) const {
    SecretRef reference = named(Source::Exec, "");
    reference.command = {"sh", "-c", text};
    return reference;
  }

  std::string refusal(const SecretRef& reference) const {
    try {
      secrets->reveal(reference);
    } catch (const Error& error) {
      return error.what();
    }
    return "it was revealed";
  }

  ScratchDirectory scratch;
  std::unique_ptr<Secrets> secrets = openSiteSecrets();
};

/// tests/run repeats the lines that start with "SKIP:".
bool skipsSops() {
  const char* required = std::getenv("RACKFORM_REQUIRE_TOOLS");
  if (required != nullptr && std::string(required) == "1") return false;
  if (process::run({{"sh", "-c", "command -v sops && command -v age-keygen"}}).succeeded()) {
    return false;
  }
  std::puts("SKIP: the real sops: needs sops (go-sops on conda-forge) and age (apt install age)");
  return true;
}

TEST_CASE_FIXTURE(SecretsFixture, "a key picks one secret of a file, which is read once") {
  replaceFile(scratch.path() / "all.json",
              R"({"formatVersion": 1, "a": "hunter\"1", "b": "hunter2"})");
  CHECK(secrets->reveal(named(Source::File, "all.json", "a")) == "hunter\"1");
  std::filesystem::remove(scratch.path() / "all.json");
  CHECK(secrets->reveal(named(Source::File, "all.json", "b")) == "hunter2");
  CHECK(secrets->scrub("tried hunter2") == "tried ***");
  CHECK(
      refusal(named(Source::File, "all.json", "c")) ==
      "site.yaml:7:15: cannot read the secret {file: all.json, key: c}: the file has no such key");
  replaceFile(scratch.path() / "cut.json", R"({"a": "hunter3)");
  CHECK(refusal(named(Source::File, "cut.json", "a"))
            .ends_with("}: the file is not one JSON object"));
}

}  // namespace

TEST_CASE_FIXTURE(SecretsFixture, "secrets come from variables, files and commands") {
  const ScopedVariable variable("RACKFORM_TEST_SECRET", " from env ");
  scratch.write("unix", "from file\n\n");
  scratch.write("dos", "from dos\r\n");
  CHECK(secrets->reveal(named(Source::Env, "RACKFORM_TEST_SECRET")) == " from env ");
  CHECK(secrets->reveal(named(Source::File, "unix")) == "from file\n");
  CHECK(secrets->reveal(named(Source::File, scratch.path() / "dos")) == "from dos");
  CHECK(secrets->reveal(script("echo noise >&2; cut -c6- dos")) == "dos");
}

TEST_CASE_FIXTURE(SecretsFixture, "a missing, empty or huge secret is an error at its position") {
  CHECK(refusal(named(Source::Env, "RACKFORM_TEST_UNSET")) ==
        "site.yaml:7:15: cannot read the secret {env: RACKFORM_TEST_UNSET}: "
        "the variable is not set");
  scratch.write("blank", "\n");
  scratch.write("huge", std::string(70'000, 'x'));
  CHECK(refusal(named(Source::File, "blank")).ends_with("it is empty"));
  CHECK(contains(refusal(named(Source::File, "huge")), "larger than"));
  CHECK(contains(refusal(named(Source::File, "gone")), "No such file"));
  CHECK(contains(refusal(named(Source::Sops, "gone", "bmc")), "No such file"));
  CHECK(contains(refusal(named(Source::Sops, "blank", R"(a"]["b)")), "a key that has a '['"));
  CHECK(contains(refusal(script("yes")), "printed more than is allowed"));
}

TEST_CASE_FIXTURE(SecretsFixture, "a failed command gives away neither arguments nor output") {
  const std::string message = refusal(script("echo hunter2; echo hunter2 >&2; exit 4"));
  CHECK(contains(message, "exited with code 4"));
  CHECK_FALSE(contains(message, "hunter2"));
}

TEST_CASE_FIXTURE(SecretsFixture, "a reference is read once, however many threads ask") {
  const SecretRef reference = script("printf x >> runs; sleep 0.1; echo value");
  std::vector<std::future<std::string>> answers(6);
  for (auto& answer : answers) answer = std::async([&] { return secrets->reveal(reference); });
  for (auto& answer : answers) CHECK(answer.get() == "value");
  CHECK(readFile(scratch.path() / "runs", 100) == "x");
}

TEST_CASE_FIXTURE(SecretsFixture, "a failure is remembered, and told at each position") {
  SecretRef reference = script("printf x >> runs; false");
  CHECK(refusal(reference).starts_with("site.yaml:7:15: "));
  reference.origin = {"racks.yaml", 2, 3};
  CHECK(refusal(reference).starts_with("racks.yaml:2:3: "));
  CHECK(readFile(scratch.path() / "runs", 100) == "x");
}

TEST_CASE_FIXTURE(SecretsFixture, "a slow reference holds up no other") {
  auto slow = std::async([&] {
    return secrets->reveal(
        script("touch started; for _ in $(seq 500); do cat go && break; sleep 0.02; done"));
  });
  while (!exists(scratch.path() / "started") &&
         slow.wait_for(Duration(5)) != std::future_status::ready) {
    std::this_thread::yield();
  }
  CHECK(secrets->reveal(script("echo quick")) == "quick");
  CHECK(secrets->scrub("quick") == "***");
  scratch.write("go", "slow");
  CHECK(slow.get() == "slow");
}

TEST_CASE_FIXTURE(SecretsFixture, "what has been revealed is scrubbed") {
  scratch.write("password", "say \"when\"\n");
  const std::string echoed = R"({"Message": "say \"when\" is too short"})";
  CHECK(secrets->scrub(echoed) == echoed);
  secrets->reveal(named(Source::File, "password"));
  CHECK(secrets->scrub(echoed) == R"({"Message": "*** is too short"})");
}

TEST_CASE_FIXTURE(SecretsFixture, "the real sops decrypts one key" * doctest::skip(skipsSops())) {
  const auto tool = [&](const std::vector<std::string>& arguments) {
    const auto result = process::run({arguments, scratch.path()});
    REQUIRE_MESSAGE(result.succeeded(), result.errors);
    return result.output;
  };
  tool({"age-keygen", "-o", "key"});
  tool({"age-keygen", "-o", "wrong-key"});
  const std::string recipient(trimmed(tool({"age-keygen", "-y", "key"})));
  scratch.write("plain.yaml", "bmc: 'hunter2: #\"x\"'\n'odd \"key\"] \\': other\n");
  scratch.write("-sealed.yaml", tool({"sops", "encrypt", "--age", recipient, "plain.yaml"}));

  const ScopedVariable key("SOPS_AGE_KEY_FILE", scratch.path() / "key");
  CHECK(secrets->reveal(named(Source::Sops, "-sealed.yaml", "bmc")) == "hunter2: #\"x\"");
  CHECK(secrets->reveal(named(Source::Sops, "-sealed.yaml", "odd \"key\"] \\")) == "other");
  CHECK(contains(refusal(named(Source::Sops, "-sealed.yaml", "absent")), "sops exited with code"));

  const ScopedVariable wrongKey("SOPS_AGE_KEY_FILE", scratch.path() / "wrong-key");
  secrets = openSiteSecrets();
  CHECK(contains(refusal(named(Source::Sops, "-sealed.yaml", "bmc")), "sops has no key"));
}

}  // namespace rackform::testing
