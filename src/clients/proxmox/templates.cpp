#include "clients/proxmox/templates.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "clients/proxmox/replies.hpp"

namespace slipway::proxmox {
namespace {

std::string path_of_vm(const VmPlace& vm) {
  return fmt::format("/nodes/{}/qemu/{}", percent_encode(vm.host), vm.vmid);
}

}  // namespace

Upid clone_vm(Api& api, const VmPlace& source, int new_vmid, const Settings& settings) {
  Parameters parameters = {{"newid", std::to_string(new_vmid)}, {"full", "1"}};
  parameters.insert(parameters.end(), settings.begin(), settings.end());
  return to_upid(api.post(path_of_vm(source) + "/clone", parameters));
}

Upid migrate_vm(Api& api, const VmPlace& vm, const std::string& target,
                const std::string& storage) {
  Parameters parameters = {{"target", target}};
  if (!storage.empty()) parameters.emplace_back("targetstorage", storage);
  return to_upid(api.post(path_of_vm(vm) + "/migrate", parameters));
}

Upid convert_to_template(Api& api, const VmPlace& vm) {
  return to_upid(api.post(path_of_vm(vm) + "/template"));
}

std::optional<std::string> read_guest_file(Api& api, const VmPlace& vm, const std::string& path,
                                           std::optional<Bytes> count) {
  Parameters parameters = {{"file", path}};
  if (count) parameters.emplace_back("count", std::to_string(*count));
  const std::string call = path_of_vm(vm) + "/agent/file-read";
  try {
    const Value reply = api.get(call, parameters);
    if (!reply["content"].is_scalar()) throw_unexpected(call);
    return reply["content"].text();
  } catch (const ApiError& error) {
    if (!contains(error.what(), "failed to open file")) throw;
    return std::nullopt;
  }
}

}  // namespace slipway::proxmox
