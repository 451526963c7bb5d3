# shellcheck shell=bash
# Past a limit of docs/limits.md, hproxy refuses in one line, and before it has used much memory or CPU.
. "${BASH_SOURCE%/*}/lib.sh"

# capped MB ARGUMENT...: hproxy with that much memory. ASan needs terabytes of addresses, so it goes without.
capped() {
    if grep -q __asan_init "$(command -v hproxy)"; then
        hproxy "${@:2}"
    else
        prlimit --as=$(($1 << 20)) --cpu=20 hproxy "${@:2}"
    fi
}

# repeat N TEXT
repeat() { seq "$1" | sed "s/.*/$2/"; }

bed local

test_lists_and_numbers_past_their_limits_are_refused() {
    expect_failure 'more than 1,000,000 hosts' capped 32 hosts 'r[1-1001]n[1-1000]'
    expect_failure '255' capped 32 hosts "$(printf n%0255d 0)"
    expect_failure 'too long for a host name' capped 32 hosts "n$(repeat 33 '[1]' | tr -d '\n')"
    expect_failure '1,000,000|1000000' capped 32 hosts n1:1000001
    expect_output 1 capped 32 hosts --count "n1$(repeat 1000 '\&n1' | tr -d '\n')"
    expect_failure 'more than 1,000 operators' capped 32 hosts "n1$(repeat 1001 '\&n1' | tr -d '\n')"
    expect_failure 'from 1 to 9999999' capped 32 run --window 10000000 n1 true
    expect_failure 'to 1000000' capped 32 --fanout 1000001 n1 true
    expect_failure 'a time' capped 32 --timeout 3651d n1 true
    expect_failure '18 digits' capped 32 hosts "n[$(printf %019d 1)]"
    expect_failure 'not a host' capped 32 "$(printf n%01024d 0)" true
    expect_failure 'at most 1024, not 1025' capped 32 up 'n[1-1025]'
    expect_failure 'at least 100ms' capped 32 top --interval 99ms
    expect_failure 'at most 64' capped 32 fabric --check --peers 65 n1
    mkdir "$(printf %0100d 0)"
    HPROXY_RUNTIME_DIR=$PWD/$(printf %0100d 0) expect_failure "too long for a socket's path" capped 32 up n1
}

test_files_past_their_limits_are_refused() {
    expect_failure 'not plain text' capped 32 hosts @/dev/zero
    expect_failure 'larger than 256 MB' capped 1280 hosts @<(yes n1)
    expect_failure 'larger than 256 MB' capped 1280 trace <(yes '[')
    expect_failure ':2: more than 1,000,000 hosts' capped 256 hosts @<(lines a 'n[1-1000000]')
    SLURM_JOB_NODELIST='n[1-1001]' SLURM_TASKS_PER_NODE='1(x1001)' \
        expect_failure ':1001: more than 1,000 of \+e' capped 32 hosts @<(repeat 1001 +e:1)
    expect_failure 'more than 1,000,000 ranks' capped 32 launch --dry-run --rankfile <(echo 'rank 1000000=n1 slot=0')
}

test_a_request_past_the_largest_frame_is_refused() {
    expect_failure 'larger than 64 MB' capped 512 up --bootstrap command --bootstrap-command false \
        "$(printf n%0248d 0)[1-280000]"
}

# The agents inherit the cap from the call that starts them.
test_commands_and_stdin_past_their_limits_are_refused() {
    expect_failure 'too long.*\[not started\]' capped 64 run n1 : "$(printf %0100000d 0)"{,}
    expect_failure 'at most 2 MB; nothing has run' capped 64 run --window 1 --stdin n1,n2 cat </dev/zero
}

