# shellcheck shell=bash
# A login is reused only while a new one would mean the same. ssh says what that is.
# shellcheck disable=SC2016,SC2029 # Remote shells expand these.
. "${BASH_SOURCE%/*}/fault-lib.sh"

prints() { [[ $(hproxy "${@:2}" 2>/dev/null) == "$1" ]]; }

# expect_soon TEXT HPROXY-ARGUMENT...: long before login-lifetime, calls print this, and stay at it.
expect_soon() {
    patience=3 wait_until prints "$@"
    expect_output "$1" hproxy "${@:2}"
}

# expect_refusal_soon HOST: as from ssh. The echo called old runs on.
expect_refusal_soon() {
    not ssh -o BatchMode=yes "$1" true
    patience=3 wait_until not hproxy "$1" true
    capture hproxy "$1" "touch $scratch/ran"
    expect_status 255
    [[ ! -e ran ]]
    expect_echo_flows old
    expect_echo_whole old
}

# point NAME NODE
point() {
    { grep -vw "$1" /etc/hosts && echo "$(getent ahostsv4 "$2" | awk '{ print $1; exit }') $1"; } >hosts
    as-root cp hosts /etc/hosts
}

bed lab 3

test_commands_and_copies_follow_a_name_that_moves() {
    point service n1
    begin_echo old service
    point service n2
    expect_soon n2 service hostname
    hproxy copy service hosts /tmp/copied
    on n2 test -e /tmp/copied
    not on n1 test -e /tmp/copied
    expect_echo_whole old
}

test_a_proxy_command_leads_where_it_leads_now() {
    ssh_config 'Host by-file' ' ProxyCommand sh -c "ssh -W $(cat ~/node):22 login"' \
        'Host by-variable' ' ProxyCommand sh -c "ssh -W $TARGET:22 login"'
    echo n1 >~/node
    expect_output n1 hproxy by-file hostname
    echo n2 >~/node
    expect_soon n2 by-file hostname
    TARGET=n1 expect_output n1 hproxy by-variable hostname
    TARGET=n2 expect_output n2 hproxy by-variable hostname
    TARGET=n1 expect_output n1 hproxy by-variable hostname
}

test_a_proxy_that_only_looks_plain_is_not_taken_for_fixed() {
    lines '#!/bin/sh' 'exec socat - "TCP:$(cat ~/node):22"' >~/to-node
    chmod +x ~/to-node
    case $1 in
    script) ssh_config 'Host service' " ProxyCommand ssh n3 $HOME/to-node" ;;
    socat) ssh_config 'Host service' " ProxyCommand socat - EXEC:$HOME/to-node" ;;
    jump) ssh_config 'Host service' ' HostName localhost' ' ProxyJump alice@gate:22' ;;
    stdio) ssh_config 'Host service' ' HostName localhost' ' ProxyCommand ssh -W %h:%p gate' ;;
    esac
    ssh_config 'Host gate' " ProxyCommand $HOME/to-node"
    echo n1 >~/node
    expect_output n1 hproxy service hostname
    echo n2 >~/node
    expect_soon n2 service hostname
}
variants test_a_proxy_that_only_looks_plain_is_not_taken_for_fixed script socat jump stdio

# Each proxy but the first waits until all the others have started too.
test_callers_do_not_queue_for_a_proxy_command() {
    local i
    lines '#!/bin/sh' "cd $scratch; echo >>proxies" 'until [ -z "$SEQ" ] || [ "$(wc -l <proxies)" -gt 4 ]; do sleep 0.05; done' \
        'exec socat - TCP:n1:22' >~/proxy
    chmod +x ~/proxy
    ssh_config 'Host service' " ProxyCommand $HOME/proxy"
    hproxy service true
    for i in {1..4}; do begin "call$i" env "SEQ=$i" hproxy -n service hostname; done
    for i in {1..4}; do finish "call$i" && expect_stdout n1; done
    wait_until has_agents n1 1
}

test_a_jump_host_is_chosen_by_each_caller() {
    ssh_config 'Match originalhost gate exec "test x$SITE = xb"' ' HostName n2' 'Host gate' ' HostName n1' \
        'Host service' ' HostName localhost' ' ProxyJump gate'
    expect_output n1 hproxy service hostname
    SITE=b expect_output n2 hproxy service hostname
}

test_no_relay_logs_in_where_the_callers_environment_chooses() {
    ssh_config 'Match originalhost service exec "test x$SITE = xb"' ' HostName n3' 'Host service' ' HostName n2'
    export SITE=b HPROXY_DIRECT_LOGINS=1
    settle n1
    expect_output n3 hproxy service hostname
}

test_a_login_that_leads_elsewhere_does_not_prove_an_agent_dead() {
    begin_echo old n1
    as-root cp ~/.ssh/authorized_keys /home/bob/.ssh/authorized_keys
    ssh_config 'User bob'
    kill "$(pids n1 hproxy-session)"
    wait_until has_logins n1 2
    wait_until not pgrep -u bob
    expect_echo_flows old
    expect_echo_whole old
}

