# shellcheck shell=bash
# Silence alone ends no command. A witness, a limit that the user has set, or a start that gets no answer does.
. "${BASH_SOURCE%/*}/fault-lib.sh"

export HPROXY_SUSPECT_AFTER=2 HPROXY_ISOLATED_AFTER=2 HPROXY_KILL_GRACE=0.2

# Longer than it takes a witness to find a host isolated.
outlast_a_witness() { sleep 16; }

# expect_failure_within SECONDS REGEX CMD...: the limit is far below the one that must not apply.
expect_failure_within() {
    capture timeout "$1" "${@:3}"
    expect_status 255
    expect_stderr_match "hproxy: $2"
}

bed lab 3 120

test_a_job_outlives_an_outage_of() {
    local nodes node
    case $1 in
    its-only-host) nodes=(n1) ;;
    all-hosts) nodes=(n1 n2 n3) ;;
    esac
    hproxy up n1,n2,n3 # Hosts outside the job are no witnesses.
    begin_counting ${#nodes[@]}
    for node in "${nodes[@]}"; do cut-link "$node"; done
    wait_for_line job 'n1 is suspect'
    outlast_a_witness
    for node in "${nodes[@]}"; do mend "$node"; done
    touch enough
    patience=60 finish job
    expect_status 0
    if ((${#nodes[@]} > 1)); then expect_counts_whole "${nodes[@]}"; else cmp n1.sent out; fi
}
variants test_a_job_outlives_an_outage_of its-only-host all-hosts

test_a_job_outlives_an_outage_between_the_caller_and_a_host_that_the_others_reach() {
    only_ssh n1 n2
    begin_counting 2
    filter n1 input 'ip saddr 10.77.0.1 drop'
    wait_for_line job 'n1 is suspect'
    outlast_a_witness
    on n1 nft delete table inet faults
    touch enough
    patience=60 finish job
    expect_status 0
    expect_counts_whole n1 n2
}

test_a_job_outlives_its_jump_host() {
    only_ssh n2
    ssh_config 'Host n2' 'ProxyJump n1'
    begin_echo stream run n2
    signal-node KILL n1
    wait_for_line stream 'n2 is suspect'
    sleep 27 # And three have passed.
    start-sshd n1
    patience=60 expect_echo_flows stream
    expect_echo_whole stream
}

# The proxy closes its connections in good order, as the caller's kernel would for a killed agent.
test_a_job_outlives_a_proxy_that_closes_its_link() {
    local proxy
    export HPROXY_PORT_RANGE=30000
    on login nft 'add table ip proxy
        add chain ip proxy output { type nat hook output priority 0; }
        add rule ip proxy output meta skuid alice tcp dport 30000 redirect to 30001'
    as-root socat TCP-LISTEN:30001,bind=127.0.0.1,reuseaddr TCP:n1:30000 &
    wait_until listens login 30001
    HPROXY_INTERFACE=eth0 HPROXY_TRANSPORT=tcp begin_echo stream run n1
    proxy=$(pids login socat)
    signal_agent STOP login
    as-root kill "$proxy"
    sleep 6 # Twice what an agent waits after its origin's own kernel has closed the link.
    on login nft delete table ip proxy
    signal_agent CONT login
    expect_echo_flows stream
    expect_echo_whole stream
}

test_a_host_that_nobody_reaches_is_lost_and_its_command_ends_when_it_returns() {
    [[ $1 == tcp ]] || only_ssh n1 n2
    begin call hproxy run n1,n2 "test \$HOSTNAME = n1 || exec $family $scratch/n2"
    wait_until test -e n2/ready
    wait_until host_has n2 transport "$1"
    cut-link n2
    patience=40 finish call
    expect_status 255
    expect_stderr_match 'agent on n2 lost: for 2 s neither this host nor others of the job, such as n1, .*\[started\]'
    not family_gone n2 leader
    mend n2
    patience=60 wait_until family_gone n2
}
variants test_a_host_that_nobody_reaches_is_lost_and_its_command_ends_when_it_returns tcp ssh

test_a_launch_ends_and_names_the_host_that_has_crashed() {
    begin job hproxy launch --hosts n1:1,n2:1,n3:1 "${idle_rank[@]}"
    wait_until has_lines job.out 3
    crash n2
    patience=40 finish job
    expect_status 255
    expect_stderr_match 'hproxy: agent on n2 lost: '
}

bed lab 1

test_a_start_on_a_crashed_host_fails_within_the_connect_timeout_of() {
    local options=() seconds=3
    case $1 in
    the-flag) options=(-o ConnectTimeout=3) ;;
    the-configuration) ssh_config 'ConnectTimeout 3' ;;
    the-default) seconds=15 ;;
    esac
    settle n1
    crash n1
    expect_failure_within $((seconds + 10)) "cannot connect to n1: .*(not answered for $seconds s|No route)" \
        hproxy "${options[@]}" n1 true
}
variants test_a_start_on_a_crashed_host_fails_within_the_connect_timeout_of the-flag the-configuration the-default

test_a_short_connect_timeout_in_sshs_configuration_holds_for_a_frozen_host() {
    ssh_config 'ConnectTimeout 1'
    [[ $1 == cold ]] || settle n1
    freeze n1
    expect_failure_within 10 'cannot connect to n1: .* 1 s' hproxy n1 true
}
variants test_a_short_connect_timeout_in_sshs_configuration_holds_for_a_frozen_host cold warm

test_server_alive_interval_is_obeyed_from() {
    local options=(-o ServerAliveInterval=1)
    [[ $1 == the-flag ]] || { ssh_config 'ServerAliveInterval 1' && options=(); }
    ssh_config 'ServerAliveCountMax 2'
    begin_family call "${options[@]}" n1
    freeze n1
    finish call
    expect_status 255
    expect_one_line 'agent on n1 lost: silent for 3 s, .*ServerAliveInterval.*\[started\]'
    thaw n1
    wait_until family_gone call leader
}
variants test_server_alive_interval_is_obeyed_from the-flag the-configuration
