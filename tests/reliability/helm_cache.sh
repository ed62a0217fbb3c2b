#!/bin/sh
# Stands on the PATH as `helm`. Thousands of runs here ask it the same few things, and it takes a
# tenth of a second to start, so HELM_ITSELF answers each once and HELM_ANSWERS keeps that.
set -eu

# The mirror's port and the chart's folder differ from run to run.
key() {
  sed -e 's|http://[^/ ]*||g' -e 's|[^ ]*/chart[/ ]||g' | sha256sum | cut -c1-32
}

if [ "$1" = pull ]; then
  folder=${2#--destination=}
  answer=$HELM_ANSWERS/$(echo "$*" | key)
  if [ -d "$answer" ]; then exec cp "$answer"/* "$folder"; fi
  "$HELM_ITSELF" "$@"
  exec cp -r "$folder" "$answer"
fi
values=$(cat)
answer=$HELM_ANSWERS/$(printf '%s\n' "$*" "$values" | key)
if [ ! -f "$answer" ]; then
  printf '%s\n' "$values" | "$HELM_ITSELF" "$@" >"$answer.part"
  mv "$answer.part" "$answer"
fi
exec cat "$answer"
