# shellcheck shell=bash
# Bytes arrive whole, once and in order, in bounded memory.
. "${BASH_SOURCE%/*}/lib.sh"

# Random bytes, NULs among them, but no newline.
one_long_line() { head -c "$2" /dev/urandom | tr '\n' '\0' >"$1"; }

# host_at direct | relayed
host_at() { if [[ $1 == relayed ]]; then deep_host; else echo n1; fi; }

slow_reader() { sleep 0.3 && dd bs=512 status=none; }

# How far anyone has read the file that this shell holds open as descriptor 3.
readonly print_offset="awk '/^pos:/ { print \$2 }' /proc/$$/fdinfo/3"

bed local

test_output_is_exact_and_all_there_at_exit() {
    local host size
    host=$(host_at "$1")
    for size in 0 1 8191 8192 65537 5000000; do
        one_long_line data $size
        hproxy "$host" "cat $scratch/data; cat $scratch/data >&2" >out 2>err
        cmp data out
        cmp data err
    done
    hproxy "$host" cat "$scratch/data" | slow_reader | cmp data
}
variants test_output_is_exact_and_all_there_at_exit direct relayed

test_labelled_output_loses_nothing() {
    local size host
    for size in 8191 8192 65537 5000000; do
        one_long_line random $size
        tr '\r\b\v\f\033\302' x <random >data # Those could forge a label, and are escaped.
        hproxy run n1,n2 cat "$scratch/data" | slow_reader >out
        for host in n1 n2; do LC_ALL=C sed -n "s/^$host: //p" out | tr -d '\n' | cmp data; done
    done
}

test_labels_go_on_whole_lines() {
    capture hproxy run "$(hosts 20)" 'for piece in a b c d; do printf $piece; printf X >&2; sleep 0.01; done
        echo e; echo >&2'
    expect_status 0
    expect_equal stdout "$(seq -f 'n%g: abcde' 20)" "$(sort -V out)"
    expect_equal stderr "$(seq -f 'n%g: XXXX' 20)" "$(sort -V err)"
}

test_input_is_exact_and_ends() {
    local host size
    host=$(host_at "$1")
    for size in 0 65535 65537 50000000; do
        random_file data $size
        expect_output "$(cksum <data)" hproxy "$host" 'sleep 0.2; cksum' <data
        hproxy "$host" cat < <(cat data) | cmp data
    done
}
variants test_input_is_exact_and_ends direct relayed

test_input_waits_for_a_late_reader_instead_of_piling_up() {
    random_file data 50000000
    exec 3<data
    hproxy n1 "sleep 2; $print_offset >$scratch/offset; cksum" <&3 >sum
    expect_equal checksum "$(cksum <data)" "$(<sum)"
    (($(<offset) < 20000000)) || fail "$(<offset) bytes were read ahead"
}

test_a_stalled_reader_holds_back_its_own_call_only() {
    random_file data 50000000
    hproxy n1 "exec 3<$scratch/data; echo \$\$ >$scratch/writer; cat <&3" | {
        head -c 1
        expect_equal 'another call' 10000000 "$(hproxy -n n1 head -c 10000000 /dev/zero | wc -c)"
        offset=$(awk '/^pos:/ { print $2 }' "/proc/$(<writer)/fdinfo/3")
        ((offset < 20000000)) || fail "$offset bytes were written ahead"
        cat
    } | cmp data
}

test_a_reader_that_leaves_early_keeps_its_status() {
    capture hproxy n1 'head -c 3; exit 5' < <(yes)
    expect_status 5
    expect_stdout $'y\ny'
}

test_a_writer_ends_when_its_reader_leaves() {
    capture bash -c 'hproxy n1 yes | head -n 1; exit ${PIPESTATUS[0]}'
    expect_stdout y
    expect_status 141
}

test_a_writer_that_ignores_sigpipe_keeps_its_status() {
    capture bash -c 'hproxy n1 "trap \"\" PIPE; yes; exit 6" | head -n 1; exit ${PIPESTATUS[0]}'
    expect_status 6
}

test_a_dialogue_flows_line_by_line() {
    local word answer
    coproc hproxy n1 cat
    for word in one two three; do
        echo $word >&"${COPROC[1]}"
        read -r answer <&"${COPROC[0]}"
        expect_equal answer $word "$answer"
    done
}

test_the_input_of_the_surrounding_loop_is_left_alone() {
    local turns=0
    while read -r _; do
        hproxy -n n1 cat
        hproxy run -n n1 cat
        hproxy run n1,n2 cat
        turns=$((turns + 1))
    done < <(seq 5) >out
    expect_equal turns 5 $turns
    expect_equal output '' "$(<out)"
}

test_a_call_ends_with_its_command_though_input_stays_open() {
    mkfifo endless
    expect_output hello hproxy n1 echo hello <>endless
    expect_output hello hproxy run n1 echo hello <>endless
}

test_concurrent_calls_do_not_mix_their_streams() {
    local host call calls=()
    host=$(deep_host)
    for call in {1..16}; do
        random_file "data$call" 1000000
        hproxy "$host" cat <"data$call" >"copy$call" &
        calls[call]=$!
    done
    for call in {1..16}; do
        wait "${calls[call]}"
        cmp "data$call" "copy$call"
    done
}
