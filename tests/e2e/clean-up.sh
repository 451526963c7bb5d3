# shellcheck shell=bash
# However a call ends, its processes end too, but for those that the user detached.
. "${BASH_SOURCE%/*}/fault-lib.sh"

export HPROXY_KILL_GRACE=0.5

bed local

test_a_signal_reaches_the_command() {
    begin call hproxy n1 "trap 'echo got $1; exit 9' $1; echo ready; sleep 100 &>/dev/null & wait"
    wait_until test -s call.out
    kill -s "$1" "${pid_of[call]}"
    finish call
    expect_status 9
    expect_stdout $'ready\ngot '"$1"
}
variants test_a_signal_reaches_the_command INT TERM HUP QUIT USR1 USR2

test_user_signals_reach_each_host_and_end_nothing() {
    local signal sent=0
    begin call hproxy run n1,n2 "trap 'echo USR1' USR1; trap 'echo USR2' USR2; echo ready
        until test -e $scratch/enough; do sleep 0.05 & wait; done"
    for signal in USR1 USR2 USR1; do
        wait_until has_lines call.out $((2 * ++sent))
        kill -s $signal "${pid_of[call]}"
    done
    wait_until has_lines call.out 8
    touch enough
    finish call
    expect_equal signals 'ready USR1 USR2 USR1' "$(sed -n 's/^n2: //p' out | xargs)"
    expect_stderr ''
}

# The first signal ends the leader, and the second what has outlasted TERM too.
test_run_leaves_nothing_after() {
    begin_family call run n1
    kill -s "$1" "${pid_of[call]}"
    wait_until family_gone call leader
    [[ $1 == KILL ]] || insist call
    finish call
    ((status > 128)) || fail "the status is $status"
    wait_until family_gone call
    test -e call/termed
}
variants test_run_leaves_nothing_after INT TERM HUP KILL

test_the_ssh_form_keeps_what_was_detached_after() {
    begin_family call n1
    kill -s "$1" "${pid_of[call]}"
    insist call
    wait_until family_gone call leader stubborn orphan
    stop_agents
    not family_gone call nohup
    not family_gone call setsid
    kill "$(<call/nohup)" "$(<call/setsid)"
}
variants test_the_ssh_form_keeps_what_was_detached_after INT TERM KILL

test_a_stopped_command_is_ended_too() {
    begin call hproxy run n1 'echo $$; exec sleep 100'
    wait_until test -s call.out
    kill -STOP "$(<call.out)"
    kill -INT "${pid_of[call]}"
    finish call
    expect_status 130
    gone "$(<call.out)"
}

test_a_killed_shepherd_costs_its_own_command_only() {
    begin_echo other n1
    begin_family call run n1
    kill -KILL "$(ps -o ppid= "$(<call/leader)")"
    finish call
    expect_status 255
    expect_one_line 'command on n1 ended by hproxy: .*shepherd.*\[started\]'
    wait_until family_gone call
    expect_echo_whole other
}

test_a_killed_shepherd_does_not_cost_what_an_earlier_call_detached() {
    hproxy n1 "setsid sleep 100 &>/dev/null & echo \$! >$scratch/detached"
    begin_family call run n1
    kill -KILL "$(ps -o ppid= "$(<call/leader)")"
    wait_until family_gone call
    not gone "$(<detached)"
    kill "$(<detached)"
}

test_a_nested_call_is_cleaned_up_and_its_agent_stays() {
    begin_family call run n1 exec "$(command -v hproxy)" run n2
    local agent
    agent=$(host_field n1 pid)
    kill -KILL "${pid_of[call]}"
    wait_until family_gone call
    not gone "$agent"
}

test_a_background_child_without_the_streams_survives_the_call() {
    expect_output '' hproxy n1 "sleep 100 </dev/null &>/dev/null & echo \$! >$scratch/sleeper"
    stop_agents
    not gone "$(<sleeper)"
    kill "$(<sleeper)"
}

test_a_background_child_with_the_streams_is_waited_for() {
    begin call hproxy n1 "echo \$\$ >$scratch/shell
        (until test -e $scratch/enough; do sleep 0.05; done; echo late) & exit 4"
    wait_until test -s shell
    wait_until gone "$(<shell)"
    touch enough
    finish call
    expect_status 4
    expect_stdout late
}

bed lab 3

