# shellcheck shell=bash
# No failure reads as success, and each says whether the command started.
. "${BASH_SOURCE%/*}/fault-lib.sh"

export HPROXY_KILL_GRACE=0.2

bed local

test_the_largest_status_wins_and_each_failing_host_is_named() {
    capture hproxy run 0,7,3 'exit $HPROXY_NODE'
    expect_status 7
    expect_stderr_match 'the command on 3 exited with status 3'
    expect_stderr_match 'the command on 7 exited with status 7'
    not grep 'on 0' err
}

test_a_timeout_is_a_failure_and_ends_the_command() {
    hproxy up quick,slow
    capture hproxy run --timeout 2 quick,slow "test \$HPROXY_NODE = quick || exec $family $scratch/slow"
    expect_status 124
    expect_stderr_match '^hproxy: timed out on slow: [^[]*\[started\]'
    expect_stderr_match 'hproxy: had to KILL processes on slow, which still ran 0.2 s after TERM'
    family_gone slow
}

test_a_command_that_exits_0_on_term_has_still_timed_out() {
    hproxy up n1
    capture hproxy --timeout 2 --kill-grace 30 n1 'trap "echo bye; exit 0" TERM; sleep 100 & wait'
    expect_status 124
    expect_stdout bye
}

test_a_timeout_ends_a_command_whose_output_nobody_reads() {
    hproxy up n1
    hproxy --timeout 1 n1 "echo \$\$ >$scratch/pid; exec yes" 2>err | {
        wait_until test -s pid
        wait_until gone "$(<pid)"
        cat >/dev/null
    } || expect_equal statuses '124 0' "${PIPESTATUS[*]}"
    expect_match stderr 'timed out on n1' "$(<err)"
}

test_a_timeout_holds_when_the_callers_own_agent_is_stopped() {
    local agent
    hproxy up n1
    agent=$(tree .pid)
    kill -STOP "$agent"
    capture hproxy --timeout 0.5 n1 touch "$scratch/ran"
    kill -CONT "$agent"
    expect_status 124
    expect_one_line 'timed out on n1: .*\[not started\]'
    expect_agent_runs n1
    not test -e ran
}

test_death_by_a_signal_is_named() {
    capture hproxy run n1,n2 'test $HPROXY_NODE = n1 || kill -SEGV $$'
    expect_status 139
    expect_one_line 'the command on n2 was killed by SIGSEGV'
}

test_the_status_is_awaited_after_the_output_has_ended() {
    hproxy n1 "exec >&- 2>&-; until test -e $scratch/enough; do sleep 0.05; done; exit 7" | {
        cat
        touch enough
    } || status=${PIPESTATUS[0]}
    expect_equal status 7 "${status:-0}"
}

bed lab 1

test_a_link_cut_for_good_ends_the_command_and_then_the_call() {
    [[ $1 == tcp ]] || only_ssh n1
    begin_family call run --suspect-after 2 --lost-after 4 n1
    wait_until host_has n1 transport "$1"
    cut-link n1
    finish call
    family_gone call
    expect_status 255
    expect_stderr_match '^hproxy: n1 is suspect.*hproxy: agent on n1 lost: [^[]*\[started\]'
    mend n1
    wait_until ssh n1 true # An ARP lookup that began during the cut still fails whoever joins it.
    expect_agent_runs n1
}
variants test_a_link_cut_for_good_ends_the_command_and_then_the_call tcp ssh

test_a_start_that_gets_no_answer_is_unknown_and_never_runs_late() {
    settle n1
    signal_agent STOP n1
    capture hproxy "--$1" 1 n1 touch "$scratch/ran"
    ((status != 0)) || fail 'it succeeded'
    expect_one_line '.* on n1: .*\[unknown\]'
    signal_agent CONT n1
    expect_agent_runs n1
    not test -e ran
}
variants test_a_start_that_gets_no_answer_is_unknown_and_never_runs_late timeout start-timeout

test_a_start_that_is_sent_again_runs_once() {
    settle n1
    # The start arrives, but no word of it gets back.
    filter n1 output "tcp dport $(peer_ports n1) drop"
    capture hproxy -v --suspect-after 2 n1 "echo >>$scratch/starts; echo done; exit 3"
    expect_status 3
    expect_stdout 'done'
    expect_stderr_match 'sending command.*sending command'
    expect_equal starts 1 "$(wc -l <starts)"
}
