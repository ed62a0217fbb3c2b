#include "machine/vm/media.hpp"

#include <fmt/core.h>

namespace slipway::vm {

SeedUpload::SeedUpload(Vm& vm, std::function<Secret()> make_iso)
    : Resource({vm.spec().cluster, "media", vm.spec().name}),
      vm_(vm),
      make_iso_(std::move(make_iso)) {}

engine::Outcome SeedUpload::act(const engine::ReportTransfer& /*report*/) {
  if (vm_.record().phase == Phase::built || vm_.is_running()) return engine::Done{};
  if (auto outcome = vm_.unsettled()) {
    if (std::holds_alternative<engine::Failed>(*outcome)) has_uploaded_ = false;
    return *outcome;
  }
  // One left by an earlier run may be cut short or out of date, and is small enough to send again.
  if (has_uploaded_) return engine::Done{"first-boot ISO stored"};
  // One whose reply was lost could otherwise end after the ISO has been deleted, and bring it back.
  if (auto waiting = vm_.await_earlier_upload()) return *waiting;
  vm_.commit([&](VmRecord& record) {
    if (record.seed) return;
    record.seed = {record.host, vm_.spec().site.image_storage, "iso",
                   fmt::format("slipway-{}-{}.iso", record.nonce, record.node)};
  });
  engine::Waiting waiting =
      vm_.watch(proxmox::upload_file(vm_.api(), *vm_.record().seed, {.bytes = make_iso_()}));
  has_uploaded_ = true;
  return waiting;
}

MediaCleanup::MediaCleanup(const std::string& cluster, Vm& vm)
    : Resource({cluster, "media", vm.record().node}), vm_(vm) {}

engine::Observation MediaCleanup::observe() {
  return has_media() ? vm_.observe() : engine::Observation();
}

engine::Diff MediaCleanup::diff() const {
  if (!has_media() || vm_.is_condemned() || vm_.state() != Vm::State::ours) return {};
  return {
      .changes = {{address(), engine::Action::remove, "its ISO is needed only until it joins"}}};
}

engine::Outcome MediaCleanup::act(const engine::ReportTransfer& /*report*/) {
  if (!has_media()) return engine::Done{};
  if (auto outcome = vm_.unsettled()) return *outcome;
  engine::Outcome outcome = vm_.clear_media();
  if (auto* done = std::get_if<engine::Done>(&outcome)) done->detail.insert(0, "ISO removed");
  return outcome;
}

bool MediaCleanup::has_media() const {
  return vm_.record().seed || !vm_.record().install_media.empty();
}

}  // namespace slipway::vm
