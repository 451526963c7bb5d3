# shellcheck shell=bash
# Where no shell is there to say it, hproxy names what keeps a program from running.
. "${BASH_SOURCE%/*}/program-lib.sh"

bed local

test_the_failure_names_what_is_missing() {
    local flaw wanted cause
    build_program
    while read -r flaw wanted cause; do
        spoil "$flaw" "$flaw"
        capture hproxy run -n --exec --cwd "$flaw" n1 ./program
        expect_status "$wanted"
        expect_match "$flaw" "^hproxy: .* on n1\b.*: cannot run ./program: $cause" "$(tail -n 1 err)"
    done <<'END'
missing       255  No such file or directory
folder        255  it is a folder
mode          255  it is not executable
no-hash-bang  255  it is not a binary, and has no #! line
bom           255  a byte order mark hides its #! line
crlf          255  its #! line ends in a carriage return
interpreter   255  its interpreter /opt/python9: No such file
env           127  its interpreter python9: it is not on the login's PATH
processor     255  it is built for another kind of processor
loader        255  its loader /.*/ld-other.* is missing
library       127  its shared library libanswer.so is not found
truncated     127  cannot load /.*/libanswer.so: file too short
END
    expect_failure "cannot enter $scratch/no: No such" hproxy run --exec n1 "$scratch/no/such/program"
    expect_failure "on n1\b.*: cannot enter $scratch/no: No such" hproxy run --exec --cwd no n1 true
}

test_an_interpreter_is_explained_in_its_turn() {
    build_program
    spoil library inner
    lines "#!$scratch/inner/program" >outer && lines "#!$scratch/loop" >loop && chmod +x outer loop
    capture hproxy run --exec n1 "$scratch/outer"
    expect_stderr_match "its interpreter $scratch/inner/program: its shared library libanswer.so is not found"
    expect_failure 'too many scripts run each other' hproxy run --exec n1 "$scratch/loop"
}

test_a_program_that_loads_keeps_its_own_status_127_and_runs_once() {
    build_program
    spoil library app2
    lines '#!/usr/bin/env sh' "echo >>$scratch/runs; exit 127" >script && chmod +x script
    capture hproxy run --exec n1 "$scratch/script"
    expect_status 127
    expect_stderr ''
    expect_equal runs 1 "$(wc -l <runs)"
    expect_output '' hproxy run --exec --env "LD_LIBRARY_PATH=$scratch/app/lib" n1 "$scratch/app2/program"
}
