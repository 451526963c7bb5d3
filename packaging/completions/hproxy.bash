# shellcheck shell=bash
# Completes hproxy's command line, from what its --help says. It needs bash-completion.

# _hproxy_flags PROGRAM [SUBCOMMAND]: a line for each flag, with = after one that takes a value.
_hproxy_flags() {
    "$1" --help | sed -n 's/^  \(--[a-z-]*\) .*/\1=/p'
    [[ -z $2 ]] || "$1" "$2" --help | awk -F '  +' '/^  -/ {
        valued = $2 ~ /[^,] /
        count = split($2, names, ", ")
        for (i = 1; i <= count; i++) { sub(/ .*/, "", names[i]); print names[i] (valued ? "=" : "") }
    }'
    echo --help
}

_hproxy() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword
    _init_completion -n @=: || return
    local program=${words[0]/#\~/$HOME} overview subcommands subcommand='' flags i operands=0
    overview=$("$program" --help)
    subcommands=$(sed -n 's/^  hproxy \([a-z][a-z]*\) .*/\1/p' <<<"$overview")
    ((cword == 1)) || subcommand=$(grep -Fxe "${words[1]}" <<<"$subcommands")
    flags=$(_hproxy_flags "$program" "$subcommand")

    for ((i = ${#subcommand} ? 2 : 1; i < cword; i++)); do
        if grep -qFxe "${words[i]}=" <<<"$flags"; then
            ((++i))
        elif [[ ${words[i]} != -* ]]; then
            ((++operands))
        fi
    done

    local takes_hosts="hproxy $subcommand \[?HOSTS"
    if ((i > cword)); then
        _filedir
    elif [[ $cur == -* ]] && ((operands <= 1)); then
        mapfile -t COMPREPLY < <(compgen -W "${flags//=/}" -- "$cur")
    elif [[ $subcommand == help ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$subcommands" -- "$cur")
    elif ((operands == 0)) && [[ -z $subcommand || $overview =~ $takes_hosts ]]; then
        _known_hosts_real -a -- "$cur"
        ((cword > 1)) || mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -W "$subcommands" -- "$cur")
    else
        _filedir
    fi
}

complete -F _hproxy hproxy
