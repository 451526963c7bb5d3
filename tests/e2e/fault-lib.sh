# shellcheck shell=bash
# What tests of faults add to lib.sh: calls that are under way while the fault strikes.
. "${BASH_SOURCE%/*}/lib.sh"

# Remote commands need the full path.
# shellcheck disable=SC2034 # The test files read these.
count=$repository/tests/e2e/bin/count family=$repository/tests/e2e/bin/family
declare -A pid_of

## Calls in the background

# begin NAME CMD...: start CMD, with its output in the files NAME.out and NAME.err.
begin() {
    : >"$1.out" 2>"$1.err" # Now, or a check could see what an earlier call of that name left.
    env --default-signal "${@:2}" <&0 >"$1.out" 2>"$1.err" &
    pid_of[$1]=$!
}

# finish NAME: wait for its end, and capture it.
# shellcheck disable=SC2034 # The checks of lib.sh read these.
finish() {
    wait_until gone "${pid_of[$1]}"
    captured=$1 status=0
    wait "${pid_of[$1]}" || status=$?
    cp "$1.out" out && cp "$1.err" err
}

# insist NAME: interrupt it until it has left. A signal that follows another at once counts as the same.
insist() { wait_until interrupt_unless_gone "${pid_of[$1]}"; }
interrupt_unless_gone() { gone "$1" || ! kill -INT "$1" 2>/dev/null; }

# expect_one_line REGEX: all of the captured stderr is one line of hproxy's.
expect_one_line() { expect_stderr_match "^hproxy: $1[^"$'\n'"]*\$"; }

# wait_for_line NAME REGEX: until hproxy has said this.
wait_for_line() { wait_until grep -Eq "^hproxy: $2" "$1.err"; }

has_lines() { [[ -e $1 ]] && (($(wc -l <"$1") >= $2)); }

has_agents() { (($(pids "$1" hproxy-agent | wc -l) == $2)); }

has_logins() { (($(logins "$1") >= $2)); }

## Streams that flow until the test has had enough

# begin_echo NAME HPROXY-ARGUMENT...: send numbers to a remote cat, and back.
begin_echo() {
    begin "$1" hproxy "${@:2}" "echo >>$scratch/$1.starts; exec cat" < <("$count" "$scratch/$1.sent")
    wait_until test -s "$1.out"
}

# expect_echo_flows NAME: what is sent from now on comes back.
expect_echo_flows() { wait_until has_lines "$1.out" $(($(wc -l <"$1.sent") + 1)); }

# expect_echo_whole NAME: the command ran once, and no byte was lost or repeated.
expect_echo_whole() {
    touch enough
    finish "$1"
    expect_status 0
    cmp "$1.sent" out
    expect_equal "starts of $1" 1 "$(wc -l <"$1.starts")"
}

# begin_counting N: one call, named job, in which each of N hosts prints numbers.
begin_counting() {
    begin job hproxy run "$(hosts "$1")" "echo \$HOSTNAME >>$scratch/starts; exec $count $scratch/\$HOSTNAME.sent"
    wait_until has_lines starts "$1"
}

# expect_counts_whole HOST...: each ran once, and all that it printed is in the captured output.
expect_counts_whole() {
    local host
    for host; do
        sed -n "s/^$host: //p" out | cmp "$host.sent"
        expect_equal "starts on $host" 1 "$(grep -cx "$host" starts)"
    done
}

# A rank that prints a line at its start and its end. Real ones would spin for as long as a peer is cut off.
# shellcheck disable=SC2034 # The test files read this.
idle_rank=(sh -c "echo begun; until test -e $scratch/enough; do sleep 0.5; done; echo ended")

## Processes that must end

# begin_family NAME HPROXY-ARGUMENT...: run bin/family, which lists its processes in the folder NAME.
begin_family() {
    begin "$1" hproxy "${@:2}" "exec $family $scratch/$1"
    wait_until test -e "$1/ready"
}

# family_gone NAME [MEMBER]...: whether these have ended; by default, all.
family_gone() {
    local members=("${@:2}")
    ((${#members[@]})) || members=(leader stubborn orphan nohup setsid)
    gone "$(cd "$1" && cat "${members[@]}" | xargs)"
}

## Faults

# only_ssh NODE...: close all other ports, so that links ride on ssh channels.
only_ssh() {
    local node
    for node; do firewall "$node" 'tcp dport != 22 reject with tcp reset'; done
}

# filter NODE input|output RULE: add an nftables rule for all of its packets.
filter() {
    on "$1" nft "add table inet faults
        add chain inet faults $2 { type filter hook $2 priority 0; }
        add rule inet faults $2 $3"
}

# peer_ports NODE: the far ports of the TCP connections that it has now, as a set for filter.
peer_ports() { echo "{ $(on "$1" ss -Htn state established | sed -E 's/.*:([0-9]+) *$/\1/' | paste -sd,) }"; }

signal_agent() { kill -s "$1" "$(pids "$2" hproxy-agent)"; }

# a_relay: a host at the top of the tree that has children. a_child_of HOST: one of those.
a_relay() { tree '.host as $origin | [.hosts[].parent] as $parents
    | first(.hosts[] | select(.parent == $origin and (.host | IN($parents[])))).host'; }
a_child_of() { tree "first(.hosts[] | select(.parent == \"$1\")).host"; }

# settle_tree N FANOUT: start N hosts, and wait until no agent has more children than FANOUT.
settle_tree() {
    export HPROXY_FANOUT=$2
    settle "$(hosts "$1")"
    wait_until tree_has ".hosts | group_by(.parent) | all(length <= $2)"
}
