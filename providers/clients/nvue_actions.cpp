#include "providers/clients/nvue_actions.hpp"

#include <charconv>

#include "engine/base/text.hpp"

namespace rackform::nvue {

ActionJob jobFrom(const std::string& id, JsonView job) {
  ActionJob read{.id = id, .words = issueText(job["issue"])};
  const std::string state = lowercase(job["state"].view());
  if (state == "action_success") read.state = ActionJob::State::Succeeded;
  if (state.find("error") != std::string::npos || state.find("fail") != std::string::npos) {
    read.state = ActionJob::State::Failed;
  }
  if (read.words.empty()) read.words = job["status"].text();
  if (read.words.empty()) read.words = job["detail"].text();
  if (read.words.empty()) read.words = state;
  const JsonView percent = job[job["percentage"].exists() ? "percentage" : "percent"];
  const std::string_view digits = percent.view();
  read.percent = percent.integer().value_or(0);
  std::from_chars(digits.data(), digits.data() + digits.size(), read.percent);
  return read;
}

std::string startAction(Client& api, const std::string& path, const std::string& action,
                        const json::object& parameters) {
  json::object request;
  request[action] = {{"state", "start"}, {"parameters", parameters}};
  const json::value answer = api.post(path, request);
  const JsonView id(answer);
  return id.integer() ? std::to_string(*id.integer()) : printable(trimmed(id.view()), 100);
}

std::optional<ActionJob> readJob(Client& api, const std::string& id) {
  const auto job = api.find("/action/" + urlEncoded(id));
  if (!job || !JsonView(*job)["state"].exists()) return std::nullopt;
  return jobFrom(id, *job);
}

std::optional<std::vector<ActionJob>> listJobs(Client& api) {
  std::optional<json::value> listing;
  try {
    listing = api.find("/action");
  } catch (const Unreachable&) {
    throw;
  } catch (const Error&) {
    // Any refusal means that there is no listing to be had.
  }
  if (!listing || !listing->is_object()) return std::nullopt;
  std::vector<ActionJob> jobs;
  jobs.reserve(listing->as_object().size());
  for (const auto& member : listing->as_object()) {
    if (!JsonView(member.value())["state"].exists()) return std::nullopt;
    jobs.push_back(jobFrom(printable(member.key(), 100), member.value()));
  }
  return jobs;
}

}  // namespace rackform::nvue
