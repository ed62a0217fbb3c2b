// Refusals that real hosts word or deliver in a way of their own.

#include <functional>
#include <optional>

#include <gmock/gmock.h>

#include "clients/proxmox/api_error.hpp"
#include "clients/proxmox/files.hpp"
#include "clients/proxmox/templates.hpp"
#include "lab/proxmox/simulator.hpp"
#include "lab/site/manual_clock.hpp"

namespace slipway::proxmox {
namespace {

class Refused : public testing::Test, private HttpTransport {
 protected:
  static std::optional<ApiError::Cause> cause_of(const std::function<void()>& call) {
    try {
      call();
    } catch (const ApiError& error) {
      return error.cause();
    }
    return std::nullopt;
  }

  void upload() {
    upload_file(
        api, {.host = "pve1", .storage = "local", .content = "iso", .name = "a.iso"},
        {.content = {}, .name = {}, .bytes = Secret(std::string(std::size_t{1} << 20, 'x'))});
  }

  ManualClock clock;
  lab::proxmox::Simulator pve{lab::proxmox::default_setup(), clock, {}, {}};
  Api api{*this, {{"https://pve1:8006"}, {}, Secret(pve.setup().api_token())}};

 private:
  HttpResponse send(const HttpRequest& request) override { return pve.handle("pve1", request); }
};

TEST_F(Refused, AnUploadIsToldFromALostReply) {
  pve.faults().requests.push_back({.method = "POST", .path = "*/upload"});
  pve.faults().requests.back().effect = lab::proxmox::RequestFault::Effect::lose_reply;
  EXPECT_EQ(cause_of([&] { upload(); }), ApiError::Cause::no_answer);
  pve.administer("PUT", "/access/acl",
                 {{"path", "/storage/local"}, {"roles", "PVEAuditor"}, {"users", "slipway@pve"}});
  EXPECT_EQ(cause_of([&] { upload(); }), ApiError::Cause::denied);
}

TEST_F(Refused, ACloneOfATemplateThatHasMovedIsWorthAnotherLook) {
  pve.administer("POST", "/nodes/pve2/qemu", {{"vmid", "9000"}, {"template", "1"}});
  EXPECT_EQ(cause_of([&] { clone_vm(api, {.host = "pve1", .vmid = 9000}, 100, {}); }),
            ApiError::Cause::no_such_vm);
}

}  // namespace
}  // namespace slipway::proxmox
