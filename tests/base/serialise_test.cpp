#include "base/serialise.hpp"

#include <map>
#include <set>

#include <gmock/gmock.h>

#include "base/ipv4.hpp"
#include "base/json.hpp"
#include "tests/support/errors.hpp"

namespace slipway {
namespace {

BOOST_DEFINE_ENUM_CLASS(Shade, dark, very_light_grey)

struct Lamp {
  std::string name;
  int watts = 0;
};

struct Room {
  Shade shade = Shade::dark;
  std::optional<Ipv4> address;
  std::map<Cidr, std::set<std::string>> guests;
  bool is_locked = false;
  std::vector<Lamp> lamps;
  Secret code;
};

}  // namespace

template <>
void Fields::list(Lamp& item) {
  required("watts", item.watts);
}

template <>
void Fields::list(Room& item) {
  always("shade", item.shade);
  always("address", item.address);
  if_set("guests", item.guests);
  if_set("locked", item.is_locked);
  by_name("lamps", item.lamps, &Lamp::name);
  inside("door").always("code", item.code);
}

namespace {

TEST(Serialiser, WritesKeysInTheirOrderAndReadsThemBack) {
  const std::string empty = R"({"shade":"dark","address":null,"door":{"code":""}})";
  EXPECT_EQ(to_json(serialise(Room())), empty);
  EXPECT_EQ(to_json(serialise(deserialised<Room>(Value()))), empty);

  const std::string full =
      R"({"shade":"veryLightGrey","address":"10.0.0.1","guests":{"10.0.0.0/8":["a","b"]},)"
      R"("locked":true,"lamps":{"z":{"watts":5},"a":{"watts":0}},"door":{"code":"x"}})";
  const auto room = deserialised<Room>(parse_json(full));
  EXPECT_EQ(room.shade, Shade::very_light_grey);
  EXPECT_EQ(room.lamps.at(0).name, "z");
  EXPECT_EQ(to_json(serialise(room)), full);
  EXPECT_THAT(words_of<Shade>(), testing::ElementsAre("dark", "veryLightGrey"));
}

TEST(Serialiser, RefusesDamageAndQuotesNoValue) {
  for (const char* text : {R"({"shade":"hunter2"})", R"({"address":"hunter2"})",
                           R"({"lamps":{"a":{}}})", R"({"lamps":{"a":{"watts":"hunter2"}}})"}) {
    const Error error = test::error_from([&] { deserialised<Room>(parse_json(text)); });
    EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace slipway
