#pragma once

#include <string>

#include "engine/config/secret_ref.hpp"

namespace rackform {

/// Turns references into values. May be called from any thread.
class Secrets {
 public:
  Secrets() = default;
  Secrets(const Secrets&) = delete;
  Secrets& operator=(const Secrets&) = delete;
  virtual ~Secrets() = default;

  /// Throws an Error that gives the reference and its position, and never any of the value.
  virtual std::string reveal(const SecretRef& reference) = 0;

  /// Replaces every value revealed so far, since devices echo what they refuse.
  virtual std::string scrub(std::string text) const = 0;
};

}  // namespace rackform
