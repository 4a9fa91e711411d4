#!/usr/bin/env bash
# Runs train.py in the sandbox of the dev stack, kills one of its hosts, and shows it finish.
set -eu

if [[ $(uname) != Linux ]]; then
  echo "The rest of the demo runs a job, which the sandbox can do only on Linux."
  exit
fi

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

# Prints a log's lines up to the first that matches.
up_to() {
  local line
  while IFS= read -r line; do
    echo "$line"
    [[ $line =~ $1 ]] && return
  done
  return 1
}

# An earlier demo may have been stopped half way, and has left its checkpoints.
slicefleet sandbox break dev dev-np-1 --repair >/dev/null
checkpoints=/mnt/checkpoints/demo-$(date +%s)

show slicefleet job submit dev demo --sandbox --replace --slices 2 \
  --code "$(dirname "$0")" --mount checkpoints \
  -- python3 train.py --steps 60 --checkpoints "$checkpoints"
printf '\n$ %s\n' "slicefleet job logs dev demo --sandbox --follow"
up_to 'step: 5,' < <(slicefleet job logs dev demo --sandbox --follow 2>/dev/null)
show slicefleet sandbox break dev dev-np-1
show slicefleet job logs dev demo --sandbox --follow
show slicefleet job wait dev demo --sandbox
show slicefleet job why dev demo --sandbox
show slicefleet sandbox break dev dev-np-1 --repair