test_the_call_that_starts_the_agents_returns_to_a_substitution() {
    expect_equal output hi "$(hproxy n1 echo hi 2>&1)"
}

test_a_killed_agent_takes_its_commands_along() {
    [[ $1 == tcp ]] || only_ssh n2
    begin_family call run n2
    wait_until host_has n2 transport "$1"
    signal_agent KILL n2
    finish call
    expect_status 255
    expect_one_line 'agent on n2 lost: .*\[started\]'
    wait_until family_gone call
    expect_agent_runs n2
}
variants test_a_killed_agent_takes_its_commands_along tcp ssh

test_a_killed_origin_takes_all_commands_along() {
    local host
    settle_tree 3 2
    for host in login n{1..3}; do begin_family "$host" run "$host"; done
    signal_agent KILL login
    for host in login n{1..3}; do
        finish "$host"
        expect_status 255
        expect_one_line "lost the call to $host: the agent on login"
        wait_until family_gone "$host"
    done
    wait_until not pgrep -x 'hproxy-(login|session|watchdog)'
    expect_agent_runs n3
}

# Here only the watchdog can tell the host, and its words follow whatever the agent had half written.
test_a_killed_origin_takes_a_streaming_command_along_over() {
    only_ssh n2
    [[ $1 == libssh2 ]] || ssh_config 'Host n2' 'ProxyJump n1'
    begin call hproxy n2 "sleep 100 & echo \$! >$scratch/pid; exec cat" < <(yes)
    wait_until test -s call.out
    signal_agent KILL login
    wait_until gone "$(<pid)"
    wait_until not pgrep -x 'hproxy-(login|session|watchdog)|ssh'
}
variants test_a_killed_origin_takes_a_streaming_command_along_over libssh2 ssh

# As when a scheduler kills a job. Here only the kernel is left to tell the host.
test_a_command_ends_when_all_of_hproxy_is_killed_on_the_calling_host() {
    local doomed
    settle n1
    begin_family call run n1
    mapfile -t doomed < <(for name in hproxy-{watchdog,agent,login} hproxy; do pids login "$name"; done)
    kill -KILL "${doomed[@]}"
    wait_until family_gone call
}

# is_at_rest PID: it does not wake for a while.
is_at_rest() {
    local before
    before=$(grep ^voluntary "/proc/$1/status")
    sleep 0.2
    [[ $(grep ^voluntary "/proc/$1/status") == "$before" ]]
}

test_a_command_that_cannot_be_killed_is_waited_for_at_no_cost() {
    local shepherd child
    hproxy run n1 "sleep 601 & echo \$PPID \$! >$scratch/pids; exec /run/lab/bin/as-root sleep 600" &
    wait_until pgrep -u root -xf 'sleep 600'
    read -r shepherd child <pids
    kill -KILL $!
    wait_until gone "$child"
    wait_until is_at_rest "$shepherd"
}

test_hidepid_hides_no_process_from_the_clean_up_and_no_umask() {
    as-root mount -o remount,hidepid=2 /proc
    as-root install -m 711 /bin/sleep unreadable
    as-root sh -c 'echo session optional pam_umask.so umask=0077 >>/etc/pam.d/sshd'
    expect_output 0077 hproxy n1 umask
    (umask 027 && expect_output 0027 hproxy login umask)

    hproxy run n1 "echo \$\$ >$scratch/pid; exec $scratch/unreadable 600" &
    wait_until as-root pgrep -x unreadable
    kill $!
    wait_until not kill -0 "$(<pid)"
}

test_a_timeout_in_mid_launch_leaves_nothing_and_starts_nothing_late() {
    echo "[[ \$HOSTNAME != n1 ]] || until test -e $scratch/enough; do sleep 0.05; done" >~/.bashrc
    hproxy up login
    capture hproxy run --timeout 2 login,n1 "exec $family $scratch/\$HOSTNAME"
    expect_status 124
    expect_stderr_match 'timed out on login: [^[]*\[started\]'
    expect_stderr_match 'timed out on n1: [^[]*\[not started\]'
    family_gone login
    wait_until not pgrep -x hproxy-login
    touch enough
    wait_until not pgrep -f '^bash -c .*hproxy-agent'
    expect_equal 'agents on n1' '' "$(pids n1 hproxy-agent)"
    not test -e n1
}
