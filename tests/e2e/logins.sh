# shellcheck shell=bash
# Whatever works with the user's ssh set-up works for starting agents.
. "${BASH_SOURCE%/*}/lib.sh"

# expect_login_by libssh2 | "system's ssh" HOST-ARGUMENT...
expect_login_by() {
    capture hproxy -v "${@:2}" true
    expect_status 0
    expect_stderr_match "$1"
    [[ $1 != libssh2 ]] || not grep "system's ssh" err
    expect_agent_runs "${@:2}"
}

# use_key FILE SSH-KEYGEN-OPTION...: make a new key the only one that the nodes accept.
use_key() {
    rm ~/.ssh/id_ed25519*
    ssh-keygen -q -N '' "${@:2}" -f "$1"
    cp "$1.pub" ~/.ssh/authorized_keys
}

start_ssh_agent() {
    ssh-agent -D -a "$scratch/$1" >/dev/null &
    export SSH_AUTH_SOCK=$scratch/$1
    wait_until test -S "$1"
}

# expect_all_succeed N HOST: N calls at once each run their command once.
expect_all_succeed() {
    local call calls=()
    mkfifo gate
    exec 3<>gate
    for ((call = 1; call <= $1; call++)); do
        { read -r -N 1 <&3 && exec hproxy "$2" "echo $call >>$scratch/ran" 3<&-; } &
        calls+=($!)
    done
    printf '%*s' "$1" '' >&3
    for call in "${calls[@]}"; do wait "$call"; done
    expect_equal 'commands run' "$(seq "$1")" "$(sort -n ran)"
}

bed lab 2

test_a_plain_login_is_libssh2s_and_serves_later_calls() {
    expect_login_by libssh2 n1
    expect_equal logins 1 "$(logins n1)"
    expect_equal 'open sessions' 1 "$(on n1 ss -Htn state established sport 22 | wc -l)"
}

test_the_callers_own_host_needs_no_login() {
    stop-sshd login
    expect_agent_runs login
    expect_output login hproxy login hostname
}

test_aliases_and_includes_are_followed() {
    lines 'Host included' 'HostName n2' >~/.ssh/more
    ssh_config 'Include more' 'Host short' 'HostName n1' 'Match originalhost matched' 'HostName n2'
    lines 'Host short' 'HostName n2' >other-config
    expect_output n1 hproxy short hostname
    expect_output n2 hproxy included hostname
    expect_output n2 hproxy matched hostname
    expect_output n2 hproxy -F other-config short hostname
    expect_output n2 hproxy -o HostName=n2 short hostname
    expect_output n1 hproxy short hostname
}

test_an_alias_for_the_callers_own_name_is_followed() {
    ssh_config 'Host login' 'HostName n1'
    expect_output n1 hproxy login hostname
}

test_a_name_means_what_the_configuration_says_now() {
    local file=~/.ssh/$1
    ssh_config 'Include more*'
    touch "$file"
    lines 'Host target' 'HostName n1' >>"$file"
    expect_output n1 hproxy target hostname
    sed s/n1/n2/ "$file" >edited && cat edited >"$file"
    expect_output n2 hproxy target hostname
    lines 'Host target' 'HostName n1' >~/.ssh/more
    expect_output n1 hproxy target hostname
}
variants test_a_name_means_what_the_configuration_says_now config more.included

test_the_configuration_is_watched_where_ssh_reads_it_whatever_home_says() {
    local node
    mkdir -p elsewhere/.ssh
    for node in n1 n2 n1; do
        lines 'Include more' 'Host target' "HostName $node" >~/.ssh/config
        HOME=$PWD/elsewhere expect_output $node hproxy target hostname
    done
    lines 'Host target' 'HostName n2' >elsewhere/.ssh/more
    HOME=$PWD/elsewhere expect_output n2 hproxy target hostname
}

test_a_host_behind_a_jump_host_is_reached() {
    firewall n2 'ip saddr 10.77.0.1 drop'
    firewall n2 'ip6 saddr fd77::1 drop'
    case $1 in
    flag) set -- -J n1 ;;
    ProxyJump) ssh_config 'Host n2' 'ProxyJump n1' && set -- ;;
    ProxyCommand) ssh_config 'Host n2' 'ProxyCommand ssh -W %h:%p n1' && set -- ;;
    esac
    expect_login_by "system's ssh" "$@" n2
    expect_equal logins 1 "$(logins n2)"
}
variants test_a_host_behind_a_jump_host_is_reached flag ProxyJump ProxyCommand

