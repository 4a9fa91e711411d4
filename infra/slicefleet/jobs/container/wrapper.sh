# The container's first process: runs the shell line in $1, and passes SIGTERM on to all of it.
# It needs only bash. Kubernetes rewrites `$$` and `$(`, so neither is used here.
# Variables are prefixed where the command would otherwise inherit them over the user's own.

running() {
  local stat
  read -r stat <"/proc/$1/stat" && [[ ${stat##*) } != Z* ]]
} 2>/dev/null

# The `tee` in `train | tee log` ends with its input. Ended sooner, it would break the pipe under
# a trainer that is saving a checkpoint.
is_filter() {
  local name
  read -r name <"/proc/$1/comm" && [[ -p /proc/$1/fd/0 ]] &&
    [[ $name =~ ^(tee|cat|e?grep|sed|[gm]?awk|ts|tr|cut|tail|sort|uniq|gzip|jq)$ ]]
} 2>/dev/null

# By parent and not by process group, which `timeout` and many launchers leave.
find_descendants() {
  local file stat fields children=() index=0
  for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" && [[ ${stat%% *} != "$_sf_relay" ]] || continue
    fields=(${stat##*) })
    children[fields[1]]+=" ${stat%% *}"
  done
  descendants=(${children[BASHPID]})
  while ((index < ${#descendants[@]})); do
    descendants+=(${children[descendants[index++]]})
  done
} 2>/dev/null

_sf_stopping= _sf_relay=
trap '_sf_stopping=1' TERM INT
export PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1}
printf 'slicefleet start: %(%FT%T%z)T\n' -1

if [[ $SLICEFLEET_REPORTER ]]; then
  export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}${SLICEFLEET_REPORTER%/*}
  exec 3> >(trap '' TERM INT; python3 "$SLICEFLEET_REPORTER" || cat) 4>&3
  _sf_relay=$!
else
  exec 3>&1 4>&2
fi

(
  trap - TERM INT QUIT
  if [[ $SLICEFLEET_CODE ]]; then
    tar -xmzf "$SLICEFLEET_CODE" --no-same-owner || exit
  fi
  # With a trap, the line's shell outlives the running command and exits with that command's code.
  exec "$BASH" -c "trap 'exit \$?' TERM; $1" bash
) >&3 2>&4 3>&- 4>&- &
_sf_line=$!
exec 3>&- 4>&-

[[ $_sf_stopping ]] || { wait $_sf_line; _sf_code=$?; }
if [[ $_sf_stopping ]]; then
  trap '' TERM INT
  find_descendants
  for _sf_pid in "${descendants[@]}"; do is_filter $_sf_pid || kill -TERM $_sf_pid 2>/dev/null; done
  wait $_sf_line
  _sf_code=$?
  for _sf_pid in "${descendants[@]}"; do while running $_sf_pid; do sleep 0.1; done; done
fi

# Not for ever: a process left in the background keeps the reporter's input open.
for _ in {1..150}; do [[ $_sf_relay ]] && running $_sf_relay && sleep 0.1 || break; done

printf 'slicefleet end: %(%FT%T%z)T\nEXIT_CODE=%d\n' -1 $_sf_code
exit $_sf_code
