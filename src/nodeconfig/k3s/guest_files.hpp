#pragma once

// The scripts and units that every k3s node gets. They hold nothing from the fleet file: what
// varies is in /etc/slipway/first-boot.env.

#include <string_view>

namespace slipway::nodeconfig::guest_files {

/// A unit rather than a command of cloud-init's, so that it outlives a failed download or a reboot.
inline constexpr std::string_view install_unit = R"([Unit]
Description=Install k3s
Wants=network-online.target
After=network-online.target
ConditionPathExists=!/etc/slipway/installed

[Service]
EnvironmentFile=/etc/slipway/first-boot.env
ExecStart=/etc/slipway/install-k3s
Restart=on-failure
RestartSec=15
StandardOutput=append:/var/log/slipway-first-boot.log

[Install]
WantedBy=multi-user.target
)";

inline constexpr std::string_view install_script = R"sh(#!/bin/sh
set -eu
# cloud-init tries its packages once, and goes on without any if one fails.
missing=
for package in $PACKAGES; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' && continue
  apt-get -qq update || true
  DEBIAN_FRONTEND=noninteractive apt-get -qq install "$package" || missing="$missing $package"
done
systemctl start --no-block qemu-guest-agent 2>/dev/null || true
[ -z "$missing" ] || { echo "cannot install these packages:$missing"; exit 1; }
systemctl enable --now iscsid 2>/dev/null || true
for path in $DATA_MOUNTS; do
  mountpoint -q "$path" || { echo "the data disk is not mounted at $path"; exit 1; }
done

# An image that has the installer and this release needs no download.
installer=/usr/local/share/k3s/install.sh
if [ ! -s "$installer" ]; then
  installer=$(mktemp)
  curl -fsSL --connect-timeout 20 -o "$installer" https://get.k3s.io
fi
if k3s --version 2>/dev/null | grep -qF " $INSTALL_K3S_VERSION "; then
  export INSTALL_K3S_SKIP_DOWNLOAD=true
fi
INSTALL_K3S_SKIP_START=true sh "$installer"

systemctl start --no-block "$SERVICE"
until systemctl is-active -q "$SERVICE"; do
  sleep 10
  journalctl -q -u "$SERVICE" -n 2 -o cat --no-pager
done
echo "k3s is running"
touch "$DONE_MARK"
)sh";

/// cloud-init would do this at each boot, but is turned off after the first.
inline constexpr std::string_view grow_unit = R"([Unit]
Description=Grow the root file system to fill its disk
Before=k3s.service k3s-agent.service

[Service]
Type=oneshot
ExecStart=/etc/slipway/grow-root

[Install]
WantedBy=multi-user.target
)";

inline constexpr std::string_view grow_script = R"sh(#!/bin/sh
device=$(readlink -f "$(findmnt -nvo SOURCE /)")
number=/sys/class/block/${device##*/}/partition
[ -e "$number" ] || exit 0
# growpart fails when there is nothing to gain.
growpart "/dev/$(lsblk -ndo PKNAME "$device")" "$(cat "$number")" || exit 0
exec /lib/systemd/systemd-growfs /
)sh";

}  // namespace slipway::nodeconfig::guest_files
