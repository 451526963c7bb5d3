# shellcheck shell=bash
# `hproxy launch`: what its ranks are given, where their output goes, and how the job ends.
. "${BASH_SOURCE%/*}/fault-lib.sh"

# Four ranks, two on each host.
launch() { hproxy launch --hosts n1:2,n2:2 "$@"; }

sorted() { "$@" | sort; }

# Each rank runs bin/family, in a folder named for its number.
begin_families() {
    begin job hproxy launch --kill-grace 0.2 --hosts n1:1,n2:1 sh -c 'exec $0 $HPROXY_RANK' "$family"
    wait_until test -e 0/ready -a -e 1/ready
}

families_gone() { family_gone 0 && family_gone 1; }

bed local

test_ranks_know_their_numbers() {
    local numbers='$HPROXY_RANK/$HPROXY_SIZE $HPROXY_LOCAL_RANK/$HPROXY_LOCAL_SIZE $HPROXY_HOST_INDEX/$HPROXY_HOST_COUNT'
    expect_output "$(lines '0/3 0/2 0/2 b' '1/3 0/1 1/2 a' '2/3 1/2 0/2 b')" \
        sorted hproxy launch --hosts b:2,a:1 --map-by node sh -c "echo $numbers \$HPROXY_NODE"
    expect_output "$(lines '0/4 0/2' '1/4 1/2' '2/4 0/2' '3/4 1/2')" \
        sorted launch sh -c 'echo $PMI_RANK/$PMI_SIZE $MPI_LOCALRANKID/$MPI_LOCALNRANKS'
}

test_slots_are_cores_unless_given_and_are_not_exceeded_unasked() {
    export HWLOC_SYNTHETIC='core:3 pu:2'
    expect_output "$(lines 0 1 2)" sorted hproxy launch printenv HPROXY_RANK
    expect_output "$(lines a a a b)" sorted hproxy launch --hosts a,b:1 printenv HPROXY_NODE
    expect_failure '--oversubscribe' hproxy launch --hosts a,b -n 7 touch ran
    expect_output "$(seq 0 6)" sorted hproxy launch --hosts a,b -n 7 --oversubscribe printenv HPROXY_RANK
    expect_output "$(lines a a)" hproxy launch --hosts a,b -n 2 printenv HPROXY_NODE
    capture hproxy launch --hosts a,b --dry-run touch ran
    expect_status 0
    expect_equal 'lines of the dry run' 6 "$(wc -l <out)"
    not test -e ran
    expect_failure 'No space left' eval 'hproxy launch -n 1 --dry-run >/dev/full'
}

test_options_of_other_launchers_do_not_pass_for_sshs() {
    local option
    for option in -c -machinefile -p -x -J; do
        expect_failure "launch. has no option $option: " hproxy launch $option true true
    done
}

test_arguments_and_values_arrive_unchanged() {
    local values=('48(x3)' 'a b' "it's" '$HOME' '' $'two\nlines' '-n' '*') value
    expect_output "$(printf '<%s>' "${values[@]}")" hproxy launch --hosts n1 -n 1 printf '<%s>' "${values[@]}"
    for value in "${values[@]}"; do
        VALUE=$value expect_output "<$value>" hproxy launch --hosts n1 -n 1 sh -c 'printf "<%s>" "$VALUE"'
    done
    A=1 B=1 expect_output '1 3' hproxy launch -n 1 --env B=2 --env B=3 -- sh -c 'echo $A $B'
}

test_ranks_start_in_the_callers_directory_with_its_path() {
    mkdir -p real/bin && ln -s real link && cd link || exit
    lines '#!/bin/sh' pwd >bin/where && chmod +x bin/where
    PATH=$PWD/bin:$PATH expect_output "$scratch/link" hproxy launch --hosts n1 -n 1 where
    expect_output "$scratch/link/bin" hproxy launch --hosts n1 -n 1 --cwd bin ./where
    expect_failure 'cannot enter /no/such' launch --cwd /no/such true
}

