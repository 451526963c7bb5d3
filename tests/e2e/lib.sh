# shellcheck shell=bash
# What end-to-end tests are written with. A test file sources this, declares a bed, and defines
# test_* functions, each named for the rule that it checks:
#
#     . "${BASH_SOURCE%/*}/lib.sh"
#     bed lab 2
#     test_the_status_is_the_commands() {
#         capture hproxy n1 exit 7
#         expect_status 7
#     }
#
# A test runs as an ordinary user in a fresh bed, with the installed hproxy on its PATH. It starts
# in an empty folder, $scratch, which all hosts see. Any command that fails, fails the test.

# shellcheck disable=SC2034 # The test files and the runner read these.
{
    scratch=$PWD
    repository=$(realpath "${BASH_SOURCE%/*}/../..")
    launchers=(mpich4 mpich5 mvapich intel openmpi4 openmpi5)
    readonly skipped=77
    declare -A bed_of variants_of
}

## Declaring tests

# bed lab|guest NODES [SECONDS] | bed local|labs [SECONDS]: the bed and time limit of the tests that follow.
#   lab    the cluster of tests/lab/lab, as alice on its login node; needs root
#   guest  local agents, as alice in the machine of tests/lab/guest, which has RDMA; see guest-lib.sh
#   local  agents on this machine, one per host name; needs neither root nor sshd
#   labs   this machine, as root, for a test that starts labs of its own
bed() {
    assign_bed
    case $1 in
    lab | guest) current_bed="$1 $2 ${3:-60}" ;;
    local | labs) current_bed="$1 0 ${2:-60}" ;;
    esac
}

assign_bed() {
    local test
    for test in $(compgen -A function test_); do : "${bed_of[$test]:=$current_bed}"; done
}

# variants TEST WORD...: run TEST once for each word, which is its argument.
variants() { variants_of[$1]=${*:2}; }

## Ending a test

