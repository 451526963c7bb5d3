# shellcheck shell=bash
# Settings come from flags, variables and files, and a wrong one gets one clear line.
. "${BASH_SOURCE%/*}/lib.sh"

readonly user_file=~/.config/hproxy/config

write_user_file() { mkdir -p "${user_file%/*}" && cat >"$user_file"; }

# expect_setting NAME VALUE SOURCE [FLAG]...
expect_setting() {
    expect_match "the setting $1" "^$1[ =]+$2 .*$3" "$(hproxy config "${@:4}" | grep "^$1 ")"
}

bed lab 0

test_flags_beat_variables_which_beat_the_users_file_which_beats_the_systems() {
    expect_setting fanout 32 default
    echo 'fanout = 3' | as-root tee /etc/hproxy.conf >/dev/null
    expect_setting fanout 3 /etc/hproxy.conf
    write_user_file <<<'fanout = 4'
    expect_setting fanout 4 "$user_file"
    export HPROXY_FANOUT=5
    expect_setting fanout 5 HPROXY_FANOUT
    expect_setting fanout 6 '' --fanout=6
    expect_setting fanout 7 '' --fanout 7
}

bed local

test_json_lists_the_same_settings() {
    write_user_file <<<'relays = a"b\c'
    hproxy config --json >json
    expect_equal 'the value of relays' true "$(jq 'any(..; . == "a\"b\\c")' json)"
    hproxy config | while read -r name _; do grep -q "\"$name\"" json; done
}

test_a_file_may_come_from_any_editor() {
    printf '\xef\xbb\xbfFanOut = 4\r\n# A comment\r\n\r\n\tKILL-GRACE\t=\t5s\t\r\n  lost-after=2m' | write_user_file
    expect_setting fanout 4 "$user_file"
    expect_setting kill-grace 5s "$user_file"
    expect_setting lost-after 2m "$user_file"
    expect_output fine hproxy n1 echo fine
}

test_a_long_value_in_a_file_is_read_whole() {
    write_user_file <<<"relays = $(hosts 500)"
    expect_setting relays "$(hosts 500)" "$user_file"
}

test_a_wrong_value_names_the_setting_and_runs_nothing() {
    local wrong
    for wrong in fanout=1 fanout=-2 fanout=many fanout=99999999999999999999 bootstrap=telnet port-range=9-1 \
        port-range=70000-70001 idle-timeout=soon idle-timeout=-1 idle-timeout=1e99 suspect-after=1 \
        runtime-dir=relative raise-limits=patience; do
        expect_failure "${wrong%=*}.*${wrong#*=}" hproxy "--$wrong" n1 touch "$scratch/ran"
    done
    HPROXY_FANOUT=x expect_failure HPROXY_FANOUT hproxy n1 touch "$scratch/ran"
    not test -e ran
}

test_a_mistake_in_a_file_is_named_by_file_and_line() {
    local mistake
    for mistake in 'fanout = 1' 'no-such-setting = 1' 'fanout'; do
        lines '# A comment' "$mistake" | write_user_file
        expect_failure "$user_file(:|,? line )2" hproxy n1 true
    done
    rm "$user_file"
}

test_a_calls_own_settings_apply_to_agents_that_are_up() {
    hproxy up n1
    capture hproxy --timeout 200ms n1 sleep 100
    expect_status 124
    expect_output fine hproxy n1 'sleep 0.4; echo fine'
}

test_a_runtime_dir_that_cannot_be_used_gets_one_line() {
    expect_failure /no/such/folder hproxy --runtime-dir /no/such/folder n1 true
}
