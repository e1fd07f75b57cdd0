# Bash completion for driftaudit: commands, then their flags, and otherwise files.
# Only the command's name is passed on, since a "--" on the line would make it run.

_driftaudit() {
  local current=${COMP_WORDS[COMP_CWORD]} ask=()
  if ((COMP_CWORD > 1)); then
    [[ $current == -* && ${COMP_WORDS[1]} != -* ]] || return 0
    ask+=("${COMP_WORDS[1]}")
  fi
  [[ $current == -* ]] && ask+=(-)
  COMPREPLY=()
  local word
  while read -r word; do
    word=${word%%:*}
    [[ $word == "$current"* ]] && COMPREPLY+=("$word")
  done < <(driftaudit "${ask[@]}" --generate-bash-completion 2>/dev/null)
  return 0
}

complete -o default -F _driftaudit driftaudit
