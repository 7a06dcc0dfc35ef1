// The shapes here are those that NVIDIA's own clients accept. None is a capture.

#include <doctest/doctest.h>

#include "providers/clients/nvue_actions.hpp"
#include "providers/nvos/switch_state.hpp"

using namespace rackform;
using namespace rackform::nvos;
using namespace rackform::nvue;

TEST_CASE("the partitions are read in each of their spellings") {
  for (const char* text : {
           R"({"current":"2","next":"1","partition1":{"build-id":"nvos-25.02.4317"},
               "partition2":{"build-id":"nvos-25.02.2930-010"}})",
           R"({"current":2,"next":"partition1","partition1":"nvos-25.02.4317",
               "partition2":"nvos-25.02.2930-010"})",
           R"({"current":"nvos-25.02.2930-010","next":"nvos-25.02.4317",
               "partition1":"nvos-25.02.4317","partition2":"nvos-25.02.2930-010"})",
       }) {
    CAPTURE(text);
    const Images images = imagesFrom(json::parse(text));
    CHECK(images.current == "25.02.2930-010");
    CHECK(images.next == "25.02.4317");
    CHECK(images.spare == "25.02.4317");
  }
  CHECK(imagesFrom(json::parse(R"({"current":"1","partition1":"nvos-1.0"})")).spare.empty());
  CHECK_THROWS_AS(imagesFrom(json::parse(R"({"current":"2","partition1":"x"})")), Unreachable);
}

TEST_CASE("a job is over only when its state says so, and keeps NVOS's words") {
  using State = ActionJob::State;
  const auto job = [](const char* text) { return jobFrom("1", json::parse(text)); };
  CHECK(job(R"({"state":"start"})").state == State::Running);
  CHECK(job(R"({"state":"action_running","percentage":100})").state == State::Running);
  CHECK(job(R"({"state":"action_success"})").state == State::Succeeded);
  CHECK(job(R"({"state":"action_failed"})").state == State::Failed);
  CHECK(job(R"({"state":"running","status":"Installing","issue":[]})").words == "Installing");
  const auto failed = job(R"({"state":"action_error","status":"x","percentage":"40",
                              "issue":[{"message":"a"},"b",null,{"0":{"message":"c"}}]})");
  CHECK(failed.state == State::Failed);
  CHECK(failed.words == "a; b; c");
  CHECK(failed.percent == 40);
}

TEST_CASE("what NVOS names cannot lead to another path") {
  CHECK(urlEncoded("changeset/admin/1 ?") == "changeset%2Fadmin%2F1%20%3F");
}
