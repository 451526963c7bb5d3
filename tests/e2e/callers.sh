# shellcheck shell=bash
# Callers may share agents, but none can tell: each gets what its own ssh would, and none can harm another.
# shellcheck disable=SC2016,SC2029 # Remote shells expand these.
. "${BASH_SOURCE%/*}/fault-lib.sh"

traits='ulimit -Sa; ulimit -Ha; umask; nice; chrt -p $$ | sed "s/.*: //"; grep Cpus_allowed_list /proc/self/status
    cat /proc/self/coredump_filter'

# begin_others_echo NAME HOST PREFIX...: like begin_echo, with a command in front of hproxy.
begin_others_echo() {
    begin "$1" "${@:3}" hproxy "$2" "echo >>$scratch/$1.starts; exec cat" < <("$count" "$scratch/$1.sent")
    wait_until test -s "$1.out"
}

# In kB. ASan needs terabytes of addresses.
little_memory() { grep -q __asan_init "$(command -v hproxy)" && echo $((100 << 30)) || echo 60000; }

bed lab 3

test_the_end_of_one_terminal_harms_no_other() {
    local origin
    begin_others_echo a n1 in-cgroup a
    begin_others_echo b n1 in-cgroup b
    begin_others_echo relayed n2 in-cgroup b env HPROXY_FANOUT=2
    origin=$(in-cgroup a hproxy status --json | jq .pid)
    case $1 in
    cgroup) kill-cgroup a ;;
    origin) kill -KILL "$origin" ;;
    login) in-cgroup a hproxy n1 'kill -KILL $(ps -o ppid= $PPID)' || true ;;
    esac
    wait_until gone "${pid_of[a]}"
    expect_echo_flows b
    expect_echo_flows relayed
    expect_output n1 in-cgroup b hproxy n1 hostname
    expect_echo_whole b
    expect_stderr ''
    expect_echo_whole relayed
}
variants test_the_end_of_one_terminal_harms_no_other cgroup origin login

# Without logind, two terminals share a cgroup, and so an origin.
test_killing_the_session_that_started_the_origin_harms_no_other() {
    begin a setsid hproxy n1 "echo \$\$ >$scratch/pid; exec sleep 1000" </dev/null
    wait_until test -s pid
    begin_echo b n1
    pkill -KILL -s "${pid_of[a]}"
    wait_until gone "$(<pid)"
    expect_echo_flows b
    expect_echo_whole b
    expect_stderr ''
}

test_down_on_one_login_host_spares_the_other() {
    local options=()
    [[ $1 == gently ]] || options=(--force)
    begin_others_echo other n1 on n3 as-user alice
    hproxy n1 true
    hproxy down "${options[@]}" n1
    hproxy n1 true
    hproxy down "${options[@]}"
    expect_echo_flows other
    expect_echo_whole other
    expect_stderr ''
}
variants test_down_on_one_login_host_spares_the_other gently by-force

test_the_first_callers_setting_reaches_no_other() {
    local first=(hproxy run 'n1,login' true) host
    echo right >file
    case $1 in
    network) not unshare -cn "${first[@]}" ;;
    mount) unshare -cm --keep-caps sh -ec 'echo wrong >other; mount --bind other file; "$@" || true' - "${first[@]}" ;;
    idle) chrt -i 0 "${first[@]}" ;;
    batch) chrt -b 0 "${first[@]}" ;;
    affinity) taskset -c 0 "${first[@]}" ;;
    nice) nice -n 7 "${first[@]}" ;;
    memory) (ulimit -Sv "$(little_memory)" && "${first[@]}") ;;
    cpu) (ulimit -St 2 && "${first[@]}") ;;
    core-filter) (echo 0x7f >/proc/self/coredump_filter && "${first[@]}") ;;
    umask) (umask 077 && ulimit -Sn 100 && "${first[@]}") ;;
    esac
    expect_output "$(ssh n1 "$traits")" hproxy n1 "$traits"
    expect_output "$(bash -c "$traits")" hproxy launch -n 1 bash -c "$traits"
    for host in n1 login; do
        expect_output right hproxy "$host" "cat $scratch/file"
        expect_output 200000000 hproxy "$host" 'head -c 200000000 /dev/zero | tail -c 200000000 | wc -c'
    done
    expect_equal "the origin's limits" '' "$(grep -E 'cpu time|address space' "/proc/$(tree .pid)/limits" | grep '[0-9]' || true)"
}
variants test_the_first_callers_setting_reaches_no_other network mount idle batch affinity nice memory cpu core-filter umask

test_an_origin_makes_way_before_its_cpu_time_adds_up() {
    local first
    ulimit -t 3
    begin_echo quiet n1
    first=$(tree .pid)
    for _ in {1..60}; do
        expect_output 100000000 sh -c 'hproxy n1 head -c 100000000 /dev/zero | wc -c'
    done
    tree_has ".pid != $first" || fail 'the transfers took too little CPU time to tell'
    expect_echo_flows quiet
    expect_echo_whole quiet
}

test_a_login_by_the_systems_ssh_keeps_no_variable_of_the_configuration() {
    ssh_config 'KexAlgorithms sntrup761x25519-sha512@openssh.com' 'SetEnv LC_A=1 LC_B=1'
    expect_output 1,1 hproxy n1 'echo $LC_A,$LC_B'
    expect_output 2, hproxy -o SetEnv=LC_A=2 n1 'echo $LC_A,$LC_B'
    expect_equal logins 1 "$(logins n1)"
}

test_unlike_terminals_log_in_once_each() {
    for _ in {1..10}; do
        nice hproxy n1 true
        (ulimit -c 0 && hproxy n1 true)
    done
    (($(logins n1) <= 2)) || fail "$(logins n1) logins"
}

test_an_option_that_names_no_file_needs_no_login_for_each_directory() {
    local i
    for i in {1..300}; do
        mkdir "$i"
        env -C "$i" hproxy -o StrictHostKeyChecking=no n1 true
    done
    expect_equal logins 1 "$(logins n1)"
}

test_an_option_that_names_a_relative_file_is_read_from_each_directory() {
    mkdir with without
    mv ~/.ssh/id_ed25519 with/key
    expect_output n1 env -C with hproxy -i key n1 hostname
    capture env -C without hproxy -i key n1 hostname
    expect_status 255
}

test_ranks_get_the_callers_limits_and_umask() {
    hproxy run n1,n2 true
    ulimit -Ss unlimited -Sn 200
    umask 007
    expect_output "$(lines 'unlimited 200 0007' 'unlimited 200 0007')" \
        hproxy launch --hosts n1:1,n2:1 sh -c 'echo $(ulimit -Ss) $(ulimit -Sn) $(umask)'
    expect_output "$(ssh n1 "$traits")" hproxy n1 "$traits"
}

test_a_directory_that_another_user_made_first_has_no_effect() {
    local node
    for node in login n1; do on "$node" as-user bob mkdir -m 777 "/tmp/hproxy-$UID"; done
    begin job hproxy launch --hosts login:1,n1:1 --env SECRET=hidden "${idle_rank[@]}"
    wait_until has_lines job.out 2
    as-user bob ps axww >seen
    touch enough
    finish job
    expect_status 0
    expect_stderr ''
    expect_equal "others that show the value" '' "$(grep 'SECRET=hidden' seen | grep -v 'hproxy launch' || true)"
    expect_agent_runs n1
    expect_equal logins 1 "$(logins n1)"
    for node in login n1; do expect_equal "bob's directory" '' "$(on "$node" ls -A "/tmp/hproxy-$UID")"; done
}
