# shellcheck shell=bash
# When a host fails, each MPI launcher ends non-zero, hproxy names the host, and nothing is left.
. "${BASH_SOURCE%/*}/fault-lib.sh"

export HPROXY_KILL_GRACE=0.5

job_processes() {
    pgrep -r D,R,S,T '^(hello\.|hydra_|mpiexec|mpirun|orte|prte|hproxy$)' || pgrep -f 'sh -c echo begun'
}

# expect_job_fails REGEX
expect_job_fails() {
    finish job
    ((status != 0)) || fail "the launcher succeeded; stderr: $(<err)"
    expect_match output "hproxy: $1" "$(cat out err)"
    wait_until not job_processes >/dev/null
}

# begin_job LAUNCHER HOSTS [PROGRAM...]: a rank on each host.
begin_job() {
    (($# > 2)) || set -- "$@" hello 100
    need_launcher "$1"
    begin job mpi-job "$1" hproxy "$2" "$(tr , '\n' <<<"$2" | wc -l)" "${@:3}"
}

spawn_by_tree() { export I_MPI_HYDRA_BRANCH_COUNT=2 OMPI_MCA_routed_radix=2 PRTE_MCA_routed_radix=2; }

bed lab 3 90

test_a_host_is_unknown_at_launch() {
    begin_job "$1" n1,nosuch,n3
    expect_job_fails 'cannot resolve nosuch: '
}
variants test_a_host_is_unknown_at_launch "${launchers[@]}"

test_a_job_under_nohup_ends_too_and_later_output_spares_the_cause() {
    need_launcher "$1"
    { not nohup mpi-job "$1" hproxy n1,nosuch 2 hostname && seq 1000; } &>log
    grep -q nosuch log
    grep -qs '[^0]' /proc/sys/kernel/yama/ptrace_scope || grep -q 'hproxy: cannot resolve nosuch: ' log
    wait_until not job_processes >/dev/null
}
variants test_a_job_under_nohup_ends_too_and_later_output_spares_the_cause mpich4 intel

test_a_host_is_lost_in_mid_job() {
    export HPROXY_SUSPECT_AFTER=2 HPROXY_ISOLATED_AFTER=2
    begin_job "$1" n1,n2,n3 "${idle_rank[@]}"
    wait_until has_lines job.out 3
    crash n2
    patience=40 expect_job_fails 'agent on n2 lost: '
}
variants test_a_host_is_lost_in_mid_job "${launchers[@]}"

test_an_agent_is_killed_in_mid_job() {
    begin_job "$1" n1,n2,n3
    wait_until has_lines job.out 3
    signal_agent KILL n2
    expect_job_fails 'agent on n2 lost: '
}
variants test_an_agent_is_killed_in_mid_job "${launchers[@]}"

test_a_killed_daemon_leaves_none_of_its_ranks_children() {
    begin_job "$1" n1 "$family" "$scratch/rank"
    wait_until test -e rank/ready
    kill -KILL "$(ps -o ppid= "$(<rank/leader)")"
    finish job
    ((status != 0)) || fail 'the launcher succeeded'
    wait_until family_gone rank
}
variants test_a_killed_daemon_leaves_none_of_its_ranks_children mpich4 openmpi4

test_hydra_is_left_running_if_its_clean_up_is_off() {
    begin job mpiexec.mpich -disable-auto-cleanup -bootstrap ssh -bootstrap-exec hproxy -hosts n1,nosuch -n 2 \
        "$count" "$scratch/sent"
    wait_for_line job 'cannot resolve nosuch'
    wait_until not pgrep -r R,S -f '^[^ ]*hproxy .*nosuch'
    not gone "${pid_of[job]}"
}

bed lab 5 90

test_a_host_is_unknown_to_a_nested_call_of_a_tree_spawn() {
    spawn_by_tree
    begin_job "$1" "$(hosts 5),nosuch"
    expect_job_fails '(n. reports: )?cannot resolve nosuch: '
}
variants test_a_host_is_unknown_to_a_nested_call_of_a_tree_spawn intel openmpi4 openmpi5

test_an_agent_is_killed_below_a_nested_call_of_a_tree_spawn() {
    spawn_by_tree
    begin_job "$1" "$(hosts 5)"
    wait_until has_lines job.out 5
    expect_equal "n5 in the origin's tree" '' "$(host_field n5 host)"
    signal_agent KILL n5
    expect_job_fails '(n. reports: )?agent on n5 lost: '
}
variants test_an_agent_is_killed_below_a_nested_call_of_a_tree_spawn intel openmpi4 openmpi5
