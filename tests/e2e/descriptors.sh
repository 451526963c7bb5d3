# shellcheck shell=bash
# Odd descriptors, signal masks and limits are ordinary. Each first call also starts the agents.
. "${BASH_SOURCE%/*}/lib.sh"

bed local

test_a_closed_descriptor_acts_as_dev_null() {
    local call
    for call in cold warm; do
        capture bash -c "exec $1>&-; hproxy n1 'cat; echo out; echo err >&2; exit 3'" <<<"$call"
        expect_status 3
        case $1 in
        0) expect_stdout out && expect_stderr err ;;
        1) expect_stdout '' && expect_stderr err ;;
        2) expect_stdout "$call"$'\nout' && expect_stderr '' ;;
        esac
    done
}
variants test_a_closed_descriptor_acts_as_dev_null 0 1 2

test_all_three_descriptors_may_be_closed() {
    hproxy n1 "cat; echo out; touch $scratch/ran" <&- >&- 2>&-
    test -e ran
    expect_output fine hproxy n1 echo fine
}

test_non_blocking_streams_lose_nothing() {
    random_file data 5000000
    with-streams "$1" hproxy n1 cat <data >copy
    cmp data copy
}
variants test_non_blocking_streams_lose_nothing pipe socket

test_blocking_streams_stay_blocking_for_those_who_share_them() {
    local flags='grep -h ^flags /proc/self/fdinfo/[01]'
    echo input | bash -c "$flags; hproxy n1 true; $flags" | cat >out
    expect_equal flags "$(head -n 2 out)" "$(tail -n 2 out)"
}

test_streams_that_cannot_be_polled_work() {
    random_file data 300000
    echo before >copy
    hproxy n1 cat <data >>copy
    cat <(echo before) data | cmp copy
    expect_output 0 hproxy n1 wc -c </dev/null
    expect_output 300000 hproxy n1 'head -c 300000 | wc -c' </dev/zero
    hproxy n1 head -c 3000000 /dev/zero >/dev/null
}

test_unreadable_input_does_not_hang_the_call() {
    capture hproxy n1 wc -c </
    expect_stdout 0
    capture hproxy n1 wc -c 0>write-only
    expect_stdout 0
}

# That is more than any window, so the command is still writing when the error is known.
test_a_command_outlives_a_stderr_that_cannot_be_written() {
    local command='head -c 20M /dev/zero >&2 && echo whole'
    expect_output whole bash -c 'hproxy n1 "$0" 2>/dev/full' "$command"
    expect_output whole bash -c 'hproxy n1 "$0" 2> >(:)' "$command"
    capture bash -c 'hproxy run n1 "$0" 2>/dev/full' "$command"
    expect_status 255
    expect_stdout whole
    capture bash -c 'hproxy launch --hosts n1:1 sh -c "$0" 2>/dev/full' "$command"
    expect_status 255
    expect_stdout whole
}

test_output_that_cannot_be_written_is_not_a_success() {
    capture bash -c 'hproxy n1 echo text >/dev/full'
    expect_status 255
    expect_stderr_match '^hproxy: .*No space left'
}

test_neither_agents_nor_commands_hold_the_callers_descriptors() {
    # The substitution ends only once every copy of its pipe is closed.
    expect_equal descriptors '0 1 2 3' "$(hproxy n1 'echo $(ls /proc/self/fd)' 5>&1 200>&1)"
}

test_the_callers_signal_state_reaches_no_command() {
    local clean=$'SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000'
    expect_output "$clean" env "--$1-signal" hproxy n1 'exec grep "^Sig[BI]" /proc/self/status'
    capture env "--$1-signal" hproxy n1 exit 9
    expect_status 9
}
variants test_the_callers_signal_state_reaches_no_command block ignore

test_a_caller_that_blocks_signals_can_still_be_ended() {
    env --block-signal hproxy n1 "echo \$\$ >$scratch/pid; exec sleep 100" &
    wait_until test -s pid
    kill -TERM $!
    capture wait $!
    expect_status 143
    wait_until gone "$(<pid)"
}

test_a_low_soft_descriptor_limit_is_no_obstacle() {
    ulimit -S -n 20
    expect_equal hosts 24 "$(hproxy run "$(hosts 24)" echo | wc -l)"
}

test_a_low_hard_descriptor_limit_serves_a_few_hosts() {
    ulimit -n 64
    expect_equal hosts 4 "$(hproxy run "$(hosts 4)" echo | wc -l)"
}

bed lab 1

test_a_login_works_for_an_awkward_caller() {
    [[ $1 == libssh2 ]] || ssh_config 'Host n1' 'ProxyJump login'
    env --block-signal --ignore-signal=CHLD,PIPE prlimit --nofile=64 hproxy n1 "hostname >$scratch/ran" <&- >&- 2>&-
    expect_equal host n1 "$(<ran)"
    expect_agent_runs n1
}
variants test_a_login_works_for_an_awkward_caller libssh2 ssh
