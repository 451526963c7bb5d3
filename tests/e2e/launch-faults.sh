# shellcheck shell=bash
# A bad host costs a bounded wait and one line, and holds up no other host.
. "${BASH_SOURCE%/*}/fault-lib.sh"

# expect_each_runs_once N
expect_each_runs_once() {
    : >starts
    expect_output '' hproxy run "$(hosts "$1")" "echo \${HPROXY_NODE:-\$HOSTNAME} >>$scratch/starts"
    expect_equal starts "$(seq -f n%g "$1")" "$(sort -V starts)"
}

bed lab 3

test_one_bad_host_is_named_and_the_others_are_served() {
    local cause
    hproxy up n1,n3
    case $1 in
    firewalled | silent | overloaded) export HPROXY_CONNECT_TIMEOUT=2 ;;
    hanging) export HPROXY_START_TIMEOUT=3 ;;
    esac
    case $1 in
    unknown) as-root sed -i '/ n2$/d' /etc/hosts && cause='cannot resolve n2' ;;
    refusing) stop-sshd n2 && cause='cannot connect to n2: .*refused' ;;
    firewalled) firewall n2 drop && cause='cannot connect to n2: no answer' ;;
    silent) freeze n2 && cause='cannot connect to n2: no answer' ;;
    overloaded)
        start-sshd n2 -o MaxStartups=1
        exec 3<>/dev/tcp/n2/22
        cause='cannot log in to n2: .*MaxStartups'
        ;;
    denying) start-sshd n2 -o AuthorizedKeysFile=none && cause='cannot log in to n2: .*denied' ;;
    hanging) echo '[[ $HOSTNAME != n2 ]] || sleep 100' >~/.bashrc && cause='cannot start an agent on n2: .* 3 s' ;;
    esac
    begin call hproxy run n1,n2,n3 hostname
    expect_failure "$cause" hproxy -q n2 true
    finish call
    expect_status 255
    expect_one_line "$cause"
    expect_stderr_match '\[not started\]'
    expect_equal answers $'n1: n1\nn3: n3' "$(sort out)"
}
variants test_one_bad_host_is_named_and_the_others_are_served \
    unknown refusing firewalled silent overloaded denying hanging

test_a_slow_login_is_waited_for_past_connect_timeout() {
    echo 'test -n "$HPROXY_PARENT" || sleep 3' >~/.bashrc
    expect_agent_runs --connect-timeout 2 n1
}

test_a_host_that_has_rebooted_gets_a_new_agent() {
    settle n1
    begin_family call run n1
    crash n1
    reboot-node n1
    finish call
    expect_status 255
    expect_stderr_match 'agent on n1 lost: [^[]*\[started\]'
    expect_agent_runs n1
}

test_a_slow_resolver_delays_only_the_name_that_needs_it() {
    local node names
    names=$(seq -s, -f w%g 49)
    for node in n{1..3}; do start-sshd "$node" -o MaxStartups=100; done
    seq 49 | awk '{ print "10.77.0." 11 + $1 % 3, "w" $1 }' | as-root tee /etc/hosts >/dev/null
    as-root sed -i 's/^hosts:.*/hosts: files dns/' /etc/nsswitch.conf
    lines 'nameserver 127.0.0.1' 'options timeout:30' | as-root tee /etc/resolv.conf >/dev/null
    as-root socat -u UDP-RECV:53,bind=127.0.0.1 - >queries &
    wait_until grep -q ':0035 ' /proc/net/udp

    begin call hproxy run -v "slow,$names" echo
    wait_until has_lines call.out 49
    expect_match 'last event' 'resolving slow$' "$(grep ' slow: ' call.err | tail -n 1)"
    expect_failure 'cannot resolve slower: no answer from the resolver' hproxy --connect-timeout 1 slower true
    expect_output login hproxy launch --hosts login:1 hostname
    grep -q slow queries
    not grep -q login queries
}

test_a_background_run_is_not_stopped_by_the_terminal() {
    mkfifo keyboard
    begin shell script --quiet --return --command "bash -mc 'hproxy run n1 sleep 1 & wait \$!'" /dev/null <>keyboard
    echo 'typed ahead' >keyboard
    finish shell
    expect_status 0
}

bed lab 4

test_a_host_that_no_relay_can_log_in_to_is_started_from_the_origin() {
    local node
    mkdir empty
    for node in n{1..4}; do
        cp ~/.ssh/authorized_keys empty
        on "$node" mount --bind empty ~/.ssh
    done
    chmod 700 empty
    HPROXY_FANOUT=2 HPROXY_DIRECT_LOGINS=1 expect_each_runs_once 4
    tree_has '.hosts | all(.login_by == "login")'
    expect_equal "the nodes' ssh files" authorized_keys "$(ls empty)"
}

bed local

test_each_host_runs_once_at_the_edges_of_the_fanout() {
    local size
    export HPROXY_FANOUT=3 HPROXY_DIRECT_LOGINS=$1
    for size in 1 3 4 5 12 13; do
        expect_each_runs_once $size
        expect_each_runs_once $size
        stop_agents
    done
}
variants test_each_host_runs_once_at_the_edges_of_the_fanout 3 256
