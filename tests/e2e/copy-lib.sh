# shellcheck shell=bash
# What the tests of hproxy copy add to fault-lib.sh.
# shellcheck source=fault-lib.sh
. "${BASH_SOURCE%/*}/fault-lib.sh"

# shellcheck disable=SC2016 # For the shell that runs it.
readonly listing='{ find . -printf "%y %m %T@ %p %l\0" | LC_ALL=C sort -z; find . -type f -exec cksum {} + | LC_ALL=C sort; } | cksum'

# expect_copy SOURCE PATH HOST...: on each host, the directory PATH equals SOURCE here, in modes and times too.
expect_copy() {
    local host
    for host in "${@:3}"; do
        expect_equal "$2 on $host" "$(cd "$1" && bash -c "$listing")" "$(hproxy "$host" "cd $2 && $listing")"
    done
}

# expect_refusal REGEX CMD...: a host could not do its part of the copy.
expect_refusal() {
    capture "${@:2}"
    expect_status 1
    expect_stderr_match "$1"
}

make_tree() {
    mkdir -p "$1"/{empty,deep/er,locked}
    random_file "$1/large" 3000000
    touch "$1/nothing" "$1/-rf" "$1/\$(touch gotcha) *" "$1/"$'new\nline\xff'
    echo text | tee "$1"/locked/{1..50} >"$1/deep/er/script"
    ln -s deep/er "$1/link"
    ln -s /no/such/file "$1/dangling"
    chmod 777 "$1/deep/er/script"
    chmod 400 "$1/large"
    chmod 3770 "$1/empty"
    chmod 555 "$1/locked"
}

# hide_kernels NODE...: these can no longer tell whether a file system is the caller's by its kernel and
# device, just as over NFS.
hide_kernels() {
    local node
    for node; do on "$node" mount --bind /dev/null /proc/sys/kernel/random/boot_id; done
}

# throttle NODE: what is sent to it crawls, so that a copy is under way for as long as a test needs.
throttle() { as-root tc qdisc add dev "v$1" root tbf rate 8mbit burst 64kb latency 50ms; }
unthrottle() { as-root tc qdisc del dev "v$1" root; }

bytes_received() { on "$1" cat /proc/net/dev | awk '$1 == "eth0:" { print $2 }'; }
has_received() { (($(bytes_received "$1") > $2)); }
has_file() { on "$1" cmp -s "$2" "$3"; }

only_host_at_work_is() { tree_has "[.hosts[] | select(.commands > 0).host] == [\"$1\"]"; }