test_a_program_that_cannot_run_is_named_with_its_host() {
    expect_failure 'on n1, there is no nosuch on your PATH; no rank has started' launch nosuch
    printf '#!/bin/sh\r\n' >job.sh
    expect_failure 'on n1, cannot run ./job.sh: it is not executable' launch ./job.sh
    chmod +x job.sh
    expect_failure 'there is no job.sh on your PATH; write ./ before it' launch job.sh
    expect_failure 'rank . on n. did not start: .*carriage return' launch ./job.sh
    expect_failure 'needs a program' launch
}

test_ranks_inherit_no_descriptors_signals_or_limits_of_ours() {
    expect_output "$(lines 0 1 2 3 50)" hproxy launch -n 1 ls /proc/self/fd
    expect_output '' hproxy launch -n 1 awk '/^Sig(Blk|Ign)/ && $2 !~ /^0+$/' /proc/self/status
    ulimit -Sn 64
    expect_output 64 hproxy launch -n 40 --oversubscribe sh -c '[ $HPROXY_RANK != 39 ] || ulimit -n'
}

test_stdin_goes_to_rank_0_alone() {
    local size
    for size in 0 65537 5000000; do
        random_file data $size
        expect_output "$(lines "0: $(cksum <data)" {1,2,3}": $(cksum </dev/null)")" sorted launch -l cksum <data
    done
    launch cat <data >copy && cmp data copy
    expect_output y launch head -n 1 < <(yes)
    expect_output kept eval 'launch --no-stdin cat; cat' <<<kept
}

test_lines_of_different_ranks_do_not_mix() {
    local line='for piece in a b c; do printf $piece$HPROXY_RANK; hproxy oob barrier; done; echo; printf end >&2'
    capture launch --label sh -c "$line"
    expect_equal stdout "$(lines '0: a0b0c0' '1: a1b1c1' '2: a2b2c2' '3: a3b3c3')" "$(sort out)"
    expect_equal stderr "$(lines {0,1,2,3}': end')" "$(sort err)"
    launch seq 100000 | sort -n | uniq -c | awk '$1 != 4 || $2 != NR { exit 1 } END { exit NR != 100000 }'
}

test_a_prompt_shows_before_its_line_ends() {
    mkfifo keys
    begin job hproxy launch --hosts n1:2 sh -c '[ $HPROXY_RANK = 1 ] || { printf "n? "; head -n 1; }' <>keys
    wait_until test -s job.out
    echo 5 >keys
    finish job
    expect_stdout 'n? 5'
}

test_output_is_whole_however_long_its_lines() {
    random_file data 5000000
    launch sh -c '[ $HPROXY_RANK != 3 ] || cat data' | cmp data
    expect_output $((4 * (3 + 3000000 + 1))) eval 'launch --label head -c 3000000 /dev/zero | wc -c'
}

test_a_reader_that_leaves_ends_the_job_quietly() {
    capture eval 'launch yes | head -n 1'
    expect_status 141
    expect_stderr ''
}

test_the_first_failure_ends_the_job_and_gives_its_status() {
    local others='hproxy oob barrier; [ $HPROXY_RANK = 2 ] || exec sleep 100'
    capture launch sh -c "$others; echo sorry >&2; exit 7"
    expect_status 7
    expect_stderr "$(lines sorry 'hproxy: rank 2 on n2 exited with status 7')"
    capture launch sh -c "$others; ulimit -c 0; kill -SEGV \$\$"
    expect_status 139
    expect_one_line 'rank 2 on n2 was killed by SIGSEGV \(Segmentation fault\); trace: /'
    capture launch --timeout 0.2 sleep 100
    expect_status 124
    expect_one_line 'the job timed out after 0.2 s'
}

test_a_failure_loses_no_output_that_a_slow_reader_has_yet_to_take() {
    # Rank 0 writes until nothing takes more, and notes each line that it has written.
    local writer='trap "" TERM; while printf "%04000d\n" 0; do echo >>written; done'
    mkfifo slow
    hproxy launch --kill-grace 0.1 --hosts n1:1,n2:1 bash -c "echo \$\$ >pid.\$HPROXY_RANK
        [ \$HPROXY_RANK = 0 ] || exec sleep 100; $writer" >slow 2>err &
    exec 3<slow
    wait_until has_lines written 570 # More than the window and the agent's pipe hold.
    wait_until grep -q pipe_write "/proc/$(<pid.0)/wchan"
    wait_until test -s pid.1
    kill "$(<pid.1)"
    wait_until gone "$(<pid.0)"
    (($(wc -l <&3) >= $(wc -l <written)))
    wait $! || expect_equal status 143 $?
}

