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
}

test_files_past_their_limits_are_refused() {
    expect_failure 'not plain text' capped 32 hosts @/dev/zero
    expect_failure 'larger than 256 MB' capped 1024 hosts @<(yes n1)
    expect_failure ':2: more than 1,000,000 hosts' capped 256 hosts @<(lines a 'n[1-1000000]')
    SLURM_JOB_NODELIST='n[1-1001]' SLURM_TASKS_PER_NODE='1(x1001)' \
        expect_failure ':1001: more than 1,000 of \+e' capped 32 hosts @<(repeat 1001 +e:1)
    expect_failure 'more than 1,000,000 ranks' capped 32 launch --dry-run --rankfile <(echo 'rank 1000000=n1 slot=0')
}

test_a_request_past_the_largest_frame_is_refused() {
    expect_failure 'larger than 64 MB' capped 512 up --bootstrap command --bootstrap-command false \
        "$(printf n%0248d 0)[1-280000]"
}

# At the square of their size, each of these would take minutes.
test_long_lists_of_exceptions_and_references_take_linear_time() {
    { printf 'n[1-100000]' && seq -f '!n%g' 99999 | tr -d '\n'; } >exceptions
    expect_output n100000 capped 64 hosts @exceptions
    seq -f +n%g 0 99999 >references
    SLURM_JOB_NODELIST='n[1-100000]' SLURM_TASKS_PER_NODE='1(x100000)' \
        expect_output 100000 capped 64 hosts --count @references
    { head -c 2000000 /dev/zero | tr '\0' '[' && echo :; } >brackets
    expect_failure 'too long for a host name' capped 64 hosts @brackets
}

test_a_file_of_many_commands_shows_the_latest_each_with_its_own_events() {
    jq -n '{format: 1, commands: [range(1; 31) | {id: ., host: "n1", state: "ok"}],
        events: [range(1; 31) | {id: ., host: "n1", text: "step of \(.)"}]}' >many.json
    capped 32 trace many.json >shown
    expect_match heading 'The latest 20 of 30' "$(head -n 1 shown)"
    expect_equal events "$(seq -f 'step of %g' 11 30)" "$(grep -o 'step of .*' shown)"
}
