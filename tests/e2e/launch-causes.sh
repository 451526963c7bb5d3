# shellcheck shell=bash
# A launch that fails tells the true cause, and keeps it for the morning.
. "${BASH_SOURCE%/*}/fault-lib.sh"

named_trace() { sed -n 's/.*; trace: //p' err; }

bed local

test_a_timeout_blames_no_host() {
    hproxy up a,b,c
    capture hproxy launch --hosts a:1,b:1,c:1 --timeout 3 sh -c '[ $HPROXY_RANK = 0 ] || exec sleep 100'
    expect_status 124
    expect_one_line 'the job timed out after 3 s \[started\]; raise timeout if it needs longer; trace: /'
    expect_match 'the saved failure' '^the job timed out' "$(jq -r .error "$(named_trace)")"
}

test_a_rank_that_crashes_is_named_in_a_saved_trace() {
    local cause="rank 2 on ${1##*,} was killed by SIGSEGV (Segmentation fault)" trace
    capture hproxy launch --hosts "$1" -n 3 --map-by node --bind-to none --oversubscribe sh -c \
        'hproxy oob barrier; [ $HPROXY_RANK = 2 ] || exec sleep 100; ulimit -c 0; kill -SEGV $$'
    expect_status 139
    trace=$(named_trace)
    expect_stderr "hproxy: $cause; trace: $trace"
    hproxy down
    expect_equal 'the trace' "2 $cause $1" \
        "$(jq -r '"\(.failed_rank) \(.error) \([.commands[].host] | sort | join(","))"' "$trace")"
    hproxy trace "$trace" >timeline
    grep -qxF "First failure: $cause" timeline
    grep -q 'on a: spawning' timeline
}
variants test_a_rank_that_crashes_is_named_in_a_saved_trace a a,b,c

test_a_ranks_own_status_saves_no_trace() {
    capture hproxy launch --hosts a:1 sh -c 'exit 139'
    expect_stderr 'hproxy: rank 0 on a exited with status 139'
    expect_equal traces '' "$(find ~ -name '*Z-*.json')"
}

bed lab 2

test_a_timeout_before_the_start_names_only_the_late_host() {
    hproxy up n1
    freeze n2
    capture hproxy launch --hosts n1:1,n2:1 --timeout 3 true
    expect_status 124
    expect_one_line 'the job timed out after 3 s, still waiting for n2 \[not started\]; trace: /'
}

test_a_notice_carries_the_time_of_day() {
    local began=$EPOCHSECONDS told
    begin job hproxy launch --hosts n1:1 --suspect-after 2 sh -c 'echo; exec sleep 100'
    wait_until has_lines job.out 1
    freeze n1
    wait_for_line job 'n1 is (stalled|suspect).*\)$'
    thaw n1
    told=$(date -d "$(sed -n '1s/.*(\(.*\))$/\1/p' job.err)" +%s)
    ((began <= told && told <= EPOCHSECONDS)) || fail "$(<job.err)"
}
