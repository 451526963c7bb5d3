# shellcheck shell=bash
# When a host runs out of something, the affected call gets a clear error, and the others go on.
. "${BASH_SOURCE%/*}/fault-lib.sh"

# fill_disk NODE FOLDER: leave no room there for another byte or file.
fill_disk() {
    on "$1" sh -ec 'mount -o remount,size=4m,nr_inodes=64 "$0"
        ! cat /dev/zero >"$0/filler"; while touch "$0/filler$((files += 1))"; do :; done' "$2" 2>/dev/null
}

# limit_processes NODE LIMIT: for its agent and shepherds. At 1, they cannot fork.
limit_processes() {
    { pids "$1" hproxy-agent && pids "$1" hproxy-shepherd; } | xargs -I {} prlimit --nproc="$2": --pid {}
}

# Starts sleepers on n1 until one fails, and captures that one.
exhaust_descriptors() {
    local i
    for i in {1..64}; do
        begin "sleeper$i" hproxy run n1 'echo ready; exec sleep 100'
        wait_until test -s "sleeper$i.out" -o -s "sleeper$i.err"
        [[ -s sleeper$i.out ]] || { finish "sleeper$i" && return; }
    done
    fail 'the descriptors never ran out'
}

end_sleepers() {
    local name
    for name in "${!pid_of[@]}"; do
        [[ $name != sleeper* ]] || gone "${pid_of[$name]}" || { kill "${pid_of[$name]}" && finish "$name"; }
    done
}

has_socket() { [[ -n $(as-root find /tmp -type s) ]]; }

bed lab 2

test_a_full_disk_does_not_trouble_running_agents() {
    local node
    begin_echo other n1
    for node in login n1; do fill_disk $node /tmp; done
    expect_agent_runs n1
    expect_agent_runs n2
    expect_agent_runs -l alice n1
    expect_echo_whole other
}

test_a_target_needs_no_disk() {
    fill_disk n1 /tmp
    expect_agent_runs n1
}

test_a_full_disk_on_the_calling_host_leaves_the_call_to_ssh() {
    fill_disk login /tmp
    capture hproxy -v n1 hostname
    expect_status 0
    expect_stdout n1
    expect_stderr_match 'handing over to ssh: .*No space left'
}

test_a_full_home_directory_is_no_obstacle() {
    mkdir -p ~/.local
    as-root mount -t tmpfs tmpfs ~/.local
    fill_disk login ~/.local
    expect_agent_runs n1
}

test_an_origin_puts_its_socket_back_in_a_cleaned_tmp() {
    local node agents
    begin_echo other n1
    agents=$(tree '.pid, .hosts[].pid')
    for node in login n1; do on $node find /tmp -mindepth 1 -delete; done
    wait_until has_socket
    expect_agent_runs n1
    expect_equal agents "$agents" "$(tree '.pid, .hosts[].pid')"
    expect_echo_whole other
}

test_a_call_right_after_tmp_was_cleaned_works_and_the_old_agents_make_way() {
    local node agents
    begin_echo other n1
    mapfile -t agents < <(tree '.pid, .hosts[].pid')
    # Stopped, they cannot put their sockets back first.
    kill -STOP "${agents[@]}"
    for node in login n1; do on $node find /tmp -mindepth 1 -delete; done
    expect_agent_runs n1
    kill -CONT "${agents[@]}"
    expect_echo_flows other
    expect_echo_whole other
    wait_until gone "${agents[@]}"
    expect_agent_runs n1
}

test_a_hung_home_directory_holds_up_only_the_commands_that_start_there() {
    [[ -e /dev/fuse ]] || skip 'this needs FUSE'
    begin_echo other n1
    settle n1,n2
    # A FUSE mount that nobody serves hangs like NFS without its server.
    mkfifo server
    (cd / && on n1 sh -ec 'exec 3<>/dev/fuse 4<"$1"
        mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other hung "$0"
        echo hung; cat <&4; umount -lc "$0"' ~ "$scratch/server") >mounted &
    exec 4>server
    wait_until test -s mounted
    capture hproxy run --start-timeout 2 n1,n2 "touch $scratch/\$HOSTNAME"
    expect_status 255
    expect_one_line 'cannot start the command on n1: .*home directory'
    expect_echo_flows other
    host_has n1 state up
    exec 4>&-
    wait $!
    expect_agent_runs n1
    test -e n2 -a ! -e n1
    expect_echo_whole other
}

test_an_agent_out_of_descriptors_refuses_the_next_call_only() {
    begin_echo other run n1
    settle n1
    prlimit --nofile=32: --pid "$(pids "$1" hproxy-agent)"
    exhaust_descriptors
    expect_status 255
    expect_one_line '.*(open files|file descriptors).*\[not started\]'
    expect_echo_flows other
    end_sleepers
    expect_agent_runs n1
    expect_echo_whole other
}
variants test_an_agent_out_of_descriptors_refuses_the_next_call_only login n1

test_a_target_out_of_processes_refuses_the_next_call_only() {
    begin_echo other n1
    [[ $1 == busy ]] || hproxy n1 true
    limit_processes n1 1
    expect_failure 'cannot start the command on n1: cannot fork: .*\[not started\]' hproxy n1 true
    expect_agent_runs n2
    expect_echo_flows other
    limit_processes n1 "$(ulimit -u)"
    expect_agent_runs n1
    expect_echo_whole other
}
variants test_a_target_out_of_processes_refuses_the_next_call_only busy idle

test_an_origin_out_of_processes_serves_the_hosts_that_it_has() {
    hproxy up n1
    limit_processes login 1
    expect_agent_runs n1
    expect_failure 'n2.*cannot start a login: .*\[not started\]' hproxy run n2 true
    expect_output n2 hproxy n2 hostname
    limit_processes login "$(ulimit -u)"
    expect_agent_runs n2
}
