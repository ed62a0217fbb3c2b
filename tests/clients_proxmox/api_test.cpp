#include "clients/proxmox/api.hpp"

#include <gmock/gmock.h>

#include "clients/proxmox/api_error.hpp"
#include "clients/proxmox/property_string.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/hooked_transport.hpp"

namespace slipway::proxmox {
namespace {

using test::error_from;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class ProxmoxApi : public testing::Test {
 protected:
  void first_endpoint_fails(TransportError::Cause cause) {
    http.hook = [this, cause](const HttpRequest& request) {
      hosts.push_back(Url::parse(request.url)->host);
      if (hosts.back() == "a") throw TransportError(cause, "no answer");
      return HttpResponse{.body = R"({"data": 1})"};
    };
  }
  Error error_for(const HttpResponse& response) {
    http.hook = [response](const HttpRequest& /*request*/) { return response; };
    return error_from([&] { api.get("/version"); });
  }

  std::vector<std::string> hosts;
  test::HookedTransport http;
  Api api{http, {{"https://a:8006", "https://b:8006"}, {}, Secret("me@pve!ci=hunter2")}};
};

TEST_F(ProxmoxApi, FailsOverAndStaysWithTheEndpointThatAnswered) {
  first_endpoint_fails(TransportError::Cause::unreachable);
  api.post("/nodes/a/qemu");
  api.get("/version");
  EXPECT_THAT(hosts, ElementsAre("a", "b", "b"));
}

TEST_F(ProxmoxApi, SendsAReadAgainButNeverAWriteThatMayHaveRun) {
  first_endpoint_fails(TransportError::Cause::interrupted);
  EXPECT_THROW(api.post("/nodes/a/qemu"), ApiError);
  EXPECT_EQ(api.get("/version"), Value(1));
  EXPECT_THAT(hosts, ElementsAre("a", "a", "b"));
}

TEST_F(ProxmoxApi, SaysWhatProxmoxSaidWhereverItSaidIt) {
  EXPECT_THAT(error_for({500, "only in the status line", {}, R"({"data":null})"}).what(),
              HasSubstr("only in the status line"));
  EXPECT_THAT(error_for({400, "", {}, R"({"errors":{"cores":"too many"}})"}).what(),
              HasSubstr("cores: too many"));
  EXPECT_THAT(error_for({200, "", {}, "<html>"}).hint(), HasSubstr("8006"));
  EXPECT_THAT(error_for({401}).what(), AllOf(HasSubstr("me@pve!ci"), Not(HasSubstr("hunter2"))));
}

TEST_F(ProxmoxApi, RefusesATokenWithoutItsIdAndDoesNotShowIt) {
  const Error error = error_from([&] { const Api bad(http, {{}, {}, Secret("hunter2")}); });
  EXPECT_EQ(error.kind(), ErrorKind::bad_input);
  EXPECT_THAT(error.what(), Not(HasSubstr("hunter2")));
}

TEST(PropertyStrings, ReadTheSameInAnyOrder) {
  EXPECT_EQ(PropertyString::parse("ssd=1,file=lvm:vm-1-disk-0,size=4G", "file").str(),
            PropertyString::parse("lvm:vm-1-disk-0,size=4G,ssd=1", "file").str());
}

TEST(PropertyStrings, KeepAVolumeWithAnEqualsSignInItsName) {
  const char* text = "file=local:iso/a=b.iso,media=cdrom";
  EXPECT_EQ(PropertyString::parse(text, "file").str(), text);
}

TEST(PropertyStrings, RefuseTextThatWouldAddAKey) {
  for (const char* text : {"a,backup=0", "a\nb"}) {
    EXPECT_THROW(PropertyString().set("serial", text), Error);
    EXPECT_THROW(PropertyString().set_head(text), Error);
  }
}

}  // namespace
}  // namespace slipway::proxmox
