#pragma once

// When the evidence is enough to take a node, or all that share a part, out of the stage.

#include <cstddef>
#include <string>

#include "engine/domain/isolation/inquiry.hpp"

namespace rackform::isolation {

void blameProven(Inquiry& inquiry, NodeIndex node, std::size_t position);

/// After each round: gives every verdict that the results now bear out.
void passVerdicts(Inquiry& inquiry);

/// Leaves a node that has failed Undecided, with the grade of its last failure.
void giveUpOn(Inquiry& inquiry, NodeIndex node, std::string why);

/// Moves the blame from nodes to a domain in which nearly all of them fail.
void blameDomains(Inquiry& inquiry);

}  // namespace rackform::isolation
