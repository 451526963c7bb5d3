# shellcheck shell=bash
# hproxy copy. In the lab, each node has its own /tmp, and all share the home directory.
# shellcheck source=fault-lib.sh
. "${BASH_SOURCE%/*}/fault-lib.sh"

# shellcheck disable=SC2016 # For the shell that runs it.
readonly listing='{ find . -printf "%y %m %p %l\0" | LC_ALL=C sort -z; find . -type f -exec cksum {} + | LC_ALL=C sort; } | cksum'

# expect_copy SOURCE PATH HOST...: on each host, the folder PATH equals the folder SOURCE here.
expect_copy() {
    local host
    for host in "${@:3}"; do
        expect_equal "$2 on $host" "$(cd "$1" && bash -c "$listing")" "$(hproxy "$host" "cd $2 && $listing")"
    done
}

make_tree() {
    mkdir -p "$1"/{empty,deep/er,locked}
    random_file "$1/large" 3000000
    touch "$1/nothing" "$1/-rf" "$1/\$(touch gotcha) *" "$1/"$'new\nline\xff'
    echo text | tee "$1"/locked/{1..50} >"$1/deep/er/script"
    ln -s deep/er "$1/link"
    ln -s /no/such/file "$1/dangling"
    chmod 777 "$1/deep/er/script"
    chmod 400 "$1/large"
    chmod 3770 "$1/empty"
    chmod 555 "$1/locked"
}

# throttle NODE: what is sent to it crawls, so that a copy is under way for as long as a test needs.
throttle() { as-root tc qdisc add dev "v$1" root tbf rate 8mbit burst 64kb latency 50ms; }
unthrottle() { as-root tc qdisc del dev "v$1" root; }

bytes_received() { on "$1" cat /proc/net/dev | awk '$1 == "eth0:" { print $2 }'; }
has_received() { (($(bytes_received "$1") > $2)); }
has_file() { on "$1" cmp -s "$2" "$3"; }

bed local

test_mistakes_are_refused_before_any_host_is_asked() {
    mkdir -p a b folder
    touch a/same b/same folder/secret
    mkfifo pipe
    chmod 0 folder/secret
    expect_failure 'needs hosts, one source or more, and a destination' hproxy copy n1 a
    expect_failure 'cannot copy missing: No such file' hproxy copy n1 a missing there
    expect_failure 'cannot copy pipe: it is not a file' hproxy copy n1 pipe there
    expect_failure 'cannot copy b/same: it would replace' hproxy copy n1 a/same b/same there
    expect_failure 'the destination is empty' hproxy copy n1 a ''
    expect_failure 'leave out "n1:"' hproxy copy n1 a n1:
    expect_failure 'its size is not what it holds' hproxy copy n1 /proc/version "$scratch"
    ((EUID == 0)) || expect_failure 'cannot copy folder/secret: Permission denied' hproxy copy n1 folder there
    tree_has '.pid == null'
}

test_a_source_that_is_shorter_than_its_size_says_is_not_called_changed() {
    expect_failure 'its size is not what it holds' hproxy copy n1 /sys/devices/system/cpu/online "$scratch"
}

test_the_destination_is_read_as_cp_reads_it() {
    local arguments words ours theirs
    mkdir -p from/folder/inner
    touch from/{file,other,folder/inner/leaf}
    ln -s folder from/link
    for arguments in 'file new' 'file old' 'file there' 'file there/' 'file new/' 'file no/new' 'file clash' \
        'file other there' 'file other new' 'file other old' 'folder new' 'folder new/' 'folder/ there' \
        'folder old' 'folder no/new' 'folder/. there' 'folder/. new' 'folder/inner/.. there' 'link new' \
        'link/ new' 'folder file way'; do
        read -ra words <<<"$arguments"
        rm -rf ours theirs
        mkdir -p {ours,theirs}/{there,clash/file}
        echo old | tee ours/old >theirs/old
        ln -s there ours/way
        ln -s there theirs/way
        ours=0 theirs=0
        (cd from && hproxy copy n1 "${words[@]::${#words[@]}-1}" "$scratch/ours/${words[-1]}") || ours=$?
        (cd from && cp -r "${words[@]::${#words[@]}-1}" "$scratch/theirs/${words[-1]}") || theirs=$?
        expect_equal "status of $arguments" $theirs $ours
        diff -r --no-dereference theirs ours || fail "$arguments"
    done
}

bed lab 3

test_a_tree_arrives_as_it_is() {
    make_tree tree
    expect_output '' hproxy copy n1,n2,n3 tree /tmp
    expect_copy tree /tmp/tree n1 n2 n3
    echo newer >tree/locked/1
    ln -sfn elsewhere tree/link
    expect_output '' hproxy copy n1,n2,n3 tree /tmp
    expect_copy tree /tmp/tree n1 n2 n3
}

