# shellcheck shell=bash
# What every transport must do, and how the setting chooses among them. rdma.sh has RDMA's faults.
. "${BASH_SOURCE%/*}/guest-lib.sh"

carries_commands() {
    capture hproxy "$1" 'echo out; echo err >&2; exit 7'
    expect_status 7
    expect_stdout out
    expect_stderr err
}

# Each piece comes back before the next is sent. The sizes lie around those of TLS records and RDMA's slots.
carries_bytes_of_any_size() {
    local size
    mkfifo there back
    hproxy "$1" cat <there >back &
    for size in 1 16329 16330 16331 16384 65536 600000; do
        head -c $size /dev/urandom | tee -a sent &
        head -c $size <&3 >>received
        wait $!
    done >there 3<back
    wait
    cmp sent received
}

# A stopped agent takes nothing, so the link fills up; yet it must not look cut off.
outlasts_a_stopped_agent() {
    local agent=$2
    random_file data 1500000
    hproxy "$1" "touch $scratch/started; cat" < <(wait_until test -e stopped && cat data) >copy &
    wait_until test -e started
    kill -STOP "$agent"
    touch stopped
    wait_until status_shows "$1 +stalled +$HPROXY_TRANSPORT "
    kill -CONT "$agent"
    wait $!
    cmp data copy
}

reports_a_killed_agent() { expect_failure "agent on $1 lost: .*\[(started|unknown)\]" hproxy "$1" "kill -KILL $2; sleep 60"; }

# conform TRANSPORT HOST
conform() {
    local agent
    export HPROXY_TRANSPORT=$1 HPROXY_SUSPECT_AFTER=2
    carries_commands "$2"
    status_shows "$2 +up +$1 "
    agent=$(host_field "$2" pid)
    carries_bytes_of_any_size "$2"
    outlasts_a_stopped_agent "$2" "$agent"
    reports_a_killed_agent "$2" "$agent"
}

bed guest 2

test_rdma_conforms_even_under_a_low_soft_limit() {
    export HPROXY_NODE=10.77.0.1
    ulimit -Sl 64
    expect_output 64 hproxy --transport=rdma 10.77.0.2 ulimit -l
    conform rdma 10.77.0.2
}

bed local

test_a_socket_conforms() { conform "$1" n1; }
variants test_a_socket_conforms tcp ssh

test_an_agent_named_by_an_address_listens_and_dials_there() {
    HPROXY_FANOUT=2 settle 127.0.0.2,127.0.0.3,127.0.0.4
    wait_until tree_has 'any(.hosts[]; .depth == 2)'
    local child parent
    read -r child parent < <(tree '.hosts[] | select(.depth == 2) | "\(.host) \(.parent)"')
    [[ -n $(ss -Htn state established src "$parent" dst "$child") ]]
}

test_each_call_rides_on_its_own_transport() {
    settle n1
    hproxy --transport=' SSH' n1 "touch $scratch/started; sleep 60" &
    wait_until test -e started
    hproxy n1 true
    wait_until tree_has '[.hosts[] | "\(.transport) \(.commands)"] | sort == ["ssh 1", "tcp 0"]'
}

test_a_wrong_list_is_refused() {
    local list
    for list in udp tcp,tcp auto,tcp ','; do
        expect_failure 'must be auto, or a list of rdma, tcp and ssh' hproxy --transport=$list n1 true
    done
}

bed lab 2

need_no_device() { [[ ! -d /sys/class/infiniband ]] || skip 'this machine has RDMA'; }

test_without_a_device_links_use_tcp_and_say_why() {
    need_no_device
    settle n1,n2
    expect_equal json 'false there is no RDMA device' "$(host_field n1 has_rdma) $(host_field n1 no_rdma)"
    status_shows '^no RDMA to n\[1-2]: there is no RDMA device$'
    capture hproxy -v n1 true
    expect_stderr_match 'n1: not using RDMA: there is no RDMA device'
    not grep rdma "/proc/$(tree .pid)/maps" "/proc/$(host_field n1 pid)/maps"
}

test_rdma_alone_without_a_device_is_an_error() {
    need_no_device
    local message='cannot connect to n1: over rdma, there is no RDMA device \[not started\]; .*transport setting'
    expect_failure "$message" hproxy --transport=rdma n1 true
    settle n1
    expect_failure "$message" hproxy --transport=rdma n1 true
    expect_output n1 hproxy n1 hostname
}

test_tcp_alone_behind_a_firewall_is_an_error() {
    firewall n1 "tcp dport != 22 $1"
    expect_failure 'cannot connect to n1: over tcp, ' hproxy --transport=tcp --connect-timeout=2 n1 true
}
variants test_tcp_alone_behind_a_firewall_is_an_error reject drop

test_ssh_alone_opens_no_port() {
    expect_agent_runs --transport=ssh n1
    expect_equal ports '' "$(agent_addresses n1)"
}
