# shellcheck shell=bash
# Source it inside a lab. A real engine speaks SSH itself, so where SLIPWAY_TEST_SSHD names OpenSSH's
# server, this serves the fleet's git remote with it. It needs root.
remote=$(git remote get-url origin)
if [[ -n ${SLIPWAY_TEST_SSHD-} && $remote != *://* ]]; then
  user=${remote%%@*} host=${remote#*@}
  host=${host%%:*}
  ssh-keygen -q -t ed25519 -N '' -f ~/host_key
  (umask 077 && printf '%s\n' "$GIT_SSH_KEY" >~/client_key)
  ssh-keygen -y -f ~/client_key >~/authorized_keys
  GIT_KNOWN_HOSTS="$host $(cut -d' ' -f1,2 ~/host_key.pub)"
  export GIT_KNOWN_HOSTS
  # These two mounts are the lab's alone.
  { cat /etc/passwd && echo "$user:*:0:0::$HOME:/bin/sh"; } >~/passwd
  mount --bind ~/passwd /etc/passwd
  mount -t tmpfs tmpfs /run && mkdir /run/sshd
  "$SLIPWAY_TEST_SSHD" -f /dev/null -h ~/host_key -o "ListenAddress $host" -o 'StrictModes no' \
    -o "AuthorizedKeysFile $HOME/authorized_keys" -o "ForceCommand git upload-pack $HOME/../remote.git"
fi
