#include "tests/real_talos/guest.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "nodeconfig/seed/seed.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {

QemuGuest::QemuGuest(const std::string& folder) : registry_(join_path(folder, "images")) {
  make_drives();
  // Under emulation the kernel needs pclmulqdq beside aes. Debian's kernel has no policy for
  // SELinux, and does not by itself panic on an oops, as the kubelet demands.
  std::vector<std::string> arguments =
      split(fmt::format(
                "{qemu} -accel tcg,thread=multi -nodefaults -display none -smp 2 -m 4096 "
                "-cpu qemu64,+aes,+popcnt,+pni,+sse4.1,+sse4.2,+ssse3,+pclmulqdq -smbios "
                "type=1,uuid={uuid} "
                "-kernel {folder}/vmlinuz -initrd {folder}/initramfs -serial file:console -device "
                "VGA,id=vga,bus=pci.0,addr=0x2 "
                "-device pci-bridge,id=pci.3,chassis_nr=3,bus=pci.0,addr=0x5 "
                "-chardev socket,path=agent,server=on,wait=off,id=qga0 -device "
                "virtio-serial,id=qga0,bus=pci.0,addr=0x8 "
                "-device virtserialport,chardev=qga0,name=org.qemu.guest_agent.0 "
                "-drive file=cidata,if=none,id=drive-ide2,media=cdrom -device "
                "ide-cd,bus=ide.1,unit=0,drive=drive-ide2,id=ide2 "
                "-device virtio-net-pci,mac={mac},netdev=net0,bus=pci.0,addr=0x12,id=net0,romfile=",
                fmt::arg("qemu", tool("qemu-system-x86_64")), fmt::arg("uuid", uuid),
                fmt::arg("folder", folder), fmt::arg("mac", mac)),
            ' ');
  for (const int slot : {0, 1}) {
    arguments.insert(
        arguments.end(),
        {"-device",
         fmt::format("virtio-scsi-pci,id=virtioscsi{},bus=pci.3,addr={}", slot, slot + 1), "-drive",
         fmt::format("file=disk{0},if=none,id=drive-scsi{0},format=raw,cache=unsafe,discard=on",
                     slot),
         "-device",
         fmt::format("scsi-hd,bus=virtioscsi{0}.0,channel=0,scsi-id=0,lun={0},drive=drive-scsi{0},"
                     "id=scsi{0},rotation_rate=1",
                     slot)});
  }
  arguments.insert(
      arguments.end(),
      {"-netdev",
       fmt::format("user,id=net0,restrict=on,net=10.0.0.0/"
                   "24,host=10.0.0.1,hostfwd=tcp:{0}:50000-{1}:50000,hostfwd=tcp:{0}:6443-{1}:6443,"
                   "guestfwd=tcp:10.0.0.9:5000-cmd:{2} - TCP:127.0.0.1:{3}",
                   forwarded_address, own_address, tool("socat"), registry_.port()),
       "-append",
       "talos.platform=nocloud console=tty1 console=ttyS0 net.ifnames=0 init_on_alloc=1 "
       "slab_nomerge pti=on printk.devkmsg=on "
       "selinux=0 apparmor=0 oops=panic talos.dashboard.disabled=1"});
  qemu_.emplace(lab::ChildOptions{
      .arguments = arguments, .log_file = files_ / "qemu.log", .directory = files_.path()});
}

void QemuGuest::make_drives() const {
  for (const auto& [name, size] : {std::pair("disk0", 32 * gib), {"disk1", 2 * gib}}) {
    write_file(files_ / name, "");
    std::filesystem::resize_file(files_ / name, size);
  }
  // As an imported image has them. META is what tells Talos that it is installed.
  const CommandResult result = run({.arguments = {tool("sfdisk"), files_ / "disk0"},
                                    .input = "label: "
                                             "gpt\nsize=100M,type=U,name=EFI\nsize=1M,name="
                                             "BIOS\nsize=100M,name=BOOT\nsize=1M,name=META\n"});
  if (result.status != 0) throw Error(result.err);
  const nodeconfig::Seed drive{
      Secret("#cloud-config\nhostname: c-cp-1\nmanage_etc_hosts: true\nfqdn: c-cp-1\nchpasswd:\n  "
             "expire: False\nusers:\n  - default\npackage_upgrade: true\n"),
      "instance-id: 0\n",
      fmt::format("version: 1\nconfig:\n    - type: physical\n      name: eth0\n      mac_address: "
                  "'{}'\n      subnets:\n      - type: static\n"
                  "        address: '{}'\n        netmask: '255.255.255.0'\n        gateway: "
                  "'10.0.0.1'\n    - type: nameserver\n      address:\n      - '10.0.0.1'\n",
                  to_lower(mac), own_address)};
  write_file(files_ / "cidata", nodeconfig::seed_iso(drive).reveal());
}

Value QemuGuest::ask_agent(const std::string& command, const Value& arguments) const {
  const CommandResult result = run(
      {.arguments = {tool("socat"), "-T", "3", "-,ignoreeof", "UNIX-CONNECT:" + files_ / "agent"},
       .input = to_json(Value::map({{"execute", command}, {"arguments", arguments}})) + "\n"});
  return try_parse_json(result.out);
}

}  // namespace slipway::test
