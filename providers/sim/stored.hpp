#pragma once

// Plain structs to and from JSON, by the member names that BOOST_DESCRIBE_STRUCT lists.

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>
#include <type_traits>

#include "engine/base/clock.hpp"
#include "engine/base/error.hpp"
#include "engine/base/json.hpp"

namespace rackform::sim {

template <class T>
using StoredMembers = boost::describe::describe_members<T, boost::describe::mod_public>;

template <class T>
concept StoredAsIs =
    std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, json::object>;

template <class T>
json::value toStored(const T& from) {
  if constexpr (StoredAsIs<T>) {
    return json::value(from);
  } else if constexpr (std::is_same_v<T, Time>) {
    return from.time_since_epoch().count();
  } else if constexpr (std::is_enum_v<T>) {
    return boost::describe::enum_to_string(from, "");
  } else if constexpr (requires { from.has_value(); }) {
    return from ? toStored(*from) : json::value();
  } else if constexpr (requires { typename T::mapped_type; }) {
    json::object object;
    for (const auto& [key, item] : from) object[key] = toStored(item);
    return object;
  } else if constexpr (requires { typename T::value_type; }) {
    json::array array;
    for (const auto& item : from) array.push_back(toStored(item));
    return array;
  } else {
    json::object object;
    boost::mp11::mp_for_each<StoredMembers<T>>(
        [&](auto member) { object[member.name] = toStored(from.*member.pointer); });
    return object;
  }
}

/// A member that is missing keeps its value. Throws if one has another type.
template <class T>
void fromStored(const json::value& from, T& into) {
  if constexpr (StoredAsIs<T>) {
    into = json::value_to<T>(from);
  } else if constexpr (std::is_same_v<T, Time>) {
    into = Time(Duration(from.as_int64()));
  } else if constexpr (std::is_enum_v<T>) {
    if (!boost::describe::enum_from_string(from.as_string().c_str(), into)) {
      throw Error("unknown value " + json::serialize(from));
    }
  } else if constexpr (requires { into.has_value(); }) {
    into.reset();
    if (!from.is_null()) fromStored(from, into.emplace());
  } else if constexpr (requires { typename T::mapped_type; }) {
    into.clear();
    for (const auto& member : from.as_object()) fromStored(member.value(), into[member.key()]);
  } else if constexpr (requires { typename T::value_type; }) {
    into.clear();
    for (const auto& item : from.as_array()) fromStored(item, into.emplace_back());
  } else {
    boost::mp11::mp_for_each<StoredMembers<T>>([&](auto member) {
      if (const auto* found = from.as_object().if_contains(member.name)) {
        fromStored(*found, into.*member.pointer);
      }
    });
  }
}

}  // namespace rackform::sim
