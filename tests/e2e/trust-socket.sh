# shellcheck shell=bash
# An agent's local socket serves its own user only.
. "${BASH_SOURCE%/*}/lib.sh"

readonly alices=/tmp/hproxy-61001 bobs=/tmp/hproxy-61002

socket_in() { as-root find "$1" -type s -printf %f; }

bed lab 0

test_the_folder_is_private() {
    umask 000
    hproxy login true
    expect_equal 'owner and mode' 'alice 700' "$(stat -c '%U %a' $alices)"
    not as-user bob socat /dev/null "UNIX-CONNECT:$alices/$(socket_in $alices)"
}

test_a_folder_that_is_not_private_is_not_used() {
    case $1 in
    anothers) as-user bob mkdir -m 777 $alices ;;
    open) mkdir -m 777 $alices ;;
    link) mkdir -m 700 target && as-user bob ln -s "$scratch/target" $alices ;;
    esac
    expect_agent_runs login
    expect_equal 'files made there' '' "$(as-root ls -A $alices/)"
}
variants test_a_folder_that_is_not_private_is_not_used anothers open link

test_another_user_who_reaches_the_socket_gets_nothing() {
    local socket his
    hproxy login true
    as-user bob hproxy login true
    socket=$(socket_in $alices) his=$(socket_in $bobs)
    as-user bob hproxy down
    wait_until not pgrep -u bob hproxy
    # Through a relay of his own, bob's hproxy passes its checks, and speaks to alice's agent.
    chmod 777 $alices "$alices/$socket"
    as-user bob socat "UNIX-LISTEN:$bobs/$his,fork" "UNIX-CONNECT:$alices/$socket" &
    wait_until as-root test -S "$bobs/$his"
    capture as-user bob hproxy login id -un
    chmod 700 $alices
    expect_status 255
    expect_stdout ''
    expect_output alice hproxy login id -un
}

test_a_caller_tells_nothing_to_another_users_server() {
    local socket
    hproxy login true
    socket=$(socket_in $alices)
    stop_agents
    as-user bob socat -u UNIX-LISTEN:/tmp/impostor,mode=777 CREATE:/tmp/overheard &
    wait_until test -S /tmp/impostor
    as-root mv /tmp/impostor "$alices/$socket"
    capture hproxy login true
    wait $!
    expect_equal 'bytes overheard' 0 "$(wc -c </tmp/overheard)"
}

test_junk_costs_only_its_own_connection() {
    local agent junk socket
    hproxy login true
    agent=$(tree .pid) socket=$alices/$(socket_in $alices)
    random_file random 1000000
    head -c 1000000 /dev/zero >zeros
    tr '\0' '\377' <zeros >ones
    printf '\0\0\0\5' >cut-short
    socat -u "UNIX-CONNECT:$socket" /dev/null &
    for junk in /dev/null random zeros ones cut-short; do
        socat - "UNIX-CONNECT:$socket" <$junk &>/dev/null || true
        expect_agent_runs login
    done
    expect_equal 'the agent' "$agent" "$(tree .pid)"
}

bed lab 1

test_another_user_gets_nothing_from_an_agents_abstract_socket() {
    local socket
    hproxy n1 true
    socket=$(hproxy n1 printenv HPROXY_PARENT | cut -d . -f 3)
    capture on n1 as-user alice timeout 0.5 socat -u "ABSTRACT-CONNECT:$socket" -
    expect_status 124
    capture on n1 as-user bob timeout 10 socat -u "ABSTRACT-CONNECT:$socket" -
    expect_status 0 # It was hung up on at once, where alice is waited for.
    expect_stdout ''
}

test_two_users_have_agents_of_their_own() {
    expect_output alice hproxy n1 id -un
    expect_output bob as-user bob hproxy n1 id -un
    as-user bob hproxy down --force
    expect_output alice hproxy n1 id -un
    expect_equal logins 2 "$(logins n1)"
}

test_events_record_neither_variables_nor_data() {
    LC_TOKEN=confidential hproxy -v n1 'cat; echo $LC_TOKEN' <<<confidential >out 2>events
    hproxy status -v >>events
    expect_equal output $'confidential\nconfidential' "$(<out)"
    not grep confidential events
}
