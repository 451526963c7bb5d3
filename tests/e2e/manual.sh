# shellcheck shell=bash
# What is installed beside the programs keeps up with them: the manual, completions and the module file.
. "${BASH_SOURCE%/*}/lib.sh"

subcommands() { hproxy --help | sed -n 's/^  hproxy \([a-z][a-z]*\) .*/\1/p'; }

# Reads a --help.
flags() { awk -F '  +' '/^  -/ { print $2 }' | tr -d , | tr ' ' '\n' | sed -n '/^-/p'; }

# has_flag FLAG FILE...
has_flag() { grep -qE -e "(^|[^a-z-])$1([^a-z-]|\$)" "${@:2}" /dev/null; }

# omissions MAN-FOLDER: what the programs have, and the pages that should tell of it lack.
omissions() {
    local page name flag pages
    rm -rf text && mkdir text
    for page in "$1"/man*/*; do sed -E 's/\\(f[BIP]|%)//g; s/\\-/-/g' "$page" >"text/${page##*/}"; done
    for name in $(subcommands); do
        mapfile -t pages < <(grep -lw "hproxy $name" text/* || true)
        grep -qw "^hproxy $name" text/hproxy.1 || echo "command $name"
        for flag in $(hproxy "$name" --help | flags); do has_flag "$flag" "${pages[@]}" || echo "flag $name $flag"; done
    done
    for flag in $(hproxy-agent --help | flags); do has_flag "$flag" text/hproxy-agent.1 || echo "agent's flag $flag"; done
    for name in $(hproxy config --json | jq -r 'keys[]'); do grep -qx "$name" text/hproxy.conf.5 || echo "setting $name"; done
}

prefix() { dirname "$(dirname "$(command -v hproxy)")"; }

bed local

test_the_manual_names_every_command_flag_and_setting() {
    expect_equal omissions '' "$(omissions "$(prefix)/share/man")"
    cp -r "$(prefix)/share/man" spoilt
    sed -i 's/hproxy config/x/g; s/fail\\-fast/x/g; s/-persist/x/g; s/fanout/x/g' spoilt/man*/*
    expect_equal 'omissions from spoilt pages' "$(lines "agent's flag --persist" 'command config' \
        'flag config --json' 'flag run --fail-fast' 'setting fanout')" "$(omissions spoilt | sort)"
}

test_the_pages_are_well_formed() {
    local page
    for page in "$(prefix)"/share/man/man*/*; do
        (cd "$(prefix)/share/man" && groff -k -man -Tutf8 -ww -z "$page") 2>>warnings
    done
    expect_equal warnings '' "$(<warnings)"
    expect_equal 'Markdown left over' '' "$(grep -rE '\]\([a-z./]+\.md|^\|-' "$(prefix)/share/man" || true)"
    expect_match 'a page' 'NAME.*Persistent agents' "$(man hproxy-agent)"
}

test_links_between_pages_lead_somewhere() {
    local page link target
    for page in "$repository"/{README.md,docs/*.md,examples/README.md}; do
        while read -r link; do
            target=${page%/*}/${link%#*}
            [[ $link != \#* ]] || target=$page
            [[ -e $target ]] || fail "$page links to $link"
            [[ $link != *\#* ]] || sed -n 's/^#* //p' "$target" | tr -cd '[:alnum:] \n-' | tr ' ' - |
                grep -ixe "${link#*#}" >/dev/null || fail "$page links to $link, which has no such heading"
        done < <(grep -oE '\]\([^):]+\)' "$page" | tr -d ']()')
    done
}

test_tab_completes_commands_flags_settings_and_hosts() {
    local -A start_of=(
        [bash]=". /usr/share/bash-completion/bash_completion; . $(prefix)/share/bash-completion/completions/hproxy"
        [zsh]="fpath+=($(prefix)/share/zsh/site-functions); autoload compinit; compinit -u -D")
    local -A shell_of=([bash]='bash --norc' [zsh]='zsh -f')
    mkdir -p ~/.ssh
    echo 'zebra ssh-ed25519 AAAA' >>~/.ssh/known_hosts
    touch some-file
    # Control-A goes back, to print the completed line instead of running it.
    {
        lines "${start_of[$1]}" 'bindkey -e'
        printf 'hproxy %b\001echo >>lines \n' 'stat\t' 'zeb\t' 'run --fail-f\t' 'run --kill-g\t1' \
            'run --window 3 zeb\t' 'copy n1 some\t' 'status zeb\t' 'run -l bob zeb\t' 'help laun\t'
        echo exit
    } | script -qec "${shell_of[$1]}" /dev/null >screen || true
    expect_equal "lines of $1" "$(printf 'hproxy %s\n' status zebra 'run --fail-fast' 'run --kill-grace 1' \
        'run --window 3 zebra' 'copy n1 some-file' 'status zeb' 'run -l bob zebra' 'help launch')" "$(tr '=' ' ' <lines)"
}
variants test_tab_completes_commands_flags_settings_and_hosts bash zsh

test_a_moved_tree_works_by_its_module_whatever_the_library_path() {
    local library
    cp -r "$(prefix)" moved
    mkdir poison
    for library in $(ldd moved/bin/hproxy-agent | awk '/libssl|libcrypto|libssh2|libevent|libproto/ { print $1 }'); do
        echo 'not a library' >"poison/$library"
    done
    ln -s "$scratch"/moved/share/modulefiles/hproxy/* hproxy
    eval "$(MODULEPATH=$scratch modulecmd bash load hproxy)"
    expect_equal hproxy "$scratch/moved/bin/hproxy" "$(command -v hproxy)"
    LD_LIBRARY_PATH=$scratch/poison expect_agent_runs n1
    expect_equal agent "$scratch/moved/bin/hproxy-agent" "$(readlink "/proc/$(host_field n1 pid)/exe")"
}