test_credentials_are_the_current_callers() {
    use_key key -t ed25519
    start_ssh_agent empty
    expect_failure 'cannot log in to n1' hproxy n1 true
    start_ssh_agent loaded
    ssh-add -q key
    expect_agent_runs n1
    SSH_AUTH_SOCK='' expect_failure 'cannot log in to n2' hproxy n2 true
}

test_a_failed_login_costs_one_line_and_that_call_only() {
    expect_agent_runs n2
    expect_failure 'cannot resolve nosuch: .*\[not started\]' hproxy -q nosuch true
    expect_failure 'cannot log in to (bob@)?n1: .*\[not started\]' hproxy -q bob@n1 true
    stop-sshd n1
    expect_failure 'cannot connect to n1: .*refused.*\[not started\]' hproxy -q n1 true
    start-sshd n1
    expect_agent_runs n1
    expect_agent_runs n2
    expect_equal 'logins to n2' 1 "$(logins n2)"
}

test_the_command_method_starts_agents_by_any_ssh_like_program() {
    lines '#!/bin/sh' "echo \"\$1 \$2\" >>$scratch/calls" 'node=$2; shift 2' \
        'exec /run/lab/bin/on "$node" as-user alice sh -c "$*"' >enter
    chmod +x enter
    stop-sshd n1
    export HPROXY_BOOTSTRAP=command HPROXY_BOOTSTRAP_COMMAND="$scratch/enter --quiet"
    expect_output n1 hproxy n1 hostname
    expect_agent_runs n1
    expect_equal calls '--quiet n1' "$(<calls)"
    expect_failure 'n2.*/no/such/program' hproxy --bootstrap-command /no/such/program n2 true
}

bed lab 1

test_a_key_works_that_is() {
    case $1 in
    rsa) use_key ~/.ssh/id_rsa -t rsa -b 2048 ;;
    ecdsa) use_key ~/.ssh/id_ecdsa -t ecdsa ;;
    named) use_key 'my key' -t ed25519 && ssh_config 'IdentityFile "%d/scratch/my key"' ;;
    without-public-half) rm ~/.ssh/id_ed25519.pub ;;
    only-in-ssh-agent)
        use_key key -t ed25519
        start_ssh_agent socket
        ssh-add -q key
        rm key
        ;;
    encrypted-and-in-ssh-agent)
        start_ssh_agent socket
        ssh-add -q
        ssh-keygen -q -p -N secret -f ~/.ssh/id_ed25519
        ;;
    certified)
        ssh-keygen -q -t ed25519 -N '' -f authority
        ssh-keygen -q -s authority -I alice -n alice ~/.ssh/id_ed25519.pub
        echo "cert-authority $(<authority.pub)" >~/.ssh/authorized_keys
        ;;
    esac
    expect_agent_runs n1
    expect_equal logins 1 "$(logins n1)"
}
variants test_a_key_works_that_is rsa ecdsa named without-public-half only-in-ssh-agent \
    encrypted-and-in-ssh-agent certified

test_a_slow_ssh_agent_is_waited_for() {
    ssh-keygen -q -N '' -t ed25519 -f refused
    use_key key -t ed25519
    start_ssh_agent socket
    ssh-add -q refused key
    lines '#!/bin/bash' 'while dd bs=64k count=1 status=none >"$0.$$" && [[ -s $0.$$ ]]; do sleep 0.05; cat "$0.$$"; done' >late
    chmod +x late
    socat UNIX-LISTEN:forwarded,fork 'SYSTEM:./late | socat - UNIX\:socket' &
    wait_until test -S forwarded
    SSH_AUTH_SOCK=$PWD/forwarded expect_login_by libssh2 n1
}

test_an_ssh_agent_that_hangs_up_leaves_the_key_files() {
    socat UNIX-LISTEN:forwarded,fork "SYSTEM:head -c $1 >/dev/null" &
    wait_until test -S forwarded
    SSH_AUTH_SOCK=$PWD/forwarded expect_login_by libssh2 n1
}
variants test_an_ssh_agent_that_hangs_up_leaves_the_key_files 0 5

