# shellcheck shell=bash
# Completion of backstall for bash.

# Completes the last entry of a list with commas.
_backstall_list() {
  local done_so_far=
  [[ $2 == *,* ]] && done_so_far=${2%,*},
  mapfile -t COMPREPLY < <(compgen -P "$done_so_far" -W "$1" -- "${2##*,}")
}

_backstall() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} options place
  COMPREPLY=()
  for ((place = 2; place < COMP_CWORD; ++place)); do
    [[ ${COMP_WORDS[place]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((place + 1))
    elif ((place + 1 == COMP_CWORD)); then
      mapfile -t COMPREPLY < <(compgen -c -- "$current")
    fi
    return
  done

  # Bash makes the equals sign a word of its own.
  if [[ $current == = ]]; then
    current='' previous+='='
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}=
  fi
  if [[ $previous == --fix= ]]; then previous=--only; fi
  case ${previous%=} in
    --only | --with) _backstall_list "@fix_names@" "$current"; return ;;
    --fail-on) _backstall_list "any @finding_ids@" "$current"; return ;;
    --budget)
      mapfile -t COMPREPLY < <(compgen -W "@budget_totals@" -- "$current"); return ;;
    --format)
      options="text json"
      [[ $command == report ]] && options+=" html perfetto"
      _backstall_list "$options" "$current"; return ;;
    -o | --output | --same | -n | --runs | --delay | --duration | --max-size | --keep-last) return ;;
    --from | --to | --last | --range | --top) return ;;
  esac

  case $((COMP_CWORD == 1)),$command in
    1,*) options="run fix report watch diff compare doctor --version" ;;
    *,run) options="--output --fix --with --delay --duration --max-size --keep-last --channels --top --" ;;
    *,fix) options="--only --with --" ;;
    *,report) options="--output --format --fail-on --budget --from --to --last --range --top" ;;
    *,watch) options="--last --once --top" ;;
    *,diff) options="--output --format --fail-on-worse --from --to --last --range --top" ;;
    *,compare) options="--runs --same --only --with --format --" ;;
    *,doctor) options="--format" ;;
  esac
  if [[ $current == -* ]] || ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W "$options --help" -- "$current")
  fi
}

complete -o default -F _backstall backstall
