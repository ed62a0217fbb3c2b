#include "lab/run/namespaces.hpp"

#include <array>
#include <cerrno>
#include <cstring>

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::lab {
namespace {

/// In place, as /proc and a file that is mounted elsewhere need.
bool overwrite(const std::string& path, const std::string& text) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
}

void unshare_all() {
  constexpr int kinds = CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID;
  // Root needs no user namespace, and in one would lose sight of other users' files.
  if (::unshare(kinds) == 0) return;
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (::unshare(CLONE_NEWUSER | kinds) != 0) {
    if (errno == ENOSPC) throw Error("a limit under /proc/sys/user allows no further namespace");
    throw_system_error("create", "a user namespace");
  }
  if (!overwrite("/proc/self/setgroups", "deny") ||
      !overwrite("/proc/self/uid_map", fmt::format("{0} {0} 1", user)) ||
      !overwrite("/proc/self/gid_map", fmt::format("{0} {0} 1", group))) {
    throw_system_error("map", "this user into a user namespace");
  }
}

void bring_up_loopback() {
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq link{};
  std::memcpy(link.ifr_name, "lo", sizeof "lo");
  link.ifr_flags = IFF_UP;
  if (::ioctl(socket.get(), SIOCSIFFLAGS, &link) != 0) throw_system_error("bring up", "lo");
}

void cover(const std::string& target, const std::string& with) {
  if (::mount(with.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) != 0) {
    throw_system_error("mount over", target);
  }
}

/// A resolver daemon listens on a Unix socket, and would take the lab's questions outside.
void confine_names(const std::string& scratch) {
  write_file(scratch + "/hosts", "");
  write_hosts(scratch, {});
  cover("/etc/hosts", scratch + "/hosts");
  if (const auto settings = read_file_if_present("/etc/nsswitch.conf")) {
    std::vector<std::string> lines = split(*settings, '\n');
    std::erase_if(lines, [](const std::string& line) { return trim(line).starts_with("hosts"); });
    write_file(scratch + "/nsswitch.conf", join(lines, "\n") + "\nhosts: files\n");
    cover("/etc/nsswitch.conf", scratch + "/nsswitch.conf");
  }
  if (path_exists("/var/run/nscd/socket")) cover("/var/run/nscd/socket", "/dev/null");
}

void change_route(std::uint16_t action, std::uint16_t flags, Route kind, const Cidr& destination) {
  struct Attribute {
    rtattr header;
    std::uint32_t value;
  };
  struct {
    nlmsghdr header;
    rtmsg route;
    Attribute destination;
    Attribute device;
  } request{};
  const bool is_local = kind == Route::local;
  // An unreachable route has no device, so its message ends before that.
  request.header.nlmsg_len = sizeof request - (is_local ? 0 : sizeof(Attribute));
  request.header.nlmsg_type = action;
  request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
  request.route.rtm_family = AF_INET;
  request.route.rtm_dst_len = static_cast<unsigned char>(destination.prefix);
  request.route.rtm_table = RT_TABLE_LOCAL;
  request.route.rtm_protocol = RTPROT_STATIC;
  request.route.rtm_scope = is_local ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE;
  request.route.rtm_type = is_local ? RTN_LOCAL : RTN_UNREACHABLE;
  request.destination = {{sizeof(Attribute), RTA_DST}, htonl(destination.range().first.bits)};
  request.device = {{sizeof(Attribute), RTA_OIF}, ::if_nametoindex("lo")};

  struct {
    nlmsghdr header;
    nlmsgerr result;
  } reply{};
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (::send(kernel.get(), &request, request.header.nlmsg_len, 0) > 0 &&
      ::recv(kernel.get(), &reply, sizeof reply, 0) > 0) {
    errno = -reply.result.error;
  }
  if (errno != 0) throw_system_error("change the route to", destination.str());
}

}  // namespace

void enter_namespaces(const std::string& scratch) {
  unshare_all();
  // Or the mounts below would show outside too.
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    throw_system_error("make", "a private mount namespace");
  }
  bring_up_loopback();
  add_route(Route::local, {Ipv4{}, 0});
  confine_names(scratch);
}

void mount_own_proc() {
  // Containers that mask parts of /proc refuse this. Only tools such as ps then notice.
  ::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr);
}

void write_hosts(const std::string& scratch, const std::map<std::string, Ipv4>& names) {
  std::array<char, 256> own_name{};
  ::gethostname(own_name.data(), own_name.size() - 1);
  std::string text = "127.0.0.1 localhost\n";
  for (const auto& [name, address] : names) text += address.str() + " " + name + "\n";
  if (!names.contains(own_name.data())) text += fmt::format("127.0.1.1 {}\n", own_name.data());
  const std::string path = scratch + "/hosts";
  if (!overwrite(path, text) || ::truncate(path.c_str(), std::ssize(text)) != 0) {
    throw_system_error("write", path);
  }
}

void add_route(Route kind, const Cidr& destination) {
  change_route(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE, kind, destination);
}

void remove_route(Route kind, const Cidr& destination) {
  change_route(RTM_DELROUTE, 0, kind, destination);
}

bool allow_listening_anywhere() { return overwrite("/proc/sys/net/ipv4/ip_nonlocal_bind", "1"); }

}  // namespace slipway::lab
