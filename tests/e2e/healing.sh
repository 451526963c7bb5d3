# shellcheck shell=bash
# A fault costs only the commands of the host that it strikes. Other streams resume, byte for byte.
. "${BASH_SOURCE%/*}/fault-lib.sh"

export HPROXY_SUSPECT_AFTER=2

# Sets $relay, and begins a job on all 13 hosts and an echo through that relay.
begin_work_below_a_relay() {
    settle_tree 13 3
    relay=$(a_relay)
    begin_counting 13
    begin_echo echo "$(a_child_of "$relay")"
}

all_but() { seq -f n%g 13 | grep -vx "$1"; }

# An agent retires with its session, which a relay may have held.
expect_routed_around() {
    expect_echo_flows echo
    wait_until tree_has "all(.hosts[]; .host == \"$1\" or (.state | IN(\"up\", \"retired\")) and .parent != \"$1\")"
}

bed lab 13

test_a_relay_that_is_down_at_the_start_costs_only_itself() {
    local relay=n1
    export HPROXY_FANOUT=3 HPROXY_DIRECT_LOGINS=3
    if [[ $1 == warm ]]; then
        settle_tree 13 3
        relay=$(a_relay)
    fi
    signal-node KILL "$relay"
    capture hproxy run "$(hosts 13)" hostname
    expect_status 255
    expect_one_line ".* $relay"
    expect_equal answers "$(all_but "$relay")" "$(cut -d ' ' -f 2 out | sort -V)"
}
variants test_a_relay_that_is_down_at_the_start_costs_only_itself cold warm

test_a_killed_relay_costs_only_its_own_command() {
    export HPROXY_DIRECT_LOGINS=$1
    begin_work_below_a_relay
    signal_agent KILL "$relay"
    expect_routed_around "$relay"
    expect_echo_whole echo
    finish job
    expect_status 255
    expect_one_line "agent on $relay lost: .*\[started\]"
    # shellcheck disable=SC2046 # A word for each host.
    expect_counts_whole $(all_but "$relay")
}
variants test_a_killed_relay_costs_only_its_own_command 3 256

test_a_silent_relay_is_named_and_routed_around_and_loses_nothing() {
    local state=suspect undo=mend
    [[ $1 == cut-link ]] || state=stalled undo=thaw
    begin_work_below_a_relay
    "$1" "$relay"
    wait_for_line job "$relay is $state"
    host_has "$relay" state $state
    expect_routed_around "$relay"
    $undo "$relay"
    wait_for_line job "$relay answers again"
    expect_echo_whole echo
    expect_stderr ''
    finish job
    expect_status 0
    expect_counts_whole n{1..13}
}
variants test_a_silent_relay_is_named_and_routed_around_and_loses_nothing freeze cut-link

bed lab 4

test_streams_resume_over_ssh_channels_when_the_relay_is_struck_by() {
    local relay child
    only_ssh n{1..4}
    export HPROXY_FANOUT=2 HPROXY_DIRECT_LOGINS=2
    hproxy up "$(hosts 4)"
    relay=$(a_relay)
    child=$(a_child_of "$relay")
    begin_echo echo "$child"
    if [[ $1 == kill ]]; then signal_agent KILL "$relay"; else "$1" "$relay"; fi
    expect_echo_flows echo
    host_has "$child" transport ssh
    not host_has "$child" parent "$relay"
    mend "$relay" && thaw "$relay"
    expect_echo_flows echo
    expect_echo_whole echo
}
variants test_streams_resume_over_ssh_channels_when_the_relay_is_struck_by kill freeze cut-link

bed lab 1

test_streams_at_full_speed_resume_after_each_reset() {
    [[ $1 == tcp ]] || only_ssh n1
    hproxy up n1
    wait_until host_has n1 transport "$1"
    # The reader's pauses keep every buffer on the way full, in both directions.
    seq 9000000 | hproxy n1 cat | {
        for _ in 1 2 3; do
            head -c 15000000
            filter n1 input "tcp sport $(peer_ports n1) reject with tcp reset"
        done
        cat
    } | cmp <(seq 9000000)
}
variants test_streams_at_full_speed_resume_after_each_reset tcp ssh

test_a_stream_falls_back_on_the_ssh_channel_when_tcp_is_blocked() {
    settle n1
    begin_echo echo n1
    filter n1 input "tcp dport != 22 $1"
    wait_until host_has n1 transport ssh
    expect_echo_whole echo
    expect_equal logins 1 "$(logins n1)"
}
variants test_a_stream_falls_back_on_the_ssh_channel_when_tcp_is_blocked drop reject

test_a_killed_ssh_session_is_replaced() {
    [[ $1 == tcp ]] || only_ssh n1
    begin_echo echo n1
    wait_until host_has n1 transport "$1"
    kill -KILL "$(pids login hproxy-login)"
    wait_until has_logins n1 2
    expect_echo_flows echo
    expect_echo_whole echo
}
variants test_a_killed_ssh_session_is_replaced tcp ssh

# Whether the call will wait for ever depends on which of the two it is.
test_the_caller_is_told_when_a_stalled_host_becomes_suspect() {
    begin_counting 1
    freeze n1
    wait_for_line job 'n1 is stalled'
    cut-link n1
    patience=40 wait_for_line job 'n1 is suspect'
    thaw n1 && mend n1
    touch enough
    finish job
    expect_status 0
    cmp n1.sent out
}

test_a_signal_sent_during_a_cut_arrives_afterwards() {
    begin call hproxy run n1 "trap 'exit 9' USR1; echo ready; sleep 100 &>/dev/null & wait"
    wait_until test -s call.out
    cut-link n1
    kill -USR1 "${pid_of[call]}"
    wait_for_line call 'n1 is suspect'
    mend n1
    finish call
    expect_status 9
}

test_an_interrupt_during_a_cut_ends_the_call_now_and_the_command_later() {
    begin_family call run --kill-grace 0.2 n1
    cut-link n1
    kill -INT "${pid_of[call]}"
    finish call
    expect_status 130
    expect_stderr_match 'interrupted on n1: its end was not confirmed'
    mend n1
    wait_until family_gone call
}

bed lab 1

# As when its kernel has backed off after a long cut: it acknowledges our packets, and sends none of its own.
test_a_link_that_only_acknowledges_is_replaced() {
    settle n1
    begin_echo stream run n1
    filter n1 output "tcp dport $(peer_ports n1) meta length gt 80 drop"
    wait_for_line stream 'n1 is (stalled|suspect)'
    expect_echo_flows stream
    expect_echo_whole stream
}
