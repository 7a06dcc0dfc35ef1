#include <doctest/doctest.h>

#include <random>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "providers/infiniband/partitions_file.hpp"
#include "providers/infiniband/subnet_keys.hpp"

namespace rackform::infiniband {
namespace {

constexpr const char* kByHand = R"(# Written by hand.
Default=0x7fff, ipoib : ALL=full, 0x99=full ;  # everyone
store = 0x8055, defmember=full : 0x77, 120=limited ; old=0x101 : 0x1=full, 0x2 ;
video=0x66,ipoib:
  mgid=ff12::1,sl=1,Q_Key=0xDEADBEEF   # a group
  # the cameras
  ALL_SWITCHES, 0x5
  0x6;)";

Edit joinOf(PKey key, Guids ports) {
  return {.device = "host", .joining = std::move(ports), .key = key, .name = "blue"};
}

TEST_CASE("a file reads as OpenSM reads it") {
  const PartitionsFile file(kByHand);
  const auto table = file.table();
  CHECK(table.defaultMembership() == Membership::Full);
  CHECK(table.partitions.at(0x55).members ==
        std::map<Guid, Member>{{0x77, {Membership::Full, false}},
                               {120, {Membership::Limited, false}}});
  CHECK(table.partitions.at(0x101).members.at(2).membership == Membership::Limited);
  CHECK(table.partitions.at(0x66).members.size() == 2);
  CHECK_FALSE(table.partitions.at(0x66).everyone);
  CHECK(file.text() == kByHand);
  CHECK(PartitionsFile("a=1 : 0x1 ;").table().defaultMembership() == Membership::Limited);
  CHECK(PartitionsFile("# nothing").table().defaultMembership() == Membership::Full);
}

TEST_CASE("what would open the fabric is refused, with its line") {
  for (const std::string& bad :
       std::vector<std::string>{"a=1 : 0xZZ ;", "a=1 : e09d730300000a01 ;", "a=1 : 0x1 ;\r",
                                "a=1 0x1 ;", "a=blue : 0x1 ;", "a=1 : 0x1 ; ;", ";", "a=1 : 0x0 ;",
                                "a=1 : 0x1" + std::string(5000, ' ') + ";"}) {
    CAPTURE(bad);
    CHECK_THROWS_WITH_AS(PartitionsFile("# one\n" + bad + "\n"), doctest::Contains("line 2 "),
                         Error);
  }
  CHECK_THROWS_AS(PartitionsFile("a=1 : 0x1,\n ;\n"), Error);
  CHECK_THROWS_AS(PartitionsFile("a=1 : 0x1,\n"), Error);
}

TEST_CASE("an edit rewrites only the rules that it must") {
  PartitionsFile file(kByHand);
  file.apply({joinOf(0x101, {1}), {.defaultMembership = Membership::Limited}});
  CHECK(file.text() == R"(# Written by hand.
Default=0x7fff, ipoib :
  ALL=limited,
  SELF=full,
  0x99=full ; # everyone
store = 0x8055, defmember=full : 0x77, 120=limited ;old=0x101 :
  0x2 ;
video=0x66,ipoib:
  mgid=ff12::1,sl=1,Q_Key=0xDEADBEEF   # a group
  # the cameras
  ALL_SWITCHES, 0x5
  0x6;
blue=0x101,indx0,ipoib,defmember=full :
  0x0000000000000001 ; # host
)");
}

TEST_CASE("random moves leave each host in its partition alone, and others' members in theirs") {
  std::mt19937 random(5);  // NOLINT(*-msc*)
  const PKeys managed{0x66, 0x101, 0x102};
  const std::vector<PKey> choices{0, 0x66, 0x101, 0x102};
  std::string text = kByHand;
  for (int move = 0; move < 300; ++move) {
    const Guid first = 1 + 2 * (random() % 4);
    const Belonging host{.host = "h",
                         .ports = {first, first + 1},
                         .key = choices[random() % choices.size()],
                         .name = "p",
                         .managed = managed};
    PartitionsFile file(text);
    file.apply({editFor(host, file.table())});
    text = file.text();
    const auto table = PartitionsFile(text).table();
    REQUIRE(editFor(host, table).empty());
    REQUIRE(table.keysListing(host.ports, managed) == (host.key == 0 ? PKeys{} : PKeys{host.key}));
    REQUIRE(table.partitions.at(0x55).members.size() == 2);
    for (const auto& line : split(text, '\n')) REQUIRE_FALSE(trimmed(line).starts_with(';'));
  }
  CHECK(text.find("mgid=ff12::1,sl=1,Q_Key=0xDEADBEEF # a group\n") != std::string::npos);
  CHECK(text.size() < 1200);
}

TEST_CASE("a port's table is held against the configuration") {
  const auto table = PartitionsFile("a=0x101,indx0 : 0x1=full ; b=0x55 : 0x1 ;").table();
  const auto of = [&](const std::vector<std::uint16_t>& held) {
    return departure(1, held, table, {0x101, 0x102});
  };
  CHECK(of({0x8101, 0x7fff, 0, 0x55, 0x8009}).empty());
  CHECK(of({0, 0xffff}).ends_with("holds [0xffff], without 0x55"));
  CHECK(of({0x101, 0x7fff, 0x55}).ends_with("as a limited member of 0x101"));
  CHECK(of({0x7fff, 0x8101, 0x55}).ends_with("0x101 is not first"));
  CHECK(of({0x8101, 0x7fff, 0x55, 0x8102}).ends_with("still with 0x102"));
  CHECK(of({0x8101, 0xffff, 0x55}).ends_with("as a full member of 0x7fff"));
  CHECK(isWideOpen({0, 0xffff, 0}));
  CHECK_FALSE(isWideOpen({0x8101, 0xffff}));
}

TEST_CASE("keys take the place of their own options, and of no other") {
  const auto options = optionsWith("# m_key 5\nm_key 0x0\nm_key_lookup TRUE\nsm_key 0x9",
                                   {{SubnetKey::Management, 0xab}, {SubnetKey::Sa, 0xcd}});
  CHECK(options ==
        "# m_key 5\nm_key 0x00000000000000ab\nm_key_lookup TRUE\nsm_key 0x9\n"
        "m_key_protection_level 2\nm_key_lease_period 60\nsa_key 0x00000000000000cd\n");
  CHECK(protectsQueries(options));
  CHECK(toolConfigFor(options) == "m_key=0x00000000000000ab\nsa_key=0x00000000000000cd\n");
  CHECK(toolConfigFor("sa_key 0x1\n").empty());
  for (const char* bad : {"", "0x", "1234", "0x1g", "0x10000000000000000", "0x1\nguid 5"})
    CHECK_FALSE(parseKey(bad));
}

}  // namespace
}  // namespace rackform::infiniband