fail() {
    local frame
    echo "$*"
    for ((frame = 1; frame < ${#FUNCNAME[@]}; frame++)); do
        echo "  in ${FUNCNAME[frame]}, ${BASH_SOURCE[frame]##*/}:${BASH_LINENO[frame - 1]}"
    done
    exit 1
} >&2

skip() {
    echo "$*"
    exit $skipped
}

need_launcher() { [[ -x /var/cache/mpis/hello.$1 ]] || skip "$1 needs micromamba"; }

## Checking

# Unlike `! CMD`, this fails a test.
not() { ! "$@"; }

# expect_equal WHAT WANTED GOT
expect_equal() { [[ $3 == "$2" ]] || fail "$1: wanted '$2', got '${3:0:2000}'"; }

# expect_match WHAT REGEX GOT
expect_match() { [[ $3 =~ $2 ]] || fail "$1: wanted a match of '$2', got '${3:0:2000}'"; }

# capture CMD...: run CMD, keeping its status in $status and its output in the files out and err.
capture() {
    captured=$* status=0
    "$@" >"$scratch/out" 2>"$scratch/err" || status=$?
}

# These check what was captured last.
expect_status() { ((status == $1)) || fail "status of $captured: wanted $1, got $status; stderr: $(<"$scratch/err")"; }
expect_stdout() { expect_equal "stdout of $captured" "$1" "$(<"$scratch/out")"; }
expect_stderr() { expect_equal "stderr of $captured" "$1" "$(<"$scratch/err")"; }
expect_stderr_match() { expect_match "stderr of $captured" "$1" "$(<"$scratch/err")"; }

# expect_output TEXT CMD...: CMD succeeds, prints TEXT, and nothing on stderr.
expect_output() {
    capture "${@:2}"
    expect_status 0
    expect_stdout "$1"
    expect_stderr ''
}

# expect_failure REGEX CMD...: CMD exits 255, and all that it prints is one line of hproxy's.
expect_failure() {
    capture "${@:2}"
    expect_status 255
    expect_stdout ''
    expect_stderr_match "^hproxy: .*$1"
    expect_equal "lines in '$(<"$scratch/err")'" 1 "$(wc -l <"$scratch/err")"
}

## Waiting

# wait_until CMD...: poll until CMD succeeds, for at most $patience seconds (default 20).
wait_until() {
    local deadline=$((SECONDS + ${patience:-20}))
    until "$@"; do
        ((SECONDS <= deadline)) || fail "waited in vain for: $*"
        sleep 0.05
    done
}

# gone PID...: whether all of them have ended. A zombie has.
gone() { [[ $(ps -o state= -p "$*") != *[DIRSTt]* ]]; }

## Hosts and the tree

# site kerberos|host-based|certificates|second-factor|directory: make the lab such a site. Each is described
# in tests/lab/bin/start-SITE. Under Kerberos, alice gets a ticket.
site() {
    "start-$1" "${@:2}"
    [[ $1 != kerberos ]] || kinit <<<alice >/dev/null
}

lines() { printf '%s\n' "$@"; }

# hosts N: n1,n2,...,nN
hosts() { seq -s, -f 'n%g' "$1"; }

# tree FILTER: apply a jq filter to `hproxy status --json`.
tree() { hproxy status --json | jq -r "$1"; }

# tree_has CONDITION: whether a jq condition holds for `hproxy status --json`.
tree_has() { [[ $(tree "$1") == true ]]; }

# host_field HOST FIELD
host_field() { tree ".hosts[] | select(.host == \"$1\") | .$2"; }

# host_has HOST FIELD VALUE
host_has() { [[ $(host_field "$1" "$2") == "$3" ]]; }

# settle HOSTS: start their agents, and wait until each host has its TCP link and its place.
settle() {
    hproxy up "$1"
    wait_until tree_has '.hosts | all(.state == "up" and .transport == "tcp")'
}

# stop_agents: stop this host's agent and those in its tree, and wait for their end.
stop_agents() {
    local agents
    mapfile -t agents < <(tree '.pid, .hosts[].pid | values')
    hproxy down --force
    ((${#agents[@]} == 0)) || wait_until gone "${agents[@]}"
}

# logins NODE: how many logins a lab node's sshd has accepted.
logins() { grep -c ^Accepted "/run/lab/sshd/$1.log" || true; }

# deep_host: build a tree three deep, and print a host at its bottom. A lab needs 7 nodes for this.
deep_host() {
    HPROXY_FANOUT=2 settle "$(hosts 7)"
    wait_until tree_has 'any(.hosts[]; .depth == 3)'
    tree 'first(.hosts[] | select(.depth == 3)).host'
}

# tree_on NODE FILTER: like tree, for the agent on a lab node.
tree_on() { on "$1" as-user alice hproxy status --json | jq -r "$2"; }

# agent_addresses NODE: each ADDRESS:PORT on which a lab node's agent listens.
agent_addresses() { on "$1" ss -Hltnp | awk '/"hproxy-agent"/ { print $4 }'; }

# listens NODE PORT
listens() { [[ -n $(on "$1" ss -Hltn sport "$2") ]]; }

# isolate_sshd NODE...: let only the login node reach sshd on these.
isolate_sshd() {
    local node
    for node; do firewall "$node" 'ip saddr != 10.77.0.1 tcp dport 22 reject with tcp reset'; done
}

# expect_agent_runs HOST-ARGUMENT...: an agent serves this call, not a plain ssh that it was handed to.
expect_agent_runs() { expect_output agent hproxy "$@" 'printenv HPROXY_PARENT >/dev/null && echo agent'; }

# ssh_config LINE...: add to the user's ssh configuration.
ssh_config() { (umask 077 && mkdir -p ~/.ssh && lines "$@" >>~/.ssh/config); }

random_file() { head -c "$2" /dev/urandom >"$1"; }
