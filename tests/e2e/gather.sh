# shellcheck shell=bash
# hproxy copy --gather. In the lab, each node has its own /tmp, and all share the home directory.
# shellcheck source=copy-lib.sh
. "${BASH_SOURCE%/*}/copy-lib.sh"

has_open_draft() { [[ -n $(find "/proc/${pid_of[copy]}/fd" -lname "$scratch/got/$1/*") ]]; }

bed local 120

test_more_hosts_than_descriptors_are_gathered() {
    mkdir -p from/inner && random_file from/inner/data 300000
    hproxy up "$(hosts 60)"
    ulimit -Sn 48
    expect_output '' hproxy copy --gather "$(hosts 60)" "$scratch/from" got
    expect_equal copies "60 $(cksum <from/inner/data)" "$(cksum got/*/from/inner/data | cut -d ' ' -f 1,2 | uniq -c | xargs)"
}

bed lab 3

test_each_hosts_tree_arrives_in_its_own_directory() {
    local host
    make_tree tree
    hproxy copy -p n1,n2,n3 tree /tmp
    hproxy run n1,n2,n3 'hostname >/tmp/tree/locked/1'
    expect_output '' hproxy copy --gather -p n1,n2,n3 /tmp/tree new/got
    for host in n1 n2 n3; do expect_copy "new/got/$host/tree" /tmp/tree $host; done
    expect_output "$(lines n1 n2 n3)" cat new/got/*/tree/locked/1
}

test_sources_start_from_the_home_directory_and_may_be_patterns() {
    touch ~/{a.log,b.log,other,'[c]',c}
    # shellcheck disable=SC2088 # It is for hproxy to read.
    expect_output '' hproxy copy --gather n1 '*.log' '~/[c]' got
    expect_equal names "$(lines '[c]' a.log b.log)" "$(LC_ALL=C ls got/n1)"
}

test_a_directory_is_named_as_its_host_was() {
    touch ~/f
    expect_output '' hproxy copy --gather alice@n1,ssh://n2:22,n2 f got
    expect_equal directories 'got/alice@n1/f got/n2/f got/n2:22/f' "$(find got -type f | LC_ALL=C sort | xargs)"
    expect_failure 'would write to the same files' hproxy copy --gather n1,ssh://n1 f got
    expect_failure '' hproxy copy --gather alice@n1/../.. f got
    expect_failure '' hproxy copy --gather .. f got
}

test_links_that_a_host_sent_earlier_lead_nowhere_outside() {
    mkdir outside && echo precious >outside/f
    hproxy n1 "mkdir /tmp/d; cd /tmp/d; ln -s $scratch/outside/f file; ln -s $scratch/outside dir; ln -s dir n1"
    expect_output '' hproxy copy --gather n1 /tmp/d/. got
    hproxy n1 'cd /tmp/d; rm *; mkdir dir; echo other | tee file >dir/f'
    expect_output '' hproxy copy --gather n1 /tmp/d/file got
    expect_refusal 'got/n1/dir: a file or a link is in the way' hproxy copy --gather n1 /tmp/d/dir got
    expect_refusal 'got/n1/n1: it is a link' hproxy copy --gather n1 /tmp/d/dir/f got/n1
    expect_output "$(lines other precious)" cat got/n1/file outside/*
}

test_a_source_on_a_shared_home_is_not_written_to() {
    local before
    mkdir -p results got/n1 && echo data | tee results/f >got/n1/f
    before=$(find results got/n1 -printf '%p %i %C@\n')
    expect_refusal 'results/n2: it is part of the source' hproxy copy --gather n1,n2 "$scratch/results" results
    expect_refusal 'results/new: it is part of the source' hproxy copy --gather n1 "$scratch" results/new
    expect_output '' hproxy copy --gather -p n1,n2 "$scratch/got/n1/f" got
    expect_equal 'the sources' "$before" "$(find results got/n1 -printf '%p %i %C@\n')"
    cmp got/n1/f got/n2/f
}

test_one_hosts_failure_is_named_and_stops_no_other() {
    hproxy run n1,n3 'echo data >/tmp/f'
    mkdir -p got/n3/f
    expect_refusal 'n2: hproxy: cannot copy /tmp/f: No such file' hproxy copy --gather n1,n2,n3 /tmp/f got
    expect_stderr_match 'n3: hproxy: cannot write got/n3/f: a directory is in the way'
    expect_stderr_match '2 of 3 hosts did not succeed'
    expect_output data cat got/n1/f
}

variants test_a_gather_that_is_cut_short_keeps_the_old_file INT change crash
test_a_gather_that_is_cut_short_keeps_the_old_file() {
    hproxy run n1,n2 'head -c 30000000 /dev/urandom >/tmp/data'
    mkdir -p got/n1 && echo old >got/n1/data
    settle n1,n2
    on n1 tc qdisc add dev eth0 root tbf rate 8mbit burst 64kb latency 50ms
    begin copy hproxy copy --gather n1,n2 /tmp/data got
    wait_until has_open_draft n1
    wait_until has_file n2 /tmp/data got/n2/data
    case $1 in
    INT) kill -INT "${pid_of[copy]}" ;;
    change) hproxy n1 'echo more >>/tmp/data' ;;
    crash) wait_until only_host_at_work_is n1 && kill -KILL "$(pgrep -x hproxy-gather)" ;;
    esac
    on n1 tc qdisc del dev eth0 root
    finish copy
    case $1 in
    INT) expect_status 130 ;;
    change) expect_status 1 && expect_stderr_match 'n1: hproxy: cannot copy /tmp/data: it changed' ;;
    crash) expect_status 137 ;;
    esac
    expect_equal got/n1 'data old' "$(ls -A got/n1) $(<got/n1/data)"
}
