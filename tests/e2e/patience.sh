# shellcheck shell=bash
# A job outlives whatever it would outlive under ssh, with its output whole.
. "${BASH_SOURCE%/*}/fault-lib.sh"

# Echoes from a relay, from its child, and from n4 over the ssh channel; and a launcher's job on the others.
begin_work() {
    only_ssh n4
    settle_tree 3 2
    relay=$(a_relay)
    child=$(a_child_of "$relay")
    begin_echo relay run "$relay"
    begin_echo child run "$child"
    begin_echo channel n4
    begin mpi mpi-job mpich4 hproxy "$(hosts 3)" 3 "${idle_rank[@]}"
    wait_until has_lines mpi.out 3
}

expect_work_whole() {
    local name
    for name in relay child channel; do expect_echo_flows $name; done
    for name in relay child channel; do expect_echo_whole $name; done
    finish mpi
    expect_status 0
    expect_stdout "$(lines begun begun begun ended ended ended)"
}

bed lab 4 300

test_a_job_survives_two_minutes_without_a_network() {
    local node
    begin_work
    for node in n{1..4}; do cut-link "$node"; done
    wait_for_line child "$child is suspect"
    expect_equal 'early words in the ssh form' '' "$(<channel.err)"
    sleep 117 # And three have passed.
    for node in n{1..4}; do mend "$node"; done
    wait_for_line channel 'n4 is suspect'
    wait_for_line channel 'n4 answers again'
    expect_work_whole
}

bed lab 4 90

test_a_job_survives_being_stopped_and_continued_as_a_whole() {
    local everything
    begin_work
    mapfile -t everything < <(pgrep -u alice | grep -vx -e $$ -e $PPID)
    kill -STOP "${everything[@]}" 2>/dev/null || true # Some have ended since.
    sleep 5
    kill -CONT "${everything[@]}" 2>/dev/null || true
    expect_work_whole
    expect_equal messages '' "$(cat relay.err child.err channel.err)"
}

test_a_job_survives_saturated_cores() {
    begin_work
    expect_output '' hproxy run "$(hosts 4)" 'for _ in $(seq $(nproc)); do timeout 5 yes >/dev/null & done; wait'
    expect_work_whole
}

test_a_job_survives_a_stop_of_longer_than_lost_after_of() {
    local nodes node
    export HPROXY_LOST_AFTER=4 HPROXY_KILL_GRACE=0.5
    begin_work
    case $1 in
    the-origin) nodes=(login) ;;
    a-relay) nodes=("$relay") ;;
    targets) nodes=("$child" n4) ;;
    esac
    for node in "${nodes[@]}"; do signal_agent STOP "$node"; done
    sleep $((HPROXY_LOST_AFTER + 6))
    for node in "${nodes[@]}"; do signal_agent CONT "$node"; done
    expect_work_whole
}
variants test_a_job_survives_a_stop_of_longer_than_lost_after_of the-origin a-relay targets
