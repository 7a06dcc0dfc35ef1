#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/digest.hpp"
#include "providers/sim/http/endpoint.hpp"

namespace rackform::sim {

/// Fills in a request's body or parts as its bytes arrive, in bounded memory.
class BodyReader {
 public:
  /// `request` has its headers already, and outlives the reader.
  explicit BodyReader(Request& request);

  void add(std::string_view bytes);
  void finish();

 private:
  enum class Stage : std::uint8_t { Text, Binary, Content, AfterDelimiter, Epilogue, Broken };

  bool readContent();
  bool readPartHeaders();
  void beginPart(Part part);
  void addToPart(std::string_view bytes);
  void endPart();

  Request& request_;
  Stage stage_ = Stage::Text;
  std::string delimiter_;
  std::string unread_;
  std::optional<Sha256> digest_;  // Set while inside a part.
};

}  // namespace rackform::sim
