#include "engine/domain/judge/json_sieve.hpp"

#include <cmath>
#include <new>

#include "engine/domain/judge/scan.hpp"

namespace rackform::judging {
namespace {

class MemoryBudget final : public json::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    if (bytes + kOverhead > left_) throw std::bad_alloc();
    left_ -= bytes + kOverhead;
    return ::operator new(bytes);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) override {
    left_ += bytes + kOverhead;
    ::operator delete(block);
  }
  bool do_is_equal(const json::memory_resource& other) const noexcept override {
    return this == &other;
  }

  static constexpr std::size_t kOverhead = 16;  // The allocator's own, for each block.
  std::size_t left_ = JsonSieve::kMostBytes;
};

json::parse_options tolerantOptions() {
  json::parse_options options;
  options.allow_invalid_utf8 = true;
  options.allow_trailing_commas = true;
  return options;
}

}  // namespace

struct JsonSieve::Parser {
  MemoryBudget budget;
  json::stream_parser stream{&budget, tolerantOptions()};

  Parser() { stream.reset(&budget); }
};

JsonSieve::JsonSieve(Sinks sinks) : sinks_(std::move(sinks)) {}
JsonSieve::~JsonSieve() = default;

void JsonSieve::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    std::size_t taken = 0;
    if (place_ == Place::Document) {
      taken = parse(bytes);
    } else if (place_ == Place::RestOfLine) {
      taken = std::min(bytes.find('\n'), bytes.size());
      if (taken < bytes.size()) place_ = Place::Text;
    } else if (place_ == Place::LineStart && bytes.front() == '{') {
      parser_ = std::make_unique<Parser>();
      place_ = Place::Document;
    } else {
      taken = std::min(before(bytes, "\n{").size() + 1, bytes.size());
      place_ = bytes[taken - 1] == '\n' ? Place::LineStart : Place::Text;
      sinks_.text(bytes.substr(0, taken));
    }
    bytes.remove_prefix(taken);
  }
}

std::size_t JsonSieve::parse(std::string_view bytes) {
  // At most a line, and its end by itself, so that what is dropped after a failure or swallowed
  // after a document does not depend on the chunks.
  const auto piece = bytes.substr(0, std::max<std::size_t>(bytes.find('\n'), 1));
  std::string_view failure = "is not valid";
  try {
    json::error_code error;
    const auto taken = parser_->stream.write_some(piece.data(), piece.size(), error);
    if (!error && !parser_->stream.done()) return taken;
    if (!error) {
      sinks_.document(parser_->stream.release());
      failure = {};
    }
  } catch (const std::bad_alloc&) {
    failure = "is too large";
  }
  if (!failure.empty()) sinks_.broken(failure);
  parser_.reset();
  place_ = Place::RestOfLine;
  return 0;
}

void JsonSieve::end() {
  if (place_ == Place::Document) sinks_.broken("is cut off");
  parser_.reset();
  place_ = Place::LineStart;
}

std::optional<double> jsonNumber(JsonView value) {
  if (!value.exists()) return {};
  if (!value.value()->is_number()) return numberOf(value.view());
  const auto number = value.value()->to_number<double>();
  return std::abs(number) < 1e18 ? std::optional(number) : std::nullopt;
}

}  // namespace rackform::judging
