# shellcheck shell=bash
# top, in tmux.
. "${BASH_SOURCE%/*}/watch-lib.sh"

bed lab 2

test_top_marks_a_stopped_rank_of_an_mpi_job_and_then_a_silent_host() {
    local pid
    open_top 100 30
    expect_screen '^No agent is running' 1
    mpi-job mpich4 hproxy n1,n2 2 hello 600 >job &
    wait_until running 2 hello.mpich4
    expect_screen '^3 hosts, 2 ranks' 1
    pid=$(rank_pid 1 hello.mpich4)
    kill -STOP "$pid"
    expect_screen '^!n2 .* rank 1 stopped$' 4
    expect_screen "^ +$pid +1 stopped .*\[stopped\] .*hello.mpich4 600"
    kill -CONT "$pid"
    expect_screen '^3 hosts, 2 ranks: nothing amiss' 1
    signal-node KILL n2
    expect_screen '^!n2 +no answer: ' 4
    terminal send-keys q
    wait_until grep -sqx 0 top-status
}

test_top_marks_idle_ranks_shared_cores_and_scarce_memory_and_shows_traffic() {
    local cpu
    cpu=$(grep -om 1 '^Cpus_allowed_list:\s*[0-9]*' /proc/self/status | cut -f 2)
    lines 'MemTotal: 1048576 kB' 'MemAvailable: 10240 kB' >meminfo
    on n2 mount --bind "$PWD/meminfo" /proc/meminfo
    hproxy run n1,n2 "case \$HOSTNAME in
        n1) for rank in 0 1; do PMI_RANK=\$rank nice taskset -c $cpu yes >/dev/null & done; wait ;;
        n2) PMI_RANK=2 sleep 600 ;;
        esac" &
    open_top 120 30 n1,n2,nowhere
    expect_screen '^!nowhere +no answer: .*(resolve|known)' 4
    expect_screen '^!n2 .* 99 +1.0G +1 .* low memory: 10.0M left; rank 2 idle$' 5
    expect_screen '^!n1 .* 2( +[1-9][0-9.]*[BKM]){2}  ranks 0-1 share cores$' # Its traffic is top's own.
    expect_equal 'hosts in the tree' 'n1 n2' "$(tree '.hosts[].host' | sort | xargs)"
}

bed local

test_top_fits_scrolls_sorts_and_keeps_text_plain() {
    local screen feeder
    hproxy run --exec h12 bash -c 'exec -a "$0" sleep 600' "$nasty" &
    hproxy up 'h[1-12]'
    wait_until running 1 sleep
    open_top 60 10 'h[1-12]'
    expect_screen '^ h1 ' 4
    expect_screen '^1/12 by trouble' 10
    terminal send-keys NPage
    expect_screen '^ h7 ' 4
    terminal send-keys h r
    expect_screen '^ h12 ' 4
    terminal send-keys Enter
    terminal resize-window -x 120 -y 8
    expect_screen ' \[31m\?\?\?"\\ <script>alert\(1\)</script>&é 600$' 6
    terminal send-keys End
    expect_screen '^ h1 ' 7
    expect_screen '^14/14 by host, reversed' 8
    screen=$(pgrep -x -P "$(terminal display -p '#{pane_pid}')" hproxy-top)
    feeder=$(pgrep -P "$screen")
    terminal send-keys C-c
    wait_until gone "$screen" "$feeder"
}

test_a_launch_that_waits_is_not_idle_because_another_works() {
    hproxy launch --hosts a:2 sh -c 'exec nice -n 19 yes >/dev/null' &
    hproxy launch --hosts b:2 sleep 600 &
    wait_until running 2 yes
    wait_until sees '[.[].commands[].processes[] | select(.name == "sleep").state] == ["sleeping", "sleeping"]'
    { hproxy top --json -d 100ms "${patient[@]}" a,b || true; } | head -n 3 >rounds
    expect_equal marks "$(lines false{,,,,,})" \
        "$(jq '.[].commands[].processes[] | select(.name == "sleep").marks | any(. == "idle")' rounds)"
}

test_top_without_a_terminal_gives_json() {
    expect_failure 'needs a terminal' hproxy top
    expect_failure 'at least 100ms' hproxy top -d 1ms
    hproxy up a
    { hproxy top --json -d 100ms "${patient[@]}" a || true; } | head -n 2 >rounds
    expect_equal 'rates in each round' 'null number' "$(jq -r '.[].node.cpu_percent | type' rounds | xargs)"
}
