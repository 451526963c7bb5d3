# shellcheck shell=bash
# hproxy differs from ssh only as docs/differences.md says. For a long run, see tests/soak/run.
. "${BASH_SOURCE%/*}/lib.sh"

differ() { "$repository/tests/differ/run" "$@"; }

bed labs 400

test_random_histories_show_no_other_difference_at() {
    local program
    program=$(command -v hproxy)
    differ "${program%/bin/*}" 150 1 --site "$1" | tee summary
    expect_match 'calls that agents ran' ' ([5-9][0-9]|1[0-9][0-9]) run by an agent' "$(<summary)"
}
variants test_random_histories_show_no_other_difference_at keys kerberos host-based certificates second-factor directory

test_the_tester_finds_and_shrinks_what_a_control_master_gets_wrong() {
    local header=('site keys' 'login-lifetime default')
    mkdir -p sharing/bin
    lines '#!/bin/sh' 'exec ssh -o ControlMaster=auto -o ControlPath=~/%C -o ControlPersist=yes "$@"' >sharing/bin/hproxy
    chmod -R a+rx sharing
    lines "${header[@]}" 'ssh n2' 'ssh moving nice=5' 'change moving n2' 'ssh moving' >steps
    capture differ sharing --replay steps
    expect_status 1
    expect_equal history "$(lines "${header[@]}" 'ssh moving' 'change moving n2' 'ssh moving')" "$(sed '/^#/d' out)"
    grep -q "^# host: ssh 'n2', hproxy 'n1'" out
}
