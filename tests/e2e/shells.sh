# shellcheck shell=bash
# Any login shell and rc file will do, and a command gets the environment that ssh would give it.
. "${BASH_SOURCE%/*}/lib.sh"

set_login_shell() { as-root sed -i "/^alice:/s|[^:]*\$|$(command -v "$1")|" /etc/passwd; }

bed lab 7

test_values_and_words_arrive_unchanged_at_any_depth() {
    local host deep values=('48(x3)' 'a b' "it's" '$HOME' '' $'two\nlines' '"; `id` \ !')
    local print='printf "<%s>" "$LC_V0" "$LC_V1" "$LC_V2" "$LC_V3" "${LC_V4-unset}" "$LC_V5" "$LC_V6"'
    deep=$(deep_host)
    for i in "${!values[@]}"; do export "LC_V$i=${values[i]}"; done
    for host in login "$deep"; do
        expect_output "$(printf '<%s>' "${values[@]}")" hproxy "$host" "$print"
        expect_output 'a b c   d $HOME /home/alice' hproxy "$host" echo 'a   b' '"c   d"' '\$HOME' '$HOME'
    done
}

bed lab 3

test_where_no_agent_can_run_the_command_goes_through_ssh() {
    local node
    for node in n1 n2 n3; do on $node mount -t tmpfs tmpfs /usr/local/bin; done
    # Only n1 has this hproxy, and not on its PATH. To the agent on n3, the caller is of version 999.
    cp -a /usr/local /tmp/hproxy
    cp -a /usr/local copy
    on n1 cp -a "$scratch/copy" /tmp/hproxy
    lines '#!/bin/sh' "shift 2; exec $scratch/copy/bin/hproxy-agent --login 999 \"\$@\"" >other-version
    on n3 install -D "$scratch/other-version" /tmp/hproxy/bin/hproxy-agent
    cd /tmp/hproxy || return
    local where='echo $(hostname) $(cat) ${HPROXY_PARENT:+agent}'

    expect_output 'n1 input agent' ./bin/hproxy n1 "$where" <<<input
    expect_output 'n2 input' ./bin/hproxy n2 "$where" <<<input
    expect_output 'n3 input' ./bin/hproxy n3 "$where" <<<input
    expect_equal 'run on all' "$(lines 'n1: n1 agent' 'n2: n2' 'n3: n3')" "$(./bin/hproxy run n1,n2,n3 "$where" | sort)"
    capture ./bin/hproxy -v n2 true
    expect_stderr_match /tmp/hproxy/bin/hproxy-agent
    capture ./bin/hproxy -v n3 true
    expect_stderr_match "$(hproxy --version | cut -d ' ' -f 2).*999"
}

test_a_call_that_goes_through_ssh_keeps_its_timeout() {
    on n1 mount -t tmpfs tmpfs /usr/local/bin
    capture hproxy --timeout 1 n1 sleep 10
    expect_status 124
}

test_an_agent_that_is_elsewhere_on_a_node_is_found_by_name_or_by_agent_path() {
    cp -a /usr/local /tmp/hproxy
    cp -a /usr/local copy
    PATH=/tmp/hproxy/bin:$PATH
    expect_agent_runs n1
    on n2 mount -t tmpfs tmpfs /usr/local/bin
    expect_agent_runs --agent-path "$scratch/copy/bin/hproxy-agent" n2
}

bed lab 1

test_each_call_sends_its_own_variables_only() {
    start-sshd n1 -o 'AcceptEnv A B C_*'
    local print='echo ${A-no} ${B-no} ${C_1-no} ${LC_FIRST-no}'
    A=1 B=2 C_1=3 LC_FIRST=4 expect_output '1 no 3 4' hproxy -o SendEnv=A -o 'SendEnv=C_*' n1 "$print"
    A=1 expect_output 'no x y no no' hproxy -o 'SetEnv=B="x y"' n1 "$print"
    A=1 expect_output '1 no no no' hproxy run -o SendEnv=A n1 "$print"
    A=1 expect_output 'no no no no' hproxy n1 "$print"
    ssh_config 'SendEnv A' 'SetEnv B=set'
    A=5 expect_output '5 set no no' hproxy n1 "$print"
    expect_output "$(ssh -o SetEnv=C_1=3 n1 "$print")" hproxy -o SetEnv=C_1=3 n1 "$print"
}

