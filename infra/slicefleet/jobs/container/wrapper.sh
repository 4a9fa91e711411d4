# The container's first process: runs the shell line in $1, and passes SIGTERM on to all of it.
# It needs only bash. The other files of this folder come before it in one script.
# Variables are prefixed where the command would otherwise inherit them over the user's own.

start_relays() {
  if [[ $SLICEFLEET_REPORTER ]]; then
    export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}${SLICEFLEET_REPORTER%/*}
    exec 4> >(trap '' TERM INT; python3 "$SLICEFLEET_REPORTER" || cat)
    _sf_relays=$! _sf_seconds_to_flush=15
    exec 3> >(relay >&4) 4>&3
  else
    exec 4> >(relay >&2)
    _sf_relays=$!
    exec 3> >(relay 4>&-)
  fi
  _sf_relays+=" $!"
}

start_command() {
  if [[ $SLICEFLEET_RUN && -w $SLICEFLEET_RUN ]]; then
    printf %s @SITECUSTOMIZE@ >"$SLICEFLEET_RUN/sitecustomize.py"
    export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$SLICEFLEET_RUN
  fi
  (
    trap - TERM INT QUIT
    if [[ $SLICEFLEET_CODE ]]; then
      tar -xmzf "$SLICEFLEET_CODE" --no-same-owner || exit
    fi
    # With a trap, the line's shell outlives the running command and exits with that command's code.
    exec "$BASH" -c "trap 'exit \$?' TERM; $1" bash
  ) >&3 2>&4 3>&- 4>&- 8>&- 9>&- &
  _sf_line=$!
  exec 3>&- 4>&-
}

# Python prints every thread's stack on SIGABRT. The wait lets the other workers do so too, before
# this one's failure has them stopped.
end_a_hang() {
  _sf_ending=hung _sf_lines=()
  echo "slicefleet: no step since ${_sf_last:+step }${_sf_last:-the last loss}, so the job is restarted" >&2
  signal_command ABRT
  listen_while 5 $BASHPID
  signal_command KILL
}

run_command() {
  start_relays
  start_command "$1"
  while running $_sf_line && [[ ! $_sf_stopping$_sf_ending ]]; do
    listen
    ((SECONDS == _sf_looked)) || { _sf_looked=$SECONDS; is_hung && end_a_hang; }
    # A pod fails only once all its containers have ended.
    [[ $SLICEFLEET_POD_FOLDER && -e $SLICEFLEET_POD_FOLDER/failed ]] && _sf_stopping=1
  done
  trap '' TERM INT
  if [[ $_sf_stopping && ! $_sf_ending ]] && running $_sf_line; then
    _sf_ending=stopped
    signal_command TERM
    listen_while 999999999 "${descendants[@]}"
  fi
  wait $_sf_line
  _sf_code=$?
  # Not for ever: a process left in the background keeps the relays' input open.
  listen_while $_sf_seconds_to_flush $_sf_relays
  any_running $_sf_relays && { signal_command KILL; listen_while 2 $_sf_relays; }
  while read -r -t 0 -u 8 && ((_sf_late++ < 10000)); do listen; done
}

# A code restarts the job or fails it, so each must say whose fault the end was.
settle_code() {
  if [[ $_sf_ending == hung ]]; then
    _sf_code=@HUNG@
  elif [[ $_sf_ending == stopped ]]; then
    ((_sf_code < 127)) && _sf_code=@AGAIN@
  elif ((_sf_code == 0)); then
    # In `train | tee log`, the code is that of `tee`.
    [[ $_sf_raised$_sf_outside ]] && is_short_of_its_end && _sf_unfinished=1
    [[ $_sf_unfinished ]] && _sf_ending=unfinished _sf_code=@AGAIN@
  elif [[ $_sf_raised && $_sf_waited ]]; then
    _sf_code=1
  elif [[ $_sf_outside && ! $_sf_raised ]]; then
    _sf_ending=victim
    ((_sf_code < 127)) && _sf_code=@AGAIN@
  fi
}

say_how_it_ended() {
  local summary
  printf -v summary '@END@ %(%FT%T%z)T' -1
  summary+=${_sf_first:+ first=$_sf_first last=$_sf_last@$_sf_last_at}${_sf_ending:+ ending=$_sf_ending}
  if [[ $SLICEFLEET_RUN && -w $SLICEFLEET_RUN ]]; then
    printf '%s\n' "$summary" "${_sf_lines[@]}" >"$SLICEFLEET_RUN/report"
  fi
  printf '%s\nEXIT_CODE=%d\n' "$summary" $_sf_code
}

_sf_stopping= _sf_ending= _sf_lines=() _sf_seconds_to_flush=3 _sf_code=@AGAIN@
_sf_steps=${SLICEFLEET_STEPS:-0}
trap '_sf_stopping=1' TERM INT
exec 8<> <(:) 9<> <(:)
export PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1} PYTHONFAULTHANDLER=${PYTHONFAULTHANDLER-1}
printf '@START@ %(%FT%T%z)T\n' -1

if await_peers; then
  run_command "$1"
  settle_code
  ((_sf_code)) && [[ $SLICEFLEET_POD_FOLDER ]] && : >"$SLICEFLEET_POD_FOLDER/failed"
  trap '_sf_stopping=1' TERM INT
  ((_sf_code)) || outlast_peers
elif [[ $_sf_stopping ]]; then
  _sf_ending=stopped
fi
say_how_it_ended
exit $_sf_code
