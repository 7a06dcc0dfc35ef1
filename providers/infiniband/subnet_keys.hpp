#pragma once

// The values of management keys, and the files of OpenSM's host that hold them. All are secrets.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/contract/fabric_infiniband.hpp"
#include "engine/contract/secrets.hpp"

namespace rackform::infiniband {

using KeyValues = std::map<SubnetKey, std::uint64_t>;

/// Its name among OpenSM's options, and in UFM's answer: "m_key".
std::string_view optionOf(SubnetKey key);
/// What a manager uses until it is given a key, and everyone knows.
std::uint64_t factoryValueOf(SubnetKey key);

/// "0x" and up to 16 hex digits, or exactly 16.
std::optional<std::uint64_t> parseKey(std::string_view text);

/// The declared ones. Throws an Error, which quotes no value, if one is not a usable key.
KeyValues revealKeys(const InfiniBandIntent& intent, Secrets& secrets);

/// All three, as opensm.conf sets them.
KeyValues keysInOptions(std::string_view options);
/// Whether ports are told to refuse queries, too, that lack the M_Key.
bool protectsQueries(std::string_view options);
/// Every line about something else stays as it is.
std::string optionsWith(std::string_view options, const KeyValues& keys);
/// The lines that optionsWith sets, with each key's reference for its value.
std::string keyOptionsToShow(const InfiniBandIntent& intent);

/// The file that gives infiniband-diags the keys of opensm.conf. Empty if it needs none.
std::string toolConfigFor(std::string_view options);

}  // namespace rackform::infiniband