test_an_rc_file_that_touches_a_watched_file_fails_no_call() {
    echo 'touch ~/.ssh/authorized_keys' >~/.bashrc
    for _ in 1 2 3; do expect_output '' hproxy run 'n[1-3]' sleep 0.3; done
    (($(logins n1) <= 3)) || fail "$(logins n1) logins"
}

test_a_match_exec_is_run_again() {
    ssh_config 'Match originalhost service exec "test -e ~/away"' ' HostName n2' 'Host service' ' HostName n1'
    expect_output n1 hproxy service hostname
    touch ~/away
    expect_soon n2 service hostname
}

test_a_short_name_of_ours_that_leads_elsewhere_is_not_here() {
    as-root hostname n1.site-a
    expect_output "$(ssh n1 hostname)" hproxy n1 hostname
    expect_output n1 hproxy n1 hostname
}

test_what_has_not_changed_costs_no_login() {
    ssh_config 'Host behind' ' HostName n2' ' ProxyJump login' 'Host n3' ' ProxyCommand ssh -q -W %h:%p login'
    echo 'chmod 600 ~/.ssh/authorized_keys' >~/.bashrc
    local until=$((SECONDS + 4))
    while ((SECONDS < until)); do hproxy run n1,behind,n3 true; done
    expect_equal logins '1 1 1' "$(logins n1) $(logins n2) $(logins n3)"
}

test_a_refusal_stops_new_commands_at_once() {
    begin_echo old n1
    case $1 in
    expired) as-root usermod --expiredate 1 alice ;;
    nologin) on n1 touch /etc/nologin ;;
    authorized-keys) : >~/.ssh/authorized_keys ;;
    private-key) rm ~/.ssh/id_ed25519 ;;
    host-key) sed -i 's/^/@revoked /' ~/.ssh/known_hosts ;;
    pam) as-root sed -i '1i account required pam_deny.so' /etc/pam.d/sshd ;;
    esac
    expect_refusal_soon n1
}
variants test_a_refusal_stops_new_commands_at_once expired nologin authorized-keys private-key host-key pam

test_a_key_that_is_removed_during_a_login_starts_nothing_later() {
    echo "touch $scratch/in-rc; until test -e $scratch/go; do sleep 0.05; done" >~/.bashrc
    begin first hproxy -n n1 true
    wait_until test -e in-rc
    : >~/.ssh/authorized_keys
    touch go
    finish first
    expect_status 0
    patience=3 wait_until not hproxy n1 true
}

test_a_ticket_that_runs_out_starts_nothing_new() {
    site kerberos
    kinit -l 4s <<<alice >/dev/null
    begin_echo old n1
    wait_until not klist -s
    patience=3 wait_until not hproxy n1 true
    expect_echo_whole old
}

test_a_key_that_leaves_the_ssh_agent_starts_nothing_new() {
    eval "$(ssh-agent)" >/dev/null
    ssh-add -q && rm ~/.ssh/id_ed25519
    begin_echo old n1
    ssh-add -qD
    expect_refusal_soon n1
    kill "$SSH_AGENT_PID"
}

test_the_end_of_a_session_calls_for_a_new_login() {
    begin_echo old n1
    start-sshd n1 -o DenyUsers=alice
    on n1 pkill -u alice -f '^sshd'
    expect_refusal_soon n1
}

test_a_call_that_needs_an_agent_does_not_go_by_an_old_verdict() {
    ssh_config 'NoSuchKeyword yes'
    not hproxy n1 true
    : >~/.ssh/config
    expect_output n1 hproxy launch --hosts n1:1 hostname
}

test_an_account_that_was_closed_gets_its_agent_back() {
    as-root usermod --shell /usr/sbin/nologin alice
    expect_failure 'cannot log in to n1: This account is currently not available' hproxy n1 true
    as-root usermod --shell /bin/bash alice
    expect_agent_runs n1
}

test_a_change_to_the_account_reaches_the_next_command() {
    local show='echo $SHELL $SITE; ulimit -Hn'
    begin_echo old n1
    case $1 in
    shell) as-root usermod --shell /bin/dash alice ;;
    limits) as-root sh -c 'echo alice hard nofile 400 >/etc/security/limits.conf' ;;
    environment) as-root sh -c 'echo SITE=new >>/etc/environment' ;;
    esac
    expect_soon "$(ssh n1 "$show")" n1 "$show"
    expect_echo_whole old
}
variants test_a_change_to_the_account_reaches_the_next_command shell limits environment

test_commands_have_the_ticket_that_ssh_would_bring() {
    local show='klist -s && klist | grep -o "[a-z]*@LAB" | head -n 1 || echo none' host
    site kerberos
    kinit -l 4s <<<alice >/dev/null
    expect_output alice@LAB hproxy n1 "$show"
    wait_until not klist -s
    kinit <<<alice >/dev/null
    expect_soon alice@LAB n1 "$show"

    expect_output none hproxy -k n2 "$show"
    expect_output alice@LAB hproxy n2 "$show"

    export KRB5CCNAME=$scratch/other-cache
    kinit <<<alice >/dev/null
    rm "/tmp/krb5cc_$UID"
    for host in login n1; do expect_soon alice@LAB "$host" "$show"; done

    begin_echo old n1
    kdestroy
    expect_refusal_soon n1
}
