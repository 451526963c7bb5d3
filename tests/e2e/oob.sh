# shellcheck shell=bash
# A launch's out-of-band data: `hproxy oob`, and PMI-1 spoken by hand.
. "${BASH_SOURCE%/*}/fault-lib.sh"

readonly prelude='set -e; rank=$HPROXY_RANK; oob() { hproxy oob "$@"; }
    pmi() { echo "$1" >&$PMI_FD; read -r answer <&$PMI_FD; }'

# ranks SCRIPT: four run it, dealt in turn to two hosts.
ranks() { hproxy launch --hosts n1:2,n2:2 --map-by node bash -c "$prelude; $1"; }

# one_rank SCRIPT
one_rank() { hproxy launch -n 1 bash -c "$prelude; $1"; }

bed local

test_puts_show_everywhere_after_a_barrier() {
    expect_output "$(lines 'v 0' 'v 1' 'v 2' 'v 3' 3 n2)" ranks '
        oob put k$rank "v $rank"; oob put same $rank; oob barrier
        [[ $rank != 0 ]] || for key in k0 k1 k2 k3 same node.1.name; do oob get $key; done'
}

test_a_rank_sees_its_own_put_at_once_and_any_text_unchanged() {
    expect_output $'-n\n\n-x $y\n\tz' one_rank \
        'oob put -k -n; oob get -k; oob put k ""; oob get k; oob put "a b" "-x \$y
	z"; oob barrier; oob get "a b"'
    capture one_rank 'oob get nothing'
    expect_status 1
    expect_stderr_match 'there is no key "nothing"'
}

test_gather_gives_every_value_in_rank_order_round_after_round() {
    expect_output '' ranks 'for round in 1 2 3; do
        [[ $(oob gather $round.$rank) == $(printf "$round.%s\n" 0 1 2 3) ]]; done'
    capture ranks 'if [[ $rank == 2 ]]; then oob barrier; else oob gather x; fi'
    expect_status 255
    expect_stderr_match 'rank 2 came to this gather with a plain barrier'
}

test_mistakes_are_refused() {
    expect_failure 'for the ranks of `hproxy launch`' hproxy oob barrier
    expect_failure 'takes put KEY VALUE' hproxy oob put key two words
    capture one_rank $'! oob gather "a\nb"'
    expect_status 0
    expect_stderr_match 'must be one line'
}

test_a_rank_that_has_exited_fails_a_barrier_at_once_by_name() {
    # Ranks 1 and 2 never come, so the barrier is not even complete on one host.
    capture ranks 'oob barrier; case $rank in 0) oob barrier ;; 3) ;; *) sleep 100 ;; esac'
    expect_status 255
    expect_stderr "$(lines 'hproxy: oob barrier: rank 3 on n2 exited before the barrier' \
        'hproxy: rank 0 on n1 exited with status 255')"
}

test_pmi_and_oob_share_one_space() {
    expect_output "$(lines 'cmd=get_result rc=0 msg=success value=by oob' 'by pmi')" ranks '
        if [[ $rank == 1 ]]; then pmi "cmd=put kvsname=x key=p value=by pmi"; pmi cmd=barrier_in
        else oob put o "by oob"; oob barrier; fi
        [[ $rank != 0 ]] || { pmi "cmd=get kvsname=x key=o"; echo "$answer"; oob get p; }'
}

test_a_rank_that_breaks_off_pmi_ends_the_job() {
    local others='[[ $rank == 1 ]] || exec sleep 100; pmi "cmd=init pmi_version=1 pmi_subversion=1"'
    expect_failure 'rank 1 on n2 exited without calling MPI_Finalize' ranks "$others"
    expect_failure 'rank 1 on n2 called MPI_Abort with code 256' ranks "$others; echo cmd=abort exitcode=256 >&50"
    expect_failure 'rank 1 on n2 called MPI_Comm_spawn.*use mpirun' ranks "$others; pmi mcmd=spawn"
    expect_failure 'rank 1 on n2 floods PMI_FD' ranks "$others; cat /dev/zero >&50 2>&-"
}

test_neither_unread_stdin_nor_unread_output_holds_up_a_barrier() {
    mkfifo stalled
    # The gathers are larger than a stream's window, so they need acknowledgements too.
    ranks 'yes & until grep -q pipe_write /proc/$!/wchan; do sleep 0.01; done
        for round in {1..20}; do oob gather $(printf %065000d 0) >/dev/null; done; echo >>passed; wait' \
        < <(yes) >stalled &
    exec 3<stalled
    wait_until has_lines passed 4
}

bed lab 7

test_shared_data_crosses_each_link_once() {
    settle_tree 7 2
    hproxy launch --hosts "$(hosts 7)" --ppn 2 --oversubscribe \
        bash -c '(($(hproxy oob gather $(printf %09999d 0) | wc -c) == 140000))'
    wait_until tree_has '.hosts | all(.sent > 140000 and .sent < 170000)'
}

test_barriers_outlive_a_relay() {
    local deep relay other
    export HPROXY_FANOUT=2
    deep=$(deep_host) relay=$(host_field "$deep" parent)
    other=$(tree 'first(.hosts[] | select(.depth == 1)).host')
    begin job hproxy launch --hosts "$other:2,$deep:2" bash -c "$prelude"'
        for ((round = 1; ; round++)); do
            oob put $rank $round
            [[ $(oob gather $(test ! -e enough || echo end)$rank) != *end* ]] || break
            [[ $(oob get $(((rank + 2) % 4))) == "$round" ]]
            [[ $rank != 3 ]] || echo $round
        done'
    wait_until has_lines job.out 3
    signal_agent KILL "$relay"
    wait_until has_lines job.out $(($(wc -l <job.out) + 10))
    touch enough
    finish job
    expect_status 0
    expect_stdout "$(seq "$(wc -l <out)")"
}
