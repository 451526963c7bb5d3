# shellcheck shell=bash
# A signal is only passed on. While the caller waits nothing is KILLed, and the call never reads as success.
# shellcheck disable=SC2016 # Remote shells expand these.
. "${BASH_SOURCE%/*}/fault-lib.sh"

# Were KILL to follow a signal, it would come long before a command has saved its work.
export HPROXY_KILL_GRACE=0.1

# begin_in FORM COMMAND: start the shell command as the call `call`, and wait until it has made the file `ready`.
begin_in() {
    case $1 in
    ssh) begin call hproxy n1 "cd $scratch; $2" ;;
    run) begin call hproxy run --cwd . n1 "$2" ;;
    launch) begin call hproxy launch --hosts n1:1 bash -c "$2" ;;
    esac
    wait_until test -e ready
}

# saver SIGNAL: write a script that takes a second to save its work on that signal.
saver() {
    lines '#!/bin/bash' "trap 'echo saving; sleep 1; echo saved; touch saved; exit 0' $1" ': >ready' \
        'while :; do read -rt 0.05 <> <(:); done' >saver
    chmod +x saver
}

is_stopped() { [[ $(ps -o state= -p "$1") == T ]]; }

bed local

test_a_command_saves_its_work_and_the_call_does_not_succeed() {
    local signal=${1#*+}
    saver "$signal"
    begin_in "${1%+*}" 'exec ./saver'
    kill -s "$signal" "${pid_of[call]}"
    finish call
    expect_status $((128 + $(kill -l "$signal")))
    expect_stdout $'saving\nsaved'
    expect_stderr ''
}
variants test_a_command_saves_its_work_and_the_call_does_not_succeed {ssh,run,launch}+{TERM,INT} ssh+HUP

test_a_child_that_saves_is_waited_for_though_its_shell_has_died() {
    saver TERM
    begin_in "$1" './saver &>log; echo not reached'
    kill -TERM "${pid_of[call]}"
    finish call
    expect_status 143
    expect_equal 'the log' $'saving\nsaved' "$(<log)"
}
variants test_a_child_that_saves_is_waited_for_though_its_shell_has_died ssh launch

# Bash has a child in the background ignore INT.
test_a_child_that_ignores_the_signal_gets_term_and_its_time() {
    saver TERM
    begin_in "$1" './saver & wait'
    kill -INT "${pid_of[call]}"
    finish call
    expect_status 130
    expect_stdout $'saving\nsaved'
}
variants test_a_child_that_ignores_the_signal_gets_term_and_its_time run launch

test_work_in_the_background_that_is_cut_short_is_no_success() {
    local signal=${1#*+}
    begin_in "${1%+*}" '(while test -e /proc/$$; do sleep 0.05; done; : >ready; sleep 100 && echo result) &'
    kill -s "$signal" "${pid_of[call]}"
    finish call
    expect_status $((128 + $(kill -l "$signal")))
    expect_stdout ''
}
variants test_work_in_the_background_that_is_cut_short_is_no_success {ssh,run,launch}+{TERM,INT,HUP}

test_a_command_can_print_while_it_saves_after_its_caller_was_killed() {
    saver TERM
    HPROXY_KILL_GRACE=30 begin_in "$1" 'exec ./saver'
    kill -KILL "${pid_of[call]}"
    wait_until test -e saved
}
variants test_a_command_can_print_while_it_saves_after_its_caller_was_killed ssh launch

# It signals its child, and then their whole process group.
test_the_two_signals_of_timeout_count_as_one() {
    saver TERM
    begin call timeout 100 hproxy n1 "cd $scratch; exec ./saver"
    wait_until test -e ready
    kill -ALRM "${pid_of[call]}"
    finish call
    expect_stdout $'saving\nsaved'
}

test_gdb_takes_an_interrupt_and_goes_on() {
    mkfifo keyboard
    begin call hproxy n1 'exec gdb -nx -q -ex "set startup-with-shell off" -ex run --args sleep 100' <>keyboard
    wait_until grep -q 'Starting program' call.out
    wait_until pgrep -r S -xf '.*/sleep 100' >/dev/null
    kill -INT "${pid_of[call]}"
    wait_until grep -q 'received signal SIGINT' call.out
    lines 'shell sleep 1' 'print 6 * 7' 'kill' 'quit 3' >keyboard
    finish call
    expect_status 3
    expect_match stdout '= 42' "$(<out)"
}

test_a_command_under_nohup_runs_on_however_often_its_caller_is_hung_up() {
    begin_in ssh 'exec nohup sh -c ": >ready; sleep 1.5; echo finished"'
    wait_until hang_up_unless_gone "${pid_of[call]}"
    finish call
    expect_status 129
    expect_stdout finished
}
hang_up_unless_gone() { gone "$1" || ! kill -HUP "$1" 2>/dev/null; }

test_a_command_under_nohup_runs_on_when_the_terminal_closes() {
    tmux -S socket new-session -d "bash -ic 'hproxy n1 \"cd $scratch; nohup sh -c \\\": >ready; sleep 2; : >finished\\\"\"; :'"
    wait_until test -e ready
    tmux -S socket kill-server
    wait_until test -e finished
}

test_at_a_terminal_the_wait_is_explained() {
    tmux -S socket new-session -d "hproxy n1 'trap \"\" INT; : >$scratch/ready; sleep 100'"
    wait_until test -e ready
    tmux -S socket send-keys C-c
    wait_until sh -c 'tmux -S socket capture-pane -pJ | grep -q "a second one ends it"'
    tmux -S socket send-keys C-c
    wait_until not tmux -S socket has-session 2>/dev/null
}

test_ctrl_z_and_fg_reach_the_ranks() {
    local rank
    mkfifo go.0 go.1
    tmux -S socket new-session -d 'bash --norc'
    tmux -S socket send-keys "hproxy launch --no-stdin --hosts n1:1,n2:1 sh -c \
        'echo \$\$ >pid.\$HPROXY_RANK; read -r _ <go.\$HPROXY_RANK'" Enter
    wait_until test -s pid.0 -a -s pid.1
    tmux -S socket send-keys C-z
    for rank in 0 1; do wait_until is_stopped "$(<pid.$rank)"; done
    tmux -S socket send-keys 'fg; echo $? >status; exit' Enter
    for rank in 0 1; do echo >go.$rank; done
    wait_until test -s status
    expect_equal status 0 "$(<status)"
}

test_a_rank_that_leaves_early_on_the_signal_costs_no_other_its_time() {
    saver TERM
    begin call hproxy launch --hosts n1:1,n2:1 sh -c '[ $HPROXY_RANK = 0 ] && exec ./saver; : >began; exec sleep 100'
    wait_until test -e ready -a -e began
    kill -TERM "${pid_of[call]}"
    finish call
    expect_status 143
    expect_stdout $'saving\nsaved'
}

test_a_rank_that_crashes_after_a_signal_still_ends_the_job() {
    begin call hproxy launch --hosts n1:1,n2:1 bash -c 'ulimit -c 0
        if ((HPROXY_RANK == 0)); then trap "" INT; else trap "kill -SEGV $$" INT; fi
        : >began.$HPROXY_RANK; sleep 100 & wait'
    wait_until test -e began.0 -a -e began.1
    kill -INT "${pid_of[call]}"
    finish call
    expect_status 139
    expect_one_line 'rank 1 on n2 was killed by SIGSEGV'
}

test_by_default_a_rank_has_more_than_a_few_seconds_when_another_fails() {
    unset HPROXY_KILL_GRACE
    capture hproxy launch --hosts n1:1,n2:1 bash -c '
        if ((HPROXY_RANK == 0)); then until test -e ready; do sleep 0.05; done; exit 3; fi
        trap "sleep 5; echo saved; exit" TERM; : >ready; sleep 100 & wait'
    expect_status 3
    expect_stdout saved
}