test_the_users_own_ssh_can_exit_though_it_is_a_master() {
    ssh_config 'ControlMaster auto' 'ControlPath ~/master'
    ssh n1 'until test -e scratch/enough; do sleep 0.05; done' &
    local master=$!
    wait_until test -S ~/master
    [[ $1 == spared ]] || rm ~/.ssh/authorized_keys
    expect_agent_runs n1
    touch enough
    [[ $1 == spared ]] || stop_agents
    wait_until gone $master
}
variants test_the_users_own_ssh_can_exit_though_it_is_a_master spared needed

test_connection_attempts_wait_for_a_late_sshd() {
    stop-sshd n1
    hproxy -v -o ConnectionAttempts=30 n1 true 2>events &
    wait_until grep -qs "system's ssh" events
    start-sshd n1
    wait $!
}

test_a_longer_connect_timeout_in_sshs_configuration_holds() {
    ssh_config 'ConnectTimeout 17'
    firewall n1 'tcp dport 22 drop'
    expect_failure 'within 0.2 s' hproxy --connect-timeout 200ms n1 true
    expect_failure 'within 17 s' hproxy n1 true
}

test_the_connect_timeout_holds_after_a_slow_configuration() {
    ssh_config 'Match exec "sleep 0.5"'
    firewall n1 'tcp dport 22 drop'
    expect_failure 'no answer from .* within 0.2 s' hproxy --connect-timeout 200ms n1 true
}

test_a_quoted_user_is_read_as_ssh_reads_it() {
    expect_output alice hproxy run -o 'User="alice"' n1 whoami
}

test_an_ssh_agent_that_the_configuration_names_is_forwarded() {
    start_ssh_agent socket
    ssh-add -q
    ssh_config 'ForwardAgent yes' "IdentityAgent $SSH_AUTH_SOCK"
    unset SSH_AUTH_SOCK
    hproxy n1 ssh-add -l
    expect_agent_runs -a n1
}

test_a_key_given_by_a_relative_path_works() {
    use_key key -t ed25519
    expect_agent_runs -i key n1
}

test_a_server_with_algorithms_that_libssh2_lacks_is_left_to_ssh() {
    start-sshd n1 -o KexAlgorithms=sntrup761x25519-sha512@openssh.com
    expect_login_by "system's ssh" n1
}

test_what_libssh2_cannot_do_costs_no_connection() {
    expect_login_by "system's ssh" -o "$1" n1
    not grep 'connecting to port' <(hproxy status -v 2>&1)
}
variants test_what_libssh2_cannot_do_costs_no_connection HostbasedAuthentication=yes \
    KexAlgorithms=sntrup761x25519-sha512@openssh.com

test_what_the_configuration_forbids_is_not_done() {
    start-sshd n1 -o Ciphers=aes128-ctr
    expect_failure 'n1' hproxy -o Ciphers=aes256-ctr n1 true
    expect_failure 'cannot log in to n1' hproxy -o PubkeyAuthentication=no n1 true
    expect_equal logins 0 "$(logins n1)"
}

test_a_burst_of_first_calls_makes_one_login() {
    start-sshd n1 -o MaxStartups=2 -o MaxSessions=2
    expect_all_succeed 64 n1
    expect_equal logins 1 "$(logins n1)"
}

test_a_login_that_sshd_drops_is_tried_again() {
    start-sshd n1 -o MaxStartups=1
    exec 3<>/dev/tcp/n1/22
    read -r _ <&3
    hproxy n1 hostname >out 3<&- &
    wait_until grep -q 'past MaxStartups' /run/lab/sshd/n1.log
    exec 3<&-
    wait $!
    expect_equal output n1 "$(<out)"
}

test_a_program_replaced_from_another_host_is_noticed_at_the_next_login() {
    local agent
    export HPROXY_LOGIN_LIFETIME=2
    hproxy up n1
    agent=$(host_field n1 pid)
    # As over NFS, the path leads to another file, and this kernel has seen no deletion.
    cp /usr/local/bin/hproxy-agent .
    on n1 mount --bind "$scratch/hproxy-agent" /usr/local/bin/hproxy-agent
    wait_until gone "$agent"
    expect_agent_runs n1
}

bed lab 1 180

test_500_racing_first_calls_start_one_agent_on_each_host() {
    expect_all_succeed 500 n1
    expect_equal 'agents on login' "$(tree .pid)" "$(pids login hproxy-agent)"
    expect_equal 'agents on n1' "$(host_field n1 pid)" "$(pids n1 hproxy-agent)"
    expect_equal logins 1 "$(logins n1)"
}