test_a_shared_home_gets_one_copy_and_the_source_is_left_alone() {
    local before copy
    make_tree ~/tree
    ln -s ~/tree/large shortcut
    before=$(find ~/tree -printf '%p %i %C@\n')
    expect_output '' hproxy copy login,n1,n2,n3 ~/tree .
    expect_output '' hproxy copy n1,n2,n3 ~/tree/large tree/large
    capture hproxy copy n1 shortcut tree/large
    expect_status 1
    expect_stderr_match 'a link to this very file'
    expect_equal 'the source' "$before" "$(find ~/tree -printf '%p %i %C@\n')"

    # n3 comes when the others are done, and the folder has been looked at.
    settle n1,n2,n3
    freeze n3
    # shellcheck disable=SC2088 # It is for hproxy to read.
    hproxy copy n1,n2,n3 ~/tree '~/new' &
    copy=$!
    wait_until test -e ~/new/nothing
    wait_until tree_has '[.hosts[] | select(.host != "n3").commands] == [0, 0]'
    expect_copy ~/tree new n1
    thaw n3
    wait $copy
    expect_copy ~/tree new n1
}

test_a_full_disk_fails_one_host_and_keeps_its_old_file() {
    random_file data 8000000
    hproxy run n1,n2,n3 mkdir /tmp/disk
    on n2 mount -t tmpfs -o size=1m tmpfs /tmp/disk
    hproxy n2 'echo old >/tmp/disk/data'
    capture hproxy copy n1,n2,n3 data /tmp/disk
    expect_status 1
    expect_stderr_match 'n2: hproxy: cannot write /tmp/disk/data: No space left on device'
    expect_output $'data\nold' hproxy n2 'ls -A /tmp/disk; cat /tmp/disk/data'
    has_file n1 data /tmp/disk/data
    has_file n3 data /tmp/disk/data
}

variants test_a_copy_that_is_cut_short_keeps_the_old_file KILL INT change
test_a_copy_that_is_cut_short_keeps_the_old_file() {
    local copy captured=copy status=0
    random_file data 30000000
    hproxy n1 'mkdir /tmp/to; echo old >/tmp/to/data'
    settle n1
    throttle n1
    env --default-signal hproxy copy n1 data /tmp/to 2>err &
    copy=$!
    wait_until has_received n1 500000
    if [[ $1 == change ]]; then echo more >>data; else kill -"$1" $copy; fi
    unthrottle n1
    wait $copy || status=$?
    case $1 in
    KILL) expect_status 137 ;;
    INT) expect_status 130 && expect_stderr '' ;;
    change) expect_status 255 && expect_stderr_match '^hproxy: cannot copy data: it changed during the copy' ;;
    esac
    wait_until not pgrep -x hproxy-copy
    expect_output $'data\nold' hproxy n1 'ls -A /tmp/to; cat /tmp/to/data'
}

variants test_a_laggard_holds_up_no_other_and_catches_up frozen slow
test_a_laggard_holds_up_no_other_and_catches_up() {
    local copy pid
    random_file data 70000000
    settle n1,n2,n3
    if [[ $1 == frozen ]]; then freeze n2; else throttle n2; fi
    hproxy copy n1,n2,n3 data /tmp &
    copy=$!
    wait_until has_file n1 data /tmp/data
    wait_until has_file n3 data /tmp/data
    not on n2 test -e /tmp/data
    if ! grep -q __asan_init "$(command -v hproxy-agent)"; then
        for pid in $copy $(tree '.pid, .hosts[].pid'); do
            (($(awk '$1 == "VmHWM:" { print $2 }' "/proc/$pid/status") < 50000)) || fail "$pid took over 50 MB"
        done
    fi
    if [[ $1 == frozen ]]; then thaw n2; else unthrottle n2; fi
    wait $copy
    has_file n2 data /tmp/data
}

test_a_copy_resumes_after_its_link_breaks() {
    local copy
    random_file data 20000000
    settle n1
    throttle n1
    hproxy copy n1 data /tmp &
    copy=$!
    wait_until has_received n1 1000000
    filter n1 input 'tcp dport != 22 reject with tcp reset'
    wait_until not host_has n1 transport tcp
    unthrottle n1
    wait $copy
    has_file n1 data /tmp/data
}

test_a_terminal_shows_a_bar() {
    local copy
    random_file data 10000000
    settle n1
    throttle n1
    TERM=xterm script -qfec 'stty cols 100; hproxy copy n1 data /tmp' screen </dev/null >/dev/null &
    copy=$!
    wait_until grep -sqE '\[#+ +\] +[0-9]+% of 9\.5M.* n1' screen
    unthrottle n1
    wait $copy
}

bed lab 7

test_each_byte_crosses_each_link_once() {
    local host size=10000000 got apart began
    local -A before
    random_file data $size
    deep_host >/dev/null
    for host in n{1..7}; do before[$host]=$(bytes_received "$host"); done
    began=${EPOCHREALTIME/./}
    hproxy copy -v --fanout 2 "$(hosts 7)" data /tmp 2>err
    apart=$(grep -c 'it lags' err || true) # A host that was held up for a second gets bytes of its own.
    ((apart == 0 || ${EPOCHREALTIME/./} - began >= 1000000)) || fail 'a host was left behind too soon'
    for host in n{1..7}; do
        got=$(($(bytes_received "$host") - before[$host]))
        ((got > size && got < (1 + apart) * size * 115 / 100)) || fail "$host received $got bytes for a file of $size"
        has_file "$host" data /tmp/data
    done
}
