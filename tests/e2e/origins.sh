# shellcheck shell=bash
# Callers in different contexts have origins of their own. The commands that look see them all.
. "${BASH_SOURCE%/*}/watch-lib.sh"

# A lower hard limit makes another context.
elsewhere=(prlimit --nofile=900)

# begin_elsewhere HOST: start a job in another context, and set $origin and $id to its origin's pid and its id.
begin_elsewhere() {
    begin job "${elsewhere[@]}" hproxy run "$1" 'echo; exec sleep 600'
    wait_until has_lines job.out 1
    origin=$("${elsewhere[@]}" hproxy status --json | jq .pid)
    id=$("${elsewhere[@]}" hproxy trace --json | jq '.commands[-1].id')@$(hostname):$origin
}

id_on() { seen ".[] | select(.host == \"$1\").commands[].id"; }

# is_seen_by_login N: ps must show the job on n1. Returns whether that host has had N logins.
is_seen_by_login() {
    running 1 sleep || fail 'ps has lost the job'
    has_logins n1 "$1"
}

bed lab 2

test_another_terminal_sees_and_kills_a_job_with_no_login_or_agent_of_its_own() {
    begin_elsewhere n1
    stop-sshd n1
    expect_equal id "$id" "$(id_on n1)"
    expect_equal 'id, when the host is named' "$id" "$(seen '.[].commands[].id' n1)"
    expect_equal 'id in top' "$id" \
        "$({ hproxy top --json "${patient[@]}" || true; } | jq -rn 'input[].commands[].id')"
    expect_match metrics "command_processes\{host=\"n1\",id=\"$id\"" "$(hproxy metrics "${patient[@]}")"
    expect_equal status "null $origin n1 1" "$(tree '"\(.pid) " + (.other_origins[] | "\(.pid) \(.hosts[].host) \(.hosts[].commands)")')"
    expect_match 'the drawing' "^login  \(agent $origin, of another context\).└─ n1 " "$(hproxy status)"
    expect_match 'the list' $'\n'"$id .* running .* n1$" "$(hproxy trace)"
    expect_match 'the timeline' "^command $id, .*on n1: spawning" "$(hproxy trace "$id")"
    expect_match 'the report' "<h2>Launch $id: " "$(hproxy report "${patient[@]}")"
    expect_output '' hproxy kill "${patient[@]}" "$id"
    finish job
    expect_status 143
    tree_has '.pid == null'
}

test_a_job_is_seen_while_its_agents_drain() {
    begin job hproxy run n1,n2 'echo; exec sleep 600'
    wait_until has_lines job.out 2
    local origin
    origin=$(tree .pid)
    hproxy down 2>/dev/null
    running 2 sleep
    expect_equal logins '1 1' "$(logins n1) $(logins n2)"
    expect_match 'the drawing' "^login  \(agent $origin, retired\)" "$(hproxy status)"
    expect_match 'the list' "@login:$origin .* running " "$(hproxy trace)"
    tree_has '.pid == null'
    expect_output '' hproxy kill "${patient[@]}" "$(id_on n1)"
    finish job
    expect_status 143
    wait_until not pgrep -x hproxy-agent
}

test_a_draining_job_is_seen_by_a_new_login_once_its_own_is_too_old() {
    begin job hproxy run --login-lifetime 2 n1 'echo; exec sleep 600'
    wait_until has_lines job.out 1
    hproxy down 2>/dev/null
    wait_until is_seen_by_login $(($(logins n1) + 1))
    tree_has '.pid == null'
}

test_ps_on_a_node_sees_the_commands_of_every_login() {
    begin_elsewhere n1
    begin own hproxy run n1 'echo; exec sleep 600'
    wait_until has_lines own.out 1
    expect_equal 'agents on n1' '[true,true]' "$(tree_on n1 '[.other_origins[].of_login] | tojson')"
    expect_equal ids "$(seen '.[].commands[].full_id' | sort)" \
        "$(on n1 as-user alice hproxy ps --json "${patient[@]}" | jq -r '.[].commands[].id' | sort)"
    expect_equal commands 2 "$(id_on n1 | wc -l)"
}

bed local

test_a_number_alone_means_only_a_launch_of_the_callers_own_origin() {
    begin_elsewhere a
    expect_failure "no command ${id%@*} is running, but $id is" hproxy kill "${patient[@]}" "${id%@*}"
    expect_failure "remembers command ${id%@*};" hproxy trace "${id%@*}"
    begin own hproxy run a 'echo; exec sleep 601'
    wait_until has_lines own.out 1
    expect_equal 'equal numbers' "${id%@*} $id" "$(id_on a | sort | xargs)"
    expect_equal 'in the trace' "${id%@*} $id" \
        "$(hproxy trace --json | jq -r '.commands[].id, (.other_origins[].commands[] | "\(.id)@\(.origin)")' | xargs)"
    expect_equal 'processes for Perfetto' 2 \
        "$(hproxy trace --perfetto | jq '[.traceEvents[] | select(.ph == "X").pid] | unique | length')"
    expect_output '' hproxy kill "${patient[@]}" "${id%@*}"
    finish own
    expect_status 143
    expect_equal 'what is left' "$id" "$(id_on a)"
    expect_output '' "${elsewhere[@]}" hproxy kill "${patient[@]}" "$id"
    finish job
    expect_status 143
}

test_last_counts_the_launches_of_all_origins_together() {
    hproxy a true
    "${elsewhere[@]}" hproxy a sleep 0
    hproxy a echo
    "${elsewhere[@]}" hproxy a pwd
    expect_equal programs 'sleep echo pwd' "$(hproxy trace --last 3 | awk 'NR > 1 { print $(NF - 1) }' | xargs)"
}

test_a_stopped_origin_is_named_and_hides_no_other() {
    begin_elsewhere a
    begin own hproxy run b 'echo; exec sleep 600'
    wait_until has_lines own.out 1
    kill -STOP "$origin"
    capture hproxy status
    kill -CONT "$origin"
    expect_status 0
    expect_one_line "your agent $(hostname):$origin does not answer"
    expect_match 'the drawing' '└─ b ' "$(<out)"
}

# is_followed REGEX [WRAPPER]...
is_followed() { "${@:2}" hproxy a true && grep -q "\"spawning true\".*$1" follow.out; }

test_follow_shows_an_origin_that_starts_later() {
    begin follow hproxy trace --follow --json
    wait_until is_followed '[0-9]}$'
    wait_until is_followed '"origin": ' "${elsewhere[@]}"
    hproxy down
    finish follow
    expect_status 0
    expect_stderr ''
}
