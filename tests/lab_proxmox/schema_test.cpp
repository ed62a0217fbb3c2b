// The simulator's own tables against the schemas that Proxmox generates, and the checker itself.

#include "base/text.hpp"
#include "lab/proxmox/call.hpp"
#include "tests/lab_proxmox/rig.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/pve_schema/named_formats.hpp"
#include "tests/support/pve_schema/pve_schema.hpp"
#include "tests/support/pve_schema/values.hpp"

namespace slipway::lab::proxmox {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Between them, these pass and fail every pattern and named format.
const std::vector<std::string> probes = split(
    "1|100|a|ab|a_b|a.b|a b|a;b|a:b|a/b|-a|A+|%20|8G|+1.5T|8Gi|10.0.0.1|none|/dev/ttyS0|socket|"
    "scsi0|local:iso/a.iso|ops@pve|ops@pve!ci|https://a/b|ftp://a|q35|pc-q35-9.2+pve1|pc-9|2-4;7|"
    "0x0123456789abcdef|02:00:00:00:00:01|01:00:00:00:00:01|now|2026-01-02|net0=1500|images|disk|"
    "0b6c3f1e-2a4d-4e5f-8a9b-0c1d2e3f4a5b|046d:c52b|VM.Audit|vm:100|abcdefghijklmnopq",
    '|');

std::map<std::string, Value> by_slot(const Value& properties) {
  std::map<std::string, Value> all;
  for (const auto& [key, rule, mark] : properties.entries()) {
    if (!key.ends_with("[n]")) all[key] = rule;
    const std::string family = key.substr(0, key.size() - 3);
    for (int slot = 0; key.ends_with("[n]") && slot < test::pve_slot_count(family); ++slot) {
      // The first slot stands for the others, which need only be there.
      all[family + std::to_string(slot)] = slot == 0 ? rule : Value();
    }
  }
  return all;
}

void compare(const Rules& rules, const Value& properties, const std::string& place,
             bool is_partial);

void compare_verdicts(Rule rule, Value real, const std::string& place) {
  rule.needs.clear();
  real.erase("requires");
  for (const std::string& probe : probes) {
    EXPECT_EQ(check_settings({{"key", rule}}, {{"key", probe}}).empty(),
              test::check_pve_arguments(Value::map({{"key", real}}), {{"key", {probe}}}).empty())
        << place << " = " << probe;
  }
}

void compare(const Rule& rule, const Value& real, const std::string& place) {
  EXPECT_EQ(rule.alias, real["alias"].text()) << place;
  EXPECT_EQ(rule.key_alias, real["keyAlias"].text()) << place;
  if (!rule.alias.empty()) return;
  const std::map<std::string, std::string> types = {{"text", "string"},
                                                    {"int", "integer"},
                                                    {"real", "number"},
                                                    {"bool", "boolean"},
                                                    {"list", "array"}};
  EXPECT_EQ(types.at(rule.type), real["type"].text()) << place;
  EXPECT_EQ(rule.is_required, !real["optional"].is_true()) << place;
  EXPECT_EQ(rule.is_default_key, real["default_key"].is_true()) << place;
  EXPECT_EQ(rule.needs, real["requires"].text()) << place;
  const bool is_text = rule.type == "text";
  EXPECT_EQ(rule.minimum, real[is_text ? "minLength" : "minimum"].to_int()) << place;
  EXPECT_EQ(rule.maximum, real[is_text ? "maxLength" : "maximum"].to_int()) << place;
  const std::vector<std::string> choices = real["enum"].to_strings();
  EXPECT_EQ(std::set(rule.choices.begin(), rule.choices.end()),
            std::set(choices.begin(), choices.end()))
      << place;
  if (real["format"].is_map()) {
    ASSERT_NE(rule.properties, nullptr) << place;
    compare(*rule.properties, real["format"], place + ".", false);
  } else if (is_text && real["format"].text() != "pve-qm-ide") {
    compare_verdicts(rule, real, place);
  }
}

void compare(const Rules& rules, const Value& properties, const std::string& place,
             bool is_partial) {
  const std::map<std::string, Value> real = by_slot(properties);
  for (const auto& [key, rule] : rules) {
    if (!real.contains(key)) {
      ADD_FAILURE() << "only the simulator has " << place << key;
    } else if (!real.at(key).is_null()) {
      compare(rule, real.at(key), place + key);
    }
  }
  for (const auto& entry : real) {
    EXPECT_TRUE(is_partial || rules.contains(entry.first)) << "missing " << place << entry.first;
  }
}

/// A declared permission in the notation of Route::gate; "" for the kinds that it lacks.
std::string gate_of(const Value& check) {
  const std::string& kind = check[0].text();
  if (kind == "perm") {
    return check[1].text() + " " +
           join(check[2].to_strings(), check[3] == Value("any") ? "|" : "+");
  }
  if (kind != "and" && kind != "or") return {};
  std::vector<std::string> parts;
  for (std::size_t index = 1; index < check.size(); ++index) parts.push_back(gate_of(check[index]));
  return is_one_of("", parts) ? "" : join(parts, " " + kind + " ");
}

TEST(ProxmoxSchema, TheSimulatorsTablesAgreeWithIt) {
  REQUIRE_UPSTREAM();
  for (const int major : {8, 9}) {
    for (const Route& route : routes(major)) {
      const std::string place = std::to_string(major) + " " + route.method + " " + route.path + " ";
      const Value& real = test::pve_schema(major)[route.path][route.method];
      if (real.is_null() && test::pve_schema_omits(route.path)) continue;
      ASSERT_TRUE(real.is_map()) << place;
      // The lab lets clients change only a storage's content, nodes and state.
      const bool is_partial = route.method == "PUT" && route.path == "/storage/{storage}";
      compare(route.rules, real["parameters"]["properties"], place, is_partial);
      if (route.path.starts_with("/access/users")) continue;
      EXPECT_EQ(route.gate, gate_of(real["permissions"]["check"])) << place;
    }
    Rig rig(rich_setup(major));
    const Value& known =
        test::pve_schema(major)["/access/roles/{roleid}"]["GET"]["returns"]["properties"];
    const Value all = rig.data("GET /access/roles/Administrator");
    EXPECT_EQ(all.size(), known.size());
    for (const auto& privilege : known.entries()) EXPECT_TRUE(all.contains(privilege.key));
  }
}

TEST(ProxmoxSchema, TheCheckerNamesEachViolation) {
  REQUIRE_UPSTREAM();
  const Rig rig;
  const std::vector<Step> cases = {
      {create + "scsi30=zfs:1,ssd=on net0=virtio=02:00:00:00:00:01,tag=4 boot=order=scsi30;net0 "
                "smbios1=base64=1,serial=YQ== tags=a;b ipconfig0=ip=dhcp cpu=host memory=1024",
       ""},
      {"DELETE Slocal/content/local:iso/a.iso", ""},
      {"POST V100/agent/exec command=a command=b", ""},
      {"GET /nothing", "no such path"},
      {"PATCH /version", "no such method"},
      {"POST /access/ticket username=a password=b", "not open to API tokens"},
      {"POST N/qemu", "vmid: is required"},
      {"GET V99/config", "vmid: is below the minimum 100"},
      {create + "scsi31=zfs:1", "scsi31: is not a known key"},
      {create + "cores=1 cores=2", "cores: is given more than once"},
      {create + "onboot=true", "onboot: is not of type boolean"},
      {create + "cpulimit=129", "cpulimit: is above the maximum 128"},
      {create + "bios=uefi", "bios: is not one of seabios, ovmf"},
      {create + "force=1", "force: needs archive"},
      {create + "name=a_b", "name: is not a valid dns-name"},
      {create + "tags=a;b:c", "tags: is not a valid pve-tag-list"},
      {create + "virtio0=zfs:1,ssd=1", "virtio0.ssd: is not a known key"},
      {create + "scsi0=zfs:1,vendor=ninechars", "scsi0.vendor: does not match"},
      {create + "net0=bridge=vmbr0", "net0.model: is required"},
      {create + "ipconfig0=gw=10.0.0.1", "ipconfig0.gw: needs ip"},
      {create + "description=" + std::string(8193, 'a'), "description: is too long"},
  };
  for (const int major : {8, 9}) {
    for (const auto& [call, problem] : cases) {
      const auto found = test::pve_schema_violations(major, rig.request(call));
      if (problem.empty()) {
        EXPECT_THAT(found, IsEmpty()) << call;
      } else {
        EXPECT_THAT(found, ElementsAre(HasSubstr(problem))) << call;
      }
    }
  }
  EXPECT_THAT(test::pve_schema_violations(9, rig.request(create + "allow-ksm=1")), IsEmpty());
  EXPECT_EQ(test::pve_schema_violations(8, rig.request(create + "allow-ksm=1")).size(), 1);

  HttpRequest request = rig.request(create + "name=a");
  request.body += "&agent=enabled=1";
  EXPECT_THAT(test::pve_schema_violations(9, request), ElementsAre(HasSubstr("has a raw ; or =")));
  request = rig.upload_request("local", {{"content", "iso"}}, "a.iso", "bytes");
  EXPECT_THAT(test::pve_schema_violations(9, request), IsEmpty());
  request = rig.upload_request(
      "local", {{"content", "iso"}, {"checksum", "0"}, {"checksum-algorithm", "md5"}}, "a.iso",
      "b");
  EXPECT_THAT(test::pve_schema_violations(9, request), ElementsAre(HasSubstr("not in the order")));
}

}  // namespace
}  // namespace slipway::lab::proxmox
