# Fish completion for driftaudit: commands, then their flags, and otherwise files.
# Only the command's name is passed on, since a "--" on the line would make it run.

function __driftaudit_choices
    set -l words (commandline -opc)
    set -l ask $words[2]
    string match -q -- '-*' "$ask"; and return
    string match -q -- '-*' (commandline -ct); and set -a ask -
    driftaudit $ask --generate-bash-completion 2>/dev/null | string replace : \t
end

complete -c driftaudit -f -n __fish_use_subcommand -a '(__driftaudit_choices)'
complete -c driftaudit -f -n 'string match -q -- "-*" (commandline -ct)' -a '(__driftaudit_choices)'
