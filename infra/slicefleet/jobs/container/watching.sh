# Reading the command's output for steps, and for why it stopped.
#
# A relay copies one stream and tells the main process what it sees, a line an event, on file 8.
# Words between two @ are filled in from Python.

tell() { printf '%s %s\n' "$1" "${2:0:300}" >&8; }

# A progress bar redraws one line and never ends it, and the container's log shows only whole
# lines. So such a line is ended for it after a while.
relay() {
  trap '' TERM INT
  local LC_ALL=C TMOUT= line= part status within= raised_at=-9 epoch_of= epoch epochs patience=20
  ((${SLICEFLEET_HANG_TIMEOUT:-0} && SLICEFLEET_HANG_TIMEOUT < 60)) && patience=0.3
  while :; do
    part=
    IFS= read -r -t $patience -n $((16384 - ${#line})) part
    status=$? line+=$part
    ((status == 0 || status > 128)) || break
    if ((${#line} >= 16384)); then
      printf '%s' "$line"
    elif ((status == 0)) || [[ $line == *$'\r'?* ]]; then
      printf '%s\n' "$line"
    else
      continue
    fi
    look_at "${line%$'\r'}"
    line=
  done
  printf '%s' "$line"
}

look_at() {
  case $within$1 in
    traceback:[[:space:]]*) return ;;
    traceback:*) within= raised_at=$SECONDS; tell_of "$1" || tell raised "$1"; return ;;
    stack:*) within=; tell at "${1#*File }"; return ;;
    *'Traceback (most recent call last)'*) within=traceback:; return ;;
    'Current thread 0x'*) within=stack:; return ;;
  esac
  tell_of "$1" || look_for_step "$1"
}

tell_of() {
  case $1 in
    @STOPPED_EARLY@) tell unfinished "$1" ;;
    @OF_THE_JOB@) tell raised "$1" ;;
    @AT_THE_LAST_BARRIER@) tell waited "$1" ;;
    # An exception's message may run over several lines.
    @FROM_OUTSIDE@) ((SECONDS - raised_at > 1)) && tell outside "$1" || tell raised-outside "$1" ;;
    *) return 1 ;;
  esac
}

# Of a line that was drawn again and again, only the last drawing is read.
look_for_step() {
  local text=${1:0:2000} is_redrawn=
  if [[ $1 == *$'\r'* ]]; then
    text=$1 is_redrawn=1
    ((${#text} > 1000)) && text=${text: -1000}
    text=${text##*$'\r'}
  fi
  try_formats
}

# Written from pulumi_slicefleet/trainers.py, which says how to write it again.
try_formats() {
  case $text in
    *'completed step'*) take maxtext step 1 99 99 99 'completed step: *([0-9]+) *,' && return ;;&
    *'Config param steps'*) take maxtext length 99 1 99 99 'Config param steps: ([0-9]+)' && return ;;&
    *' training loss: '*) take tunix step 1 99 99 99 'Train step ([0-9]+) training loss: ' && return ;;&
    *' | step_time='*) take tunix step 1 99 99 99 'step ([0-9]+) [|] step_time=[0-9.]+s [|] TFLOPs' && return ;;&
    *'[batch='*) take composer step 3 5 2 99 '([[]epoch=([0-9]+)[]])?[[]batch=([0-9]+)(/([0-9]+))?' && return ;;&
    *'mfu: '*) take torchtitan step 1 99 99 99 'step: +([0-9]+) .*loss: .*tps: .*mfu: ' && return ;;&
    *', total steps '*) take torchtitan length 99 1 99 99 ', total steps ([0-9]+) [(]warmup' && return ;;&
    *'] loss='*) take axlearn step 1 99 99 99 'process +[0-9]+ step +([0-9]+)[]] loss=' && return ;;&
    *'] Average step time'*) take axlearn step 1 99 99 99 'process +[0-9]+ step +([0-9]+)[]] Average step time: ' && return ;;&
    *max_step*) take axlearn length 99 3 99 99 '(^| )max_step(: |=)([0-9]+)' && return ;;&
    *'Progress on:train'*) take levanter step 1 3 99 99 'Progress on:train ([0-9.]+[kM]?)(it)?/([0-9.]+[kM]?)?[^ ]* rate:' && return ;;&
    *s/step*) take keras step 1 3 99 99 '([0-9]+)/(([0-9]+)|Unknown)[^/]*s/step.* - loss: ' && return ;;&
    *'Epoch '*) take keras epoch 99 99 1 2 'Epoch ([0-9]+)/([0-9]+) *$' && return ;;&
    *' [ETA: '*) take frnn step 1 99 99 99 'step: ([0-9]+) [[]ETA: [^ ]+ [[]([0-9.]+)/([0-9]+)[]], loss: ' && return ;;&
    *'{'"'"'loss'"'"': '*) take transformers unnumbered 99 99 99 99 '[{]'"'"'loss'"'"': .*'"'"'epoch'"'"': ' && return ;;&
    *'{'"'"'train_runtime'"'"': '*) take transformers end 99 99 99 99 '[{]'"'"'train_runtime'"'"': ' && return ;;&
    *oss*) take other likely-step 1 4 99 99 '\b[Ss]tep[ =:]+([0-9]+(,[0-9][0-9][0-9])*)(/([0-9]+(,[0-9][0-9][0-9])*))?\b[^%].*\b[Ll]oss\b' && return ;;&
  esac
}
# End of what is written from the table.