test_a_copy_of_too_many_files_is_refused() {
    mkdir files links
    (cd files && touch {1..1000})
    seq 1000 | (cd links && xargs python3 -c 'import os, sys; [os.symlink("../files", name) for name in sys.argv[1:]]')
    expect_failure 'at most 1,000,000 files' capped 256 copy n1 links/*/ nowhere
}

test_placements_past_their_limits_are_refused() {
    expect_failure 'more than 1,000,000' capped 64 launch --hosts n1:1000000,n2:1 --dry-run
    HWLOC_SYNTHETIC='package:129 core:32 pu:2' expect_failure 'more than 8192' capped 256 topo n1
    HWLOC_SYNTHETIC='core:64 pu:2' expect_failure '63 characters' capped 256 launch --write rankfile \
        --rankfile <(echo "rank 0=n1 slot=$(seq -s, 0 2 62)")
}

test_an_answer_past_its_limit_is_refused() {
    local program
    program=$(command -v hproxy)
    cp -r "${program%/bin/hproxy}"/{bin,libexec} .
    lines '#!/bin/sh' 'head -c 65M /dev/zero' >libexec/hproxy/hproxy-topology
    PATH=$scratch/bin:$PATH
    hproxy up n1
    expect_failure 'the answer of n1 is longer than 64 MB' capped 320 topo n1
}

# put KEY-SIZE VALUE-SIZE: a rank puts such a pair, and counts what it gets back.
put() {
    capped 64 launch -n 1 bash -c 'key=$(printf %0*d "$0" 0)
        if hproxy oob put "$key" "$(printf %0*d "$1" 0)"; then hproxy oob get "$key" | wc -c; fi' "$@"
}

test_keys_and_values_past_their_limits_are_refused() {
    expect_output 65537 put 255 65536
    capture put 256 1
    expect_stderr 'hproxy: oob put: the key has 256 bytes, and must have 1 to 255'
    capture put 1 65537
    expect_stderr 'hproxy: oob put: the value has 65537 bytes, and can have at most 65536; put it in a file'
}

# put_until_refused PUTS [HOSTS]: on each host a rank that puts 64 kB at a time, with a barrier after that many.
put_until_refused() {
    capped 2048 launch --hosts "$(hosts "${2:-1}")" --ppn 1 python3 -c 'import itertools, os, socket, sys
pmi = socket.socket(fileno=int(os.environ["PMI_FD"])).makefile("rwb")
def ask(line):
    pmi.write(line + b"\n"), pmi.flush()
    pmi.readline()
for key in itertools.count(1):
    ask(b"cmd=put kvsname=x key=%d value=%b" % (key, b"v" * 65000))
    if key % int(sys.argv[1]) == 0:
        ask(b"cmd=barrier_in")' "$1"
}

test_a_barrier_past_its_limit_is_refused() {
    expect_failure 'more than 256 MB to one barrier' put_until_refused 250 17
}

test_out_of_band_data_past_its_limits_is_refused() {
    expect_failure 'at most 16 MB between two barriers' put_until_refused 1000
    expect_failure 'space is full, at 256 MB' put_until_refused 64
    expect_failure 'floods PMI_FD' capped 2048 launch -n 1 bash -c 'yes cmd=get_maxes >&$PMI_FD 2>&-'
}

# At the square of their size, each of these would take minutes.
test_long_lists_of_exceptions_and_references_take_linear_time() {
    { printf 'n[1-100000]' && seq -f '!n%g' 99999 | tr -d '\n'; } >exceptions
    expect_output n100000 capped 64 hosts @exceptions
    seq -f +n%g 0 99999 >references
    SLURM_JOB_NODELIST='n[1-100000]' SLURM_TASKS_PER_NODE='1(x100000)' \
        expect_output 100000 capped 64 hosts --count @references
    { head -c 2000000 /dev/zero | tr '\0' '[' && echo :; } >brackets
    expect_failure 'brackets:1: .*names a group' capped 64 hosts @brackets
}

test_a_file_of_many_commands_shows_the_latest_each_with_its_own_events() {
    jq -n '{format: 1, commands: [range(1; 31) | {id: ., host: "n1", state: "ok"}],
        events: [range(1; 31) | {id: ., host: "n1", text: "step of \(.)"}]}' >many.json
    capped 32 trace many.json >shown
    expect_match heading 'The latest 20 of 30' "$(head -n 1 shown)"
    expect_equal events "$(seq -f 'step of %g' 11 30)" "$(grep -o 'step of .*' shown)"
}
