# shellcheck shell=bash
# Links ride RDMA where it works, and leave it without losing a byte where it does not.
. "${BASH_SOURCE%/*}/guest-lib.sh"

readonly far=10.77.0.2
export HPROXY_NODE=10.77.0.1

# link_is HOST TRANSPORT
link_is() { status_shows "$1 +up +$2 "; }

# expect_reason HOST REGEX: HOST works, but not over RDMA, and both status and -v say why.
expect_reason() {
    wait_until status_shows "^no RDMA to $1: .*$2"
    capture hproxy -v "$1" echo works
    expect_stdout works
    expect_stderr_match "not using RDMA: .*$2"
    not link_is "$1" rdma
}

has_echoed() { (($(stat -c %s echoed) > $1)); }

# Bytes flow through a command on the far node and back, until finish_stream. Processes are dear in the guest.
start_stream() {
    local block pause n=0
    block=$(head -c 6000 /dev/urandom | base64)
    touch echoed
    mkfifo silence # To pause on, and no more: a read that times out can lose what it has read.
    exec {pause}<>silence
    until [[ -e enough ]] || read -rt 0.1 -u "$pause"; do echo "$((n++)) $block"; done |
        tee sent | hproxy $far cat >echoed &
    stream=$!
}

# stream_goes_on_over TRANSPORT
stream_goes_on_over() {
    wait_until link_is $far "$1"
    wait_until has_echoed $(($(stat -c %s echoed) + 30000))
    link_is $far "$1"
}

finish_stream() {
    : >enough
    wait "$stream"
    cmp sent echoed
}

bed guest 4 120

# A relay that a starved guest holds up for seconds loses its child to the origin, and the tree stays flat.
grows_two_deep() {
    local node
    stop_agents
    hproxy up '10.77.0.[2-4]' || fail 'up has failed'
    for node in 2 3 4; do wait_until link_is 10.77.0.$node rdma; done
    tree_has 'any(.hosts[]; .depth == 2)'
}

test_a_tree_two_deep_runs_over_rdma() {
    local origin deep before
    export HPROXY_FANOUT=2 HPROXY_PORT_RANGE=50000-50009
    patience=60 wait_until grows_two_deep
    read -r origin deep < <(tree '"\(.pid) \(.hosts[] | select(.depth == 2 and .no_rdma == null).host)"')
    expect_match "a port apart from TCP's" "src-addr $deep:50009 " "$(as-root rdma resource show cm_id state LISTEN)"
    drop_packets 'ip protocol tcp'

    # shellcheck disable=SC2016 # Each rank expands it.
    expect_output "$(lines 10.77.0.{2,3,4})" hproxy launch --hosts '10.77.0.[2-4]' --ppn 1 \
        sh -c 'all=$(hproxy oob gather "$HPROXY_NODE"); [ "$HPROXY_NODE" != "$0" ] || echo "$all"' "$deep"
    random_file data 3000000
    before=$(counter "${deep##*.}" sent_pkts)
    hproxy "$deep" cat "$scratch/data" | cmp data
    # A packet holds at most 1024 bytes, and the stream crosses a relay.
    (($(counter "${deep##*.}" sent_pkts) - before > 2900 && $(counter 1 rcvd_pkts) > 2900))
    expect_equal 'messages that found no slot' 0 "$(cat /sys/class/infiniband/*/ports/1/hw_counters/rcvd_rnr_err | sort -u)"

    # A relay learns of the origin's death, though RDMA does not tell a close from a lost device.
    hproxy "$deep" "echo \$\$ >$scratch/pid; exec sleep 600" 2>/dev/null &
    wait_until test -s pid
    kill -KILL "$origin"
    wait_until gone "$(<pid)"
}

bed guest 2 240

# The SSH channel is left out, since between local agents no fault can cut it.
test_a_stream_outlives_the_fabric_the_ethernet_and_the_device() {
    export HPROXY_TRANSPORT=rdma,tcp
    start_stream
    stream_goes_on_over rdma

    cut_rdma 2
    stream_goes_on_over tcp
    status_shows "^no RDMA to $far: "
    pass_packets
    cut_tcp 2
    stream_goes_on_over rdma
    pass_packets

    delete_device 2 &
    local deleting=$!
    stream_goes_on_over tcp
    wait_until gone $deleting
    add_device 2
    stream_goes_on_over rdma
    finish_stream
}

test_rdma_stands_in_for_a_preferred_tcp() {
    export HPROXY_TRANSPORT=tcp,rdma
    start_stream
    stream_goes_on_over tcp
    cut_tcp 2
    stream_goes_on_over rdma
    pass_packets
    stream_goes_on_over tcp
    finish_stream
}

test_rdma_alone_waits_for_a_new_device() {
    export HPROXY_TRANSPORT=rdma
    start_stream
    wait_until has_echoed 0
    delete_device 2 &
    wait_until gone $!
    add_device 2
    finish_stream
}

test_no_locked_memory_means_tcp() {
    ulimit -l 0
    hproxy up $far
    expect_reason $far "on 10.77.0.1, which dials it, locked memory is limited to 0 KiB"
    link_is $far tcp
    expect_failure "over rdma, .*locked memory is limited to 0 KiB" hproxy --transport=rdma $far true
}

test_a_host_without_the_libraries_uses_tcp() {
    as-root mount --bind /dev/null "$(realpath /usr/lib/*/librdmacm.so.1)"
    hproxy up $far
    expect_reason $far 'cannot load .*librdmacm'
    link_is $far tcp
}

bed guest 4 120

test_each_host_gives_its_own_reason() {
    cut_rdma 2 # Until its agent has the limit.
    hproxy up 10.77.0.2
    prlimit --pid "$(host_field 10.77.0.2 pid)" --memlock=65536
    pass_packets
    drop_packets 'iifname node3 udp dport 4791 ip length > 600'
    unplug 4
    hproxy up '10.77.0.[2-4]'
    expect_reason 10.77.0.2 '[0-9]: locked memory is limited to 64 KiB'
    expect_reason 10.77.0.3 '(does not acknowledge|no answer)'
    expect_reason 10.77.0.4 'port rxe4/1 is down'
}
