# shellcheck shell=bash
# What the agents' own tasks may say, keep and leave behind.
. "${BASH_SOURCE%/*}/lib.sh"

# frame TYPE ID BYTE...: a frame of protocol/frame.h, on stdout's stream. Each number is below 256.
frame() {
    printf '%b' "$(printf '\\x%02x' 0 0 0 $(($# - 2)) 0 0 0 1 "$1" 0 0 0 0 0 0 0 0 "$2" 0 0 0 0 0 0 0 0 "${@:3}" 0)"
}

bed local

# Rank 1 writes into its task's streams, as an agent that has gone wrong would.
test_a_host_of_a_launch_speaks_only_for_itself() {
    local message=0 data=2 ack=4 stream=1
    case $1 in
    ready-again) frame $message 0 0xaa 6 0 ;;
    failure-of-rank-0) frame $message 0 0xd2 6 2 0x10 7 ;;
    credit-for-stdin) frame $ack 0 ;;
    output-of-rank-0) stream=2 && frame $data 0 0x78 0x0a ;;
    esac >forged
    capture hproxy launch --hosts a,b --ppn 1 --label sh -c \
        "[ \$HPROXY_RANK = 0 ] || cat forged >/proc/\$PPID/fd/$stream"
    expect_status 255
    expect_stdout ''
    expect_stderr_match "the agent on b sent what is not hproxy's protocol"
}
variants test_a_host_of_a_launch_speaks_only_for_itself ready-again failure-of-rank-0 credit-for-stdin output-of-rank-0

# A task is a fork of the agent, and has its tickets in memory.
test_ranks_may_dump_core_and_their_task_may_not() {
    ulimit -Sc 64 || skip 'the hard limit forbids cores'
    expect_output $'0\n65536' hproxy launch --hosts "$HOSTNAME" -n 1 \
        sh -c 'awk "/core/ { print \$5 }" /proc/$PPID/limits /proc/$$/limits'
}

test_a_hosts_words_cannot_act_on_the_terminal() {
    capture hproxy run --cwd $'/a\e[1m\xc2\x9b1m\x9b1m\xe2\x80\xaeé' a true
    expect_stderr_match 'cannot enter /a \[1m\?\?1m\?1m\?\?\?é'
}

bed lab 1

# A cleaner of /tmp has removed the agent's folder, and bob has taken its name.
test_a_topology_is_kept_only_in_a_private_folder() {
    hproxy up n1
    echo precious >~/file
    on n1 as-user bob sh -c 'mkdir -m 777 /tmp/trap; for i in $(seq 0 15); do ln -s /home/alice/file /tmp/trap/topology-$i; done'
    on n1 sh -c 'until rm -rf /tmp/hproxy-61001 && mv -T /tmp/trap /tmp/hproxy-61001; do :; done'
    hproxy topo n1 >out
    expect_match topology '^n1: ' "$(<out)"
    cmp ~/file <<<precious
}