test_nothing_is_left_after_any_end() {
    begin_families
    case $1 in
    rank-fails) kill -KILL "$(<1/leader)" ;;
    task-killed) kill -KILL $(($(ps -o ppid= "$(<1/leader)"))) ;;
    task-termed) kill -TERM $(($(ps -o ppid= "$(<1/leader)"))) ;;
    KILL) kill -KILL "${pid_of[job]}" ;;
    twice) insist job ;;
    esac
    finish job
    case $1 in
    rank-fails) expect_stderr_match 'had to KILL processes on n\[1-2\].*hproxy: rank 1 on n2 was killed by SIGKILL' ;;
    task-killed) expect_stderr_match 'hproxy: hproxy-launch on n2, .* was killed by SIGKILL' ;;
    task-termed) expect_stderr_match 'hproxy: the ranks on n2 were ended by a signal from outside' ;;
    KILL) expect_status 137 ;;
    twice) expect_status 130 && not grep hproxy: err ;;
    esac
    if [[ $1 == KILL || $1 == twice ]]; then wait_until families_gone; else families_gone; fi
}
variants test_nothing_is_left_after_any_end rank-fails task-killed task-termed twice KILL

# Rank 1 leaves a process behind, and succeeds. Only then does rank 0 exit, with that status.
test_what_a_rank_leaves_behind_on_a_host_of_its_own_ends_only_if_the_job_fails() {
    local left rank
    mkfifo go
    begin job hproxy launch --hosts n1,n2 --ppn 1 sh -c 'if [ $HPROXY_RANK = 0 ]; then read -r _ <go; exit $0; fi
        sleep 600 >/dev/null 2>&1 & echo $! $$ >pids.new; mv pids.new pids' "$1"
    wait_until test -e pids
    read -r left rank <pids
    wait_until gone "$rank"
    echo >go
    finish job
    expect_status "$1"
    if (($1 == 0)); then kill "$left"; else gone "$left"; fi
}
variants test_what_a_rank_leaves_behind_on_a_host_of_its_own_ends_only_if_the_job_fails 0 3

test_what_a_rank_leaves_behind_ends_if_it_breaks_off_pmi() {
    expect_failure 'without calling MPI_Finalize' hproxy launch --hosts n1,n2 --ppn 1 bash -c '
        [[ $HPROXY_RANK == 1 ]] || exec sleep 600
        sleep 600 &>/dev/null & echo $! >left
        echo cmd=init pmi_version=1 pmi_subversion=1 >&$PMI_FD; read -r _ <&$PMI_FD'
    gone "$(<left)"
}

test_the_loss_of_a_host_that_is_done_ends_no_job() {
    local rank task
    mkfifo go
    begin job hproxy launch --hosts n1,n2 --ppn 1 sh -c 'if [ $HPROXY_RANK = 0 ]; then read -r _ <go; exit; fi
        exec >/dev/null 2>&1; sleep 600 & echo $$ $PPID >pids.new; mv pids.new pids'
    wait_until test -e pids
    read -r rank task <pids
    wait_until not test -e "/proc/$rank"
    wait_until grep -q 'ep_poll\|epoll' "/proc/$task/wchan"
    hproxy n2 echo >/dev/null # This output follows the task's word.
    kill -KILL "$(host_field n2 pid)"
    wait_until tree_has 'all(.hosts[]; .host != "n2")'
    echo >go
    finish job
    expect_status 0
}

test_a_failure_ends_a_job_that_has_survived_a_signal_from_hproxy_kill() {
    begin job hproxy launch --hosts n1:2 python3 -uc 'import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
sys.stdout.write("ready\n")
signal.sigwait({signal.SIGHUP})
sys.exit(3) if os.environ["HPROXY_RANK"] == "0" else signal.pause()'
    wait_until has_lines job.out 2
    hproxy kill -s HUP "$(hproxy ps --json --wait 30 | jq -r '.[].commands[].id')"
    finish job
    expect_status 3
    expect_stderr_match 'rank 0 on n1 exited with status 3'
}

