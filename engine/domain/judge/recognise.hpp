#pragma once

#include <memory>

#include "engine/domain/judge.hpp"

namespace rackform {

/// Judgement::tool when no tool was recognised.
inline constexpr const char* kUnknownTool = "unknown";

/// A judge of one file, which tells the tool from the content. Of several tools' outputs in one
/// file it gives the gravest judgement. The catalog must outlive it.
std::unique_ptr<Judge> makeRecognisingJudge(const Catalog& catalog, const Expectation& expected);

}  // namespace rackform
