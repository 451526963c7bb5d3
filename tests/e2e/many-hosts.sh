# shellcheck shell=bash
# shellcheck disable=SC2016 # The hosts expand these.
# `hproxy run` on many hosts: its options, and what it shows.
. "${BASH_SOURCE%/*}/lib.sh"

bed local

test_equal_output_is_folded() {
    capture hproxy run -b 'n[1-6]' 'case $HPROXY_NODE in n3) echo odd ;; n6) ;; *) echo same; printf end ;; esac; echo e >&2'
    expect_status 0
    expect_stdout "$(lines 'n[1-2,4-5] (4 hosts):' '  same' '  end' 'n3:' '  odd')"
    expect_stderr "$(lines 'n[1-6] (6 hosts):' '  e')"
}

test_large_outputs_are_folded_only_when_equal() {
    hproxy run -b 'n[1-3]' 'seq 200000 | if [ $HPROXY_NODE = n2 ]; then sed s/^100000$/100001/; else cat; fi' >out
    expect_equal headings "$(lines 'n[1,3] (2 hosts):' n2:)" "$(grep -v '^ ' out)"
    sed -n '2,200001s/^  //p' out | cmp - <(seq 200000)
}

test_a_signal_ends_the_printing_of_folded_output() {
    mkfifo stalled
    hproxy run -b n1,n2 seq 1000000 >stalled &
    local call=$!
    exec 3<stalled
    head -n 50000 <&3 >/dev/null
    kill $call
    wait_until gone $call
}

test_an_output_folder_gets_exact_bytes() {
    random_file data 3000000
    mkdir -p kept/here && echo stale >kept/here/n2.err
    expect_output '' hproxy run --output-dir kept/here n1,n2 "cat $scratch/data; [ \$HPROXY_NODE = n2 ] || echo e >&2"
    cmp data kept/here/n1.out
    cmp data kept/here/n2.out
    expect_equal stderr e "$(cat kept/here/n1.err kept/here/n2.err)"
    expect_failure 'cannot write data/x' hproxy run --output-dir data/x n1,n2 "touch $scratch/ran"
    [[ ! -e ran ]]
}

test_json_holds_statuses_and_exact_bytes() {
    { printf 'é€𝄞"\\\n\0\xed\xa0\x80' && head -c 300000 /dev/urandom && printf '\xe2\x82'; } >data
    capture hproxy run --json 'n[1-3]' "case \$HPROXY_NODE in n1) cat $scratch/data ;; n2) echo e >&2; exit 3 ;; n3) kill -SEGV \$\$ ;; esac"
    expect_status 139
    python3 - <<'END'
import json
n1, n2, n3 = sorted(json.load(open("out", encoding="utf-8")), key=lambda host: host["host"])
assert n1["stdout"].encode("utf-8", "surrogateescape") == open("data", "rb").read() and n1["stdout"].startswith("é€𝄞")
assert set(n2.pop("usage")) == {"wall_us", "cpu_us", "peak_memory"}
assert n2 == dict(host="n2", status=3, signal=None, outcome="started", error=None, phase="run", trace=None,
                  out_of_memory=False, stdout="", stderr="e\n"), n2
assert (n1["status"], n3["status"], n3["signal"]) == (0, 139, 11), n3
END
    capture hproxy run --json --cwd /no/such n1 true
    expect_equal result '255 not started true' "$(jq -r '.[] | "\(.status) \(.outcome) \(.error | test("/no/such"))"' out)"
}

test_stdin_goes_to_every_host_only_when_asked() {
    random_file data 9000000
    HPROXY_FANOUT=2 hproxy run --stdin 'n[1-7]' '[ $HPROXY_NODE = n4 ] || cksum' <data >out
    expect_equal sums "$(printf "n%d: $(cksum <data)\n" 1 2 3 5 6 7)" "$(sort out)"
    expect_equal 'without --stdin' "$(lines 'n1: 0' 'n2: 0')" "$(hproxy run n1,n2 wc -c <data | sort)"
}

test_fail_fast_ends_the_rest_and_gives_the_first_status() {
    capture hproxy run --fail-fast 'n[1-3]' "cd $scratch; if [ \$HPROXY_NODE = n2 ]; then
        until [ -s n1 ] && [ -s n3 ]; do sleep 0.01; done; exit 1; fi; echo \$\$ >\$HPROXY_NODE; exec sleep 3600"
    expect_status 1
    expect_stderr_match 'cut short on n\[1,3\]: n2 failed first.*n2 exited with status 1'
    gone "$(<n1)" "$(<n3)"
}

test_a_window_bounds_how_many_run_at_once() {
    # Each waits for its partner, so exactly two must be running together.
    hproxy run --window 2 'n[1-6]' "cd $scratch; echo + >>log; n=\${HPROXY_NODE#n}; touch \$n
        until [ -e \$((n % 2 ? n + 1 : n - 1)) ]; do sleep 0.01; done; echo - >>log"
    expect_equal 'most at once, and all' '2 12' "$(awk '{ now += $1 == "+" ? 1 : -1; if (now > most) most = now } END { print most, NR }' log)"
}