test_commands_go_to_the_login_shell_and_the_agent_starts_from_an_odd_path() {
    local prefix="$scratch/it's a \$path!"
    set_login_shell "$1"
    mkdir "$prefix" && cp -a /usr/local/. "$prefix"
    on n1 mount -t tmpfs tmpfs /usr/local/bin
    PATH=$prefix/bin:$PATH
    expect_agent_runs n1
    expect_output "$1" hproxy n1 'echo $0'
    [[ $1 != tcsh ]] || expect_output 1 hproxy n1 'setenv A 1; echo $A'
}
variants test_commands_go_to_the_login_shell_and_the_agent_starts_from_an_odd_path bash dash tcsh zsh

test_rc_files_are_read_once_for_each_command() {
    set_login_shell "$1"
    echo 'export TRAIL=${TRAIL}x' | tee ~/.bashrc >~/.zshenv
    lines 'if (! $?TRAIL) setenv TRAIL' 'setenv TRAIL ${TRAIL}x' >~/.tcshrc
    expect_output x hproxy n1 'echo $TRAIL'
    expect_output x hproxy n1 'echo $TRAIL'
    rm ~/.bashrc ~/.zshenv ~/.tcshrc
    expect_output '' hproxy n1 'env | sed -n /^TRAIL/p'
}
variants test_rc_files_are_read_once_for_each_command bash tcsh zsh

test_a_talkative_rc_file_does_no_harm() {
    case $1 in
    no-newline) echo 'printf Welcome' ;;
    100-kB) echo 'seq 20000' ;;
    stderr) echo 'seq 20000 >&2' ;;
    binary) echo 'head -c 5000 /bin/sh' ;;
    esac >~/.bashrc
    ssh n1 'echo agent' >wanted-out 2>wanted-err
    hproxy n1 'test "$HPROXY_PARENT" && echo agent' >out 2>err
    cmp wanted-out out
    cmp wanted-err err
}
variants test_a_talkative_rc_file_does_no_harm no-newline 100-kB stderr binary

test_a_strict_rc_file_does_no_harm() {
    set_login_shell "$1"
    echo 'set -euC -o pipefail; umask 777; cd /; PATH=/nowhere' | tee ~/.bashrc >~/.zshenv
    lines 'set noclobber' 'umask 777' 'cd /' 'set path = (/nowhere)' >~/.tcshrc
    expect_match 'the command of an agent' '^/ .' "$(hproxy n1 'echo $PWD $HPROXY_PARENT')"
}
variants test_a_strict_rc_file_does_no_harm bash tcsh zsh

test_an_rc_file_that_starts_another_shell_is_quoted_and_left_to_ssh() {
    echo 'echo Switching to zsh; exec zsh' >~/.bashrc
    capture timeout 30 hproxy -n n1 true
    expect_stdout "$(ssh -n n1 true)"
    expect_stderr_match '^hproxy: n1 goes by plain ssh .*another shell.*Switching to zsh'
}

test_an_odd_library_path_reaches_the_command_but_not_the_agent() {
    local library
    mkdir lib
    for library in $(ldd "$(command -v hproxy-agent)" | grep -Eo '^\s*lib(ssh2|ssl|event|protobuf)\S*'); do
        echo 'not a library' >"lib/$library"
    done
    export LD_LIBRARY_PATH=$scratch/lib
    echo "export LD_LIBRARY_PATH=$scratch/lib" >~/.bashrc
    expect_agent_runs n1
    expect_output "$scratch/lib" hproxy n1 'echo $LD_LIBRARY_PATH'
}

test_limits_are_those_of_a_login_whoever_started_the_agent() {
    lines 'alice soft memlock 1024' 'alice hard memlock 4096' | as-root tee -a /etc/security/limits.conf >/dev/null
    on n1 as-user alice prlimit --memlock=65536: hproxy login true
    expect_output 1024 ssh n1 ulimit -l
    expect_output 1024 hproxy n1 ulimit -l
    expect_output 4096 hproxy --raise-limits memlock n1 ulimit -l
    expect_output 1024 hproxy n1 ulimit -l
}