test_a_warning_from_hwloc_is_not_taken_for_a_frame() {
    HWLOC_COMPONENTS_VERBOSE=1 expect_output '' hproxy launch --hosts n1 true
}

test_signals_reach_every_rank_once() {
    # Bash would sit on a signal that comes just before it blocks.
    begin job hproxy launch --hosts n1:2,n2:2 python3 -uc 'import signal, sys
wanted = {signal.SIGUSR1, signal.Signals["SIG" + sys.argv[1]]}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
sys.stdout.write("ready\n")
while (got := signal.sigwait(wanted)) == signal.SIGUSR1:
    sys.stdout.write("USR1\n")
sys.stdout.write(got.name[3:] + "\n")
sys.exit(3)' "$1"
    wait_until has_lines job.out 4
    kill -USR1 "${pid_of[job]}"
    wait_until has_lines job.out 8
    kill -s "$1" "${pid_of[job]}"
    finish job
    expect_status 3
    expect_equal output "$(lines "$1"{,,,} USR1{,,,} ready{,,,} | sort)" "$(sort out)"
}
variants test_signals_reach_every_rank_once INT TERM

test_a_rank_that_signals_its_group_spares_the_others() {
    expect_output "$(lines 0 1 2 3)" sorted launch sh -c \
        '[ $HPROXY_RANK != 0 ] || { trap "" TERM; kill 0; }; hproxy oob barrier; echo $HPROXY_RANK'
}

test_a_rank_can_launch_a_job_of_its_own() {
    expect_output "$(lines 0 1 0 1)" hproxy launch --hosts n1:2 sh -c '[ $HPROXY_RANK = 0 ] ||
        exec hproxy launch --hosts n2:2 sh -c "hproxy oob gather \$PMI_RANK"'
}

test_ranks_are_bound_before_they_run() {
    local cpu
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    echo "rank 0=n1 slot=$cpu" >ranks
    capture hproxy launch --rankfile ranks --physical --bind-to hwthread --report-bindings \
        awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status
    expect_stdout "$cpu"
    expect_stderr_match 'rank 0 .*n1.*B'
}

bed lab 2

test_variables_of_the_callers_host_stay_there() {
    local show='echo ${DISPLAY-none} ${SSH_CLIENT:+login} ${CUDA_VISIBLE_DEVICES-none} ${PMI_PORT-none} ${LANG-none}'
    export DISPLAY=:0 CUDA_VISIBLE_DEVICES=1 PMI_PORT=old
    unset LANG
    expect_output "$(lines '0: :0 1 none none' '1: none login 1 none none')" \
        sorted hproxy launch --hosts login,n1 --ppn 1 --label sh -c "$show"
    expect_output :0 hproxy launch --hosts n1 -n 1 --env DISPLAY printenv DISPLAY
}

test_no_rank_starts_unless_every_host_can_start_its_own() {
    expect_failure 'cannot resolve nosuch.*not started' hproxy launch --hosts n1,nosuch,n2 --ppn 1 touch ran
    hproxy n1 cp /bin/touch /tmp/program
    expect_failure 'on n2, cannot run /tmp/program' hproxy launch --hosts n1,n2 --ppn 1 /tmp/program ran
    not test -e ran
    hproxy launch --hosts n1,n2 -n 2 --oversubscribe --ppn 2 /tmp/program ran
    hproxy launch --hosts n1:1,nosuch:1 -n 1 true
}

test_a_dry_run_needs_no_home_on_the_hosts() {
    as-root install -m 644 ~/.ssh/authorized_keys /etc/keys
    start-sshd n1 -o AuthorizedKeysFile=/etc/keys
    on n1 mount -t tmpfs tmpfs /home
    capture hproxy launch --hosts n1 --dry-run
    expect_status 0
    expect_stderr ''
}

test_a_lost_host_ends_the_job_by_name() {
    begin_families
    signal_agent KILL n2
    finish job
    expect_status 255
    expect_stderr_match 'hproxy: agent on n2 lost.*trace: '
    test -s "$(sed -n 's/.*trace: //p' err)"
    expect_match 'the list of commands' ' sh +n\[1-2\]' "$(hproxy trace)"
    wait_until families_gone
}
