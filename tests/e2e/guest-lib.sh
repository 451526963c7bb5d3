# shellcheck shell=bash
# What tests in the guest are written with. Node N is the host 10.77.0.N, and has the device rxeN.
. "${BASH_SOURCE%/*}/lib.sh"

# nodes N: 10.77.0.1,...,10.77.0.N
nodes() { seq -s, -f '10.77.0.%g' "$1"; }

# counter N NAME: a counter of node N's device, such as sent_pkts. Each test starts them at zero.
counter() { echo "$(<"/sys/class/infiniband/rxe$1/ports/1/hw_counters/$2")"; }

# drop_packets MATCH: lose the packets that match an nftables rule. Undo: pass_packets.
drop_packets() {
    as-root nft "add table ip faults
        add chain ip faults input { type filter hook input priority 0; }
        add rule ip faults input $1 drop"
}
pass_packets() { as-root nft flush ruleset; }

# cut_rdma N, cut_tcp N: silence one transport to and from node N, and leave the other.
cut_rdma() { drop_packets "iifname node$1 udp dport 4791" && drop_packets "ip saddr 10.77.0.$1 udp dport 4791"; }
cut_tcp() { drop_packets "ip daddr 10.77.0.$1 ip protocol tcp" && drop_packets "ip saddr 10.77.0.$1 ip protocol tcp"; }

# unplug N, plug_in N: take node N's port down, or up.
unplug() { as-root ip link set "port$1" down; }
plug_in() { as-root ip link set "port$1" up; }

# delete_device N, add_device N. The first returns only once every process has let go of the device.
delete_device() { as-root rdma link delete "rxe$1"; }
add_device() { as-root rdma link add "rxe$1" type rxe netdev "node$1"; }

# status_shows REGEX: whether a line of `hproxy status` matches. In the guest, this is much cheaper than jq.
status_shows() { grep -qE "$1" <<<"$(hproxy status)"; }
