#include "base/name_lookup.hpp"

#include <array>

#include <netdb.h>

namespace slipway {

std::vector<Ipv4> look_up_name(const std::string& name) {
  addrinfo wanted{};
  wanted.ai_family = AF_INET;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (::getaddrinfo(name.c_str(), nullptr, &wanted, &found) != 0) return {};
  std::vector<Ipv4> addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                  NI_NUMERICHOST);
    if (const auto address = Ipv4::parse(text.data())) addresses.push_back(*address);
  }
  ::freeaddrinfo(found);
  return addresses;
}

}  // namespace slipway
