#include "engine/domain/training/own_job_records.hpp"

#include "engine/base/json.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/training/judges.hpp"

namespace rackform::training {
namespace own {
namespace {

constexpr std::string_view kRecordOpening = "RACKFORM-TRAIN {";
constexpr std::int64_t kMostSteps = 1'000'000'000'000;

/// Reads members, and remembers whether one that was needed was missing or out of range.
class RecordMembers {
 public:
  explicit RecordMembers(JsonView object) : object_(object) {}

  bool sound() const { return sound_; }
  bool has(std::string_view key) const { return object_[key].exists(); }
  bool flag(std::string_view key) { return need(object_[key].boolean(), false); }
  std::string text(std::string_view key, std::size_t limit = 80) const {
    return printable(object_[key].view(), limit);
  }
  std::string word(std::string_view key) {
    sound_ = sound_ && !object_[key].view().empty();
    return text(key);
  }

  std::int64_t whole(std::string_view key, std::int64_t least, std::int64_t most = kMostSteps) {
    auto value = object_[key].integer();
    if (value && (*value < least || *value > most)) value.reset();
    return need(value, least);
  }
  int few(std::string_view key, int least, int most) {
    return static_cast<int>(whole(key, least, most));
  }
  double real(std::string_view key, double least = 0, double most = 1e9) {
    const json::value* member = object_[key].value();
    std::optional<double> value;
    if (member != nullptr && member->is_number()) value = member->to_number<double>();
    if (value && !(*value >= least && *value <= most)) value.reset();
    return need(value, least);
  }

 private:
  template <typename Value>
  Value need(std::optional<Value> value, Value otherwise) {
    sound_ = sound_ && value.has_value();
    return value.value_or(otherwise);
  }

  JsonView object_;
  bool sound_ = true;
};

Start readStart(RecordMembers& members) {
  return {.ranks = members.few("ranks", 1, kMostRanks),
          .cuda = members.word("device") == "cuda",
          .gpu = members.text("gpu"),
          .precision = members.word("precision"),
          .software = members.text("software"),
          .flopsPerToken = members.real("flopsPerToken", 1, 1e18),
          .tokensPerStep = members.real("tokensPerStep", 1),
          .step = members.whole("step", 0),
          .distinctLayers = members.has("distinctLayers") ? members.whole("distinctLayers", 1) : 0};
}

Window readWindow(RecordMembers& members) {
  const auto from = members.whole("from", 1);
  return {.from = from,
          .to = members.whole("to", from),
          .seconds = members.real("seconds", 1e-9),
          .compute = members.real("compute"),
          .loss = members.real("loss", 0, 1e39),
          .checkSeconds = members.real("checkSeconds")};
}

Exit readExit(RecordMembers& members) {
  Exit exit{.step = members.whole("step", 0), .state = members.word("state")};
  if (members.has("signal")) {
    exit.signal = members.whole("signal", 1);
  } else if (members.has("code")) {
    exit.code = members.whole("code", 0);
  } else {
    exit.stalled = members.word("ended") == "stalled";
  }
  return exit;
}

void readBody(const std::string& type, RecordMembers& members, Record& record) {
  bool ofRank = true;
  if (type == "steps") {
    record.body = readWindow(members);
  } else if (type == "start") {
    record.body = readStart(members);
  } else if (type == "check") {
    record.body = Check{members.whole("step", 0), members.word("gradients"),
                        members.word("weights"), members.text("repeat"), members.flag("transfers")};
  } else if (type == "checkpoint") {
    record.body = Checkpoint{members.text("error", 300)};
  } else if (type == "exit") {
    record.body = readExit(members);
  } else if (type == "error") {
    ofRank = members.has("rank");
    record.body = Trouble{members.word("kind"), members.text("message", 300),
                          members.has("own") && members.flag("own")};
  } else {
    ofRank = false;
    record.body = Ignored{};
    if (type == "end") record.body = End{members.word("result")};
    if (type == "launch") {
      record.body =
          Launch{members.few("nodes", 1, kMostRanks), members.text("model"), members.text("size")};
    }
  }
  if (!ofRank) return;
  record.rank = members.few("rank", 0, kMostRanks - 1);
  record.attempt = members.few("attempt", 0, kMostAttempts - 1);
}

}  // namespace

std::optional<Record> readRecord(std::string_view line) {
  const auto opening = line.find(kRecordOpening);
  if (opening == std::string_view::npos) return std::nullopt;
  json::error_code error;
  const json::value value = json::parse(line.substr(opening + kRecordOpening.size() - 1), error);
  const auto version = JsonView(value)["v"].integer();
  Record record;
  if (error || !version) return record;
  if (*version != 1) {
    record.body = OtherVersion{};
    return record;
  }
  RecordMembers members(value);
  record.node = members.text("node", 253);
  record.time = members.real("t");
  readBody(members.word("type"), members, record);
  return members.sound() && !record.node.empty() ? record : Record{};
}

}  // namespace own

bool isOwnJobLine(std::string_view line) {
  return line.find(own::kRecordOpening) != std::string_view::npos;
}

}  // namespace rackform::training