test_rolling_work_stops_at_a_failure() {
    capture hproxy run --window 1 --fail-fast 'n[1-5]' 'echo ran; [ $HPROXY_NODE != n2 ]'
    expect_status 1
    expect_stdout "$(lines 'n1: ran' 'n2: ran')"
    expect_stderr_match 'cut short on n\[3-5\].*\[not started\]'
}

test_late_hosts_of_a_window_get_all_of_stdin() {
    random_file data $((2 << 20))
    expect_output "$(printf "n%d: $(cksum <data)\n" 1 2 3)" hproxy run --window 1 --stdin 'n[1-3]' cksum <data
    echo >>data
    expect_failure 'at most 2 MB; nothing has run' hproxy run --window 1 --stdin 'n[1-3]' cksum <data
}

test_a_timeout_counts_from_each_hosts_turn() {
    hproxy up n1,n2
    capture hproxy run --window 1 --timeout 2 n1,n2 '[ $HPROXY_NODE = n2 ] || sleep 3600; echo done'
    expect_status 124
    expect_stdout 'n2: done'
}

test_the_summary_groups_failures_by_cause() {
    capture hproxy run 'n[1-14]' 'n=${HPROXY_NODE#n}; exit $((n == 1 ? 0 : n < 13 ? 3 : 7))'
    expect_status 7
    expect_equal summary "$(lines 'hproxy: 13 of 14 hosts did not succeed:' \
        'hproxy:   the command on n[2-12] exited with status 3' \
        'hproxy:   the command on n[13-14] exited with status 7')" "$(<err)"
}

test_output_cannot_forge_a_label() {
    printf 'a\rn2: b\n\033[1Gn2: c\b\b\f\v\xc2\x85\n\033[31mred\033[K\r\n©\033' >data
    hproxy run n1,n2 "[ \$HPROXY_NODE = n2 ] || cat $scratch/data" >out
    printf 'n1: a\rn1: n2: b\nn1: %s\nn1: \033[31mred\033[K\033[m\r\nn1: ©%s\n' '\x1b[1Gn2: c\x08\x08\x0c\x0b\xc2\x85' '\x1b' | cmp - out
}

test_a_terminal_is_shown_which_hosts_are_awaited() {
    script -qfec "hproxy run n[1-4] '[ \$HPROXY_NODE = n1 ] || until [ -e $scratch/go ]; do sleep 0.05; done; echo x'" screen </dev/null >/dev/null &
    wait_until grep -qsF '1 of 4 done, 0 failed; waiting for n[2-4]' screen
    touch go
    wait $!
    expect_equal 'lines, once erased text is gone' "$(seq -f 'n%g: x' 4)" "$(sed -n 's/.*\x1b\[K//; s/\r$//; /^n/p' screen | sort)"
}

test_wrong_options_run_nothing() {
    expect_failure '--window is "0"' hproxy run --window 0 n1 true
    expect_failure '--cwd needs a value' hproxy run --cwd= n1 true
    expect_failure 'NO_SUCH.*not set' hproxy run --env NO_SUCH n1 true
    expect_failure 'cannot go with --json' hproxy run -b --json n1 true
    expect_failure 'no option --exec' hproxy --exec n1 true
}

bed lab 2

# n2 has no agent, so ssh and a shell stand in between.
test_arguments_variables_and_directory_arrive_unchanged() {
    local host=$1 word words=('48(x3)' 'a b' "it's" '$HOME' '' $'two\nlines' '!\*')
    on n2 mount --bind /dev/null /usr/local/bin/hproxy-agent
    expect_output "$(printf '<%s>' "${words[@]}")" hproxy run --exec "$host" printf '<%s>' "${words[@]}"
    for word in "${words[@]}"; do
        expect_output "<$word>" hproxy run --env A=first --env "A=$word" "$host" 'printf "<%s>" "$A"'
    done
    LOGNAME=other expect_output other hproxy run --env LOGNAME --exec "$host" printenv LOGNAME
    expect_output 'a "b"' hproxy run -o 'SetEnv=LC_X="a \"b\""' "$host" printenv LC_X
    mkdir "it's here"
    expect_output "$scratch/it's here" hproxy run --cwd "it's here" "$host" pwd
}
variants test_arguments_variables_and_directory_arrive_unchanged login n1 n2

test_a_missing_program_or_directory_is_named() {
    expect_failure 'on n1: there is no nosuch on .*PATH \[not started\]' hproxy run --exec n1 nosuch
    expect_failure 'on n1: cannot enter /no/such.*\[not started\]' hproxy run --cwd /no/such n1 "touch $scratch/ran"
    [[ ! -e ran ]]
}