# Tells what $text says, if it fits. Takes a trainer, a kind of line, the numbers of the pattern's
# groups for step, total, epoch and epochs (99 if it has none), and the pattern.
take() {
  [[ $text =~ $7 ]] || return
  local kind=$2 written=${BASH_REMATCH[$3]} step total own_epoch
  set -- "$1" "${BASH_REMATCH[$4]}" "${BASH_REMATCH[$5]}" "${BASH_REMATCH[$6]}"
  count step "$written"; count total "$2"; count own_epoch "$3"
  case $kind in
    length) tell steps "$total"; return ;;
    epoch) epoch_of=$1 epoch=$own_epoch; count epochs "$4"; return 0 ;;
    unnumbered | end) tell $kind "$text"; return ;;
    # A bar may be a download's. Such a line can keep the clock from running out, but not start it.
    likely-step)
      kind=step
      [[ $is_redrawn || $text == *'%|'* || $text == *it/s* || $text == *s/it* ]] && kind=beside-a-bar
      ;;
  esac
  [[ $step ]] || return 0
  if ((own_epoch)); then
    step=$(((own_epoch - 1) * total + step)) total=
  elif [[ $1 == "$epoch_of" ]] && ((epoch && total)); then
    ((step == total)) && kind=epoch-end
    step=$(((epoch - 1) * total + step)) total=$((epochs * total))
  fi
  tell $kind "$step $total"
  # A rounded number stays the same for many steps.
  [[ $written == *[kM] ]] && tell rounded
  return 0
}

# Sets a variable to a count such as 1200, 1,200 or 1.20k, or to nothing.
count() {
  local digits=0 whole=${2%%[.kM]*} fraction=
  whole=${whole//,/}
  [[ $2 == *.* ]] && fraction=${2#*.} && fraction=${fraction//[!0-9]/}
  case $2 in *k) digits=3 ;; *M) digits=6 ;; esac
  fraction+=000000
  printf -v "$1" ''
  [[ $whole ]] && ((${#whole} < 13)) && printf -v "$1" %d $((10#$whole${fraction:0:digits}))
}

pause() { read -r -t "$1" -u 9 || :; }

note() { ((${#_sf_lines[@]} < 6)) && _sf_lines+=("$1"); }

# Takes in one event, and fails if none has come in a moment.
listen() {
  local part event
  IFS= read -r -t 0.2 -u 8 part || { _sf_unread+=$part; return 1; }
  event=$_sf_unread$part _sf_unread=
  part=${event#* }
  case $event in
    'steps '*) [[ $part =~ ^[0-9]{1,15}$ ]] && _sf_steps=$((10#$part)) ;;
    'step '*) count_step $part ;;
    # It may be the only line of each epoch, so the watch begins only once that gap is known.
    'epoch-end '*) count_step $part; [[ $_sf_first == "$_sf_last@"* ]] && _sf_is_watched= ;;
    'beside-a-bar '*) [[ $_sf_last ]] && count_step $part ;;
    'rounded '*) mark_time ;;
    'unnumbered '*) count_unnumbered "$part" ;;
    'end '*) _sf_is_watched= _sf_unnumbered= ;;
    'at '*) [[ $_sf_ending == hung ]] && _sf_lines=("It stood at $part") ;;
    'unfinished '*) _sf_unfinished=1; note "$part" ;;
    'raised '*) [[ $_sf_outside ]] || _sf_raised=1; note "$part" ;;
    'raised-outside '*) _sf_outside=1 _sf_raised=; note "$part" ;;
    'outside '*) _sf_outside=1; note "$part" ;;
    'waited '*) _sf_outside=1 _sf_waited=1; note "$part" ;;
  esac
  return 0
}

# The step, and the number of steps if its line gives that.
count_step() {
  [[ $1 == "$_sf_last" ]] && return
  mark_time
  if [[ $_sf_last ]]; then
    (($1 > _sf_last && (!_sf_stride || $1 - _sf_last < _sf_stride))) && _sf_stride=$(($1 - _sf_last))
  else
    _sf_first=$1@$_sf_last_at
  fi
  _sf_last=$1 _sf_steps_by_line=$2 _sf_is_watched=1
}

# Such lines can be hundreds of steps apart, so the watch begins only once that gap is known.
count_unnumbered() {
  [[ $1 == "$_sf_unnumbered" ]] && return
  mark_time
  [[ $_sf_unnumbered ]] && _sf_is_watched=1
  _sf_unnumbered=$1
}

mark_time() {
  local now
  printf -v now '%(%s)T' -1
  ((_sf_last_at && now - _sf_last_at > _sf_longest_gap)) && _sf_longest_gap=$((now - _sf_last_at))
  # What came before a step did not stop the run.
  _sf_last_at=$now _sf_lines=() _sf_raised= _sf_outside= _sf_waited= _sf_unfinished=
}

# Whether steps are known to remain. Fails if the run's length is not known.
is_short_of_its_end() {
  local steps=${_sf_steps_by_line:-$_sf_steps}
  [[ $_sf_last ]] && ((_sf_last + (_sf_stride ? _sf_stride : 1) < steps))
}

is_hung() {
  local now
  [[ $_sf_is_watched ]] && ((${SLICEFLEET_HANG_TIMEOUT:-0})) || return
  # After the last step comes the last checkpoint, however long that takes.
  [[ $_sf_last ]] && ((${_sf_steps_by_line:-$_sf_steps})) && ! is_short_of_its_end && return 1
  printf -v now '%(%s)T' -1
  ((now - _sf_last_at > SLICEFLEET_HANG_TIMEOUT && now - _sf_last_at > 3 * _sf_longest_gap)) || return
  output_is_held_back || return 0
  echo "slicefleet: a filter in the pipeline buffers the steps, so no hang can be seen" >&2
  SLICEFLEET_HANG_TIMEOUT=0
  return 1
}

# Takes in events until these processes have ended, or for that many seconds.
listen_while() {
  local until=$((SECONDS + $1))
  shift
  while any_running "$@" && ((SECONDS < until)); do listen; done
}
