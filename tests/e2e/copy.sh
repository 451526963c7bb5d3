# shellcheck shell=bash
# hproxy copy. In the lab, each node has its own /tmp, and all share the home directory.
# shellcheck source=copy-lib.sh
. "${BASH_SOURCE%/*}/copy-lib.sh"

bed local

test_mistakes_are_refused_before_any_host_is_asked() {
    mkdir -p a b dir
    touch a/same b/same dir/secret
    mkfifo pipe
    chmod 0 dir/secret
    expect_failure 'needs hosts, one source or more, and a destination' hproxy copy n1 a
    expect_failure 'cannot copy missing: No such file' hproxy copy n1 a missing there
    expect_failure 'cannot copy pipe: it is not a file' hproxy copy n1 pipe there
    expect_failure 'cannot copy b/same: it would replace' hproxy copy n1 a/same b/same there
    expect_failure 'no option -P: give the port as -o Port=' hproxy copy -P 2222 n1 a there
    expect_failure 'no option -l: it has no limit on bandwidth' hproxy copy -l 1000 n1 a there
    expect_failure 'the destination is empty' hproxy copy n1 a ''
    expect_failure 'leave out "n1:"' hproxy copy n1 a n1:
    expect_failure 'leave out "n1:".*--gather' hproxy copy n1 n1:a here
    expect_failure 'its size is not what it holds' hproxy copy n1 /proc/version "$scratch"
    ((EUID == 0)) || expect_failure 'cannot copy dir/secret: Permission denied' hproxy copy n1 dir there
    tree_has '.pid == null'
}

test_a_source_that_is_shorter_than_its_size_says_is_not_called_changed() {
    expect_failure 'its size is not what it holds' hproxy copy n1 /sys/devices/system/cpu/online "$scratch"
}

test_the_destination_is_read_as_cp_reads_it() {
    local arguments words ours theirs
    mkdir -p from/dir/inner
    touch from/{file,other,dir/inner/leaf}
    ln -s dir from/link
    for arguments in 'file new' 'file old' 'file there' 'file there/' 'file new/' 'file no/new' 'file clash' \
        'file other there' 'file other new' 'file other old' 'dir new' 'dir new/' 'dir/ there' \
        'dir old' 'dir no/new' 'dir/. there' 'dir/. new' 'dir/inner/.. there' 'link new' \
        'link/ new' 'dir file way'; do
        read -ra words <<<"$arguments"
        rm -rf ours theirs
        mkdir -p {ours,theirs}/{there,clash/file}
        echo old | tee ours/old >theirs/old
        ln -s there ours/way
        ln -s there theirs/way
        ours=0 theirs=0
        (cd from && hproxy copy n1 "${words[@]::${#words[@]}-1}" "$scratch/ours/${words[-1]}") || ours=$?
        (cd from && cp -rH "${words[@]::${#words[@]}-1}" "$scratch/theirs/${words[-1]}") || theirs=$?
        expect_equal "status of $arguments" $theirs $ours
        diff -r --no-dereference theirs ours || fail "$arguments"
    done
}

bed lab 3

test_a_tree_arrives_as_it_is() {
    make_tree tree
    expect_output '' hproxy copy -p n1,n2,n3 tree /tmp
    expect_copy tree /tmp/tree n1 n2 n3
    echo newer >tree/locked/1
    ln -sfn elsewhere tree/link
    expect_output '' hproxy copy -rp n1,n2,n3 tree /tmp
    expect_copy tree /tmp/tree n1 n2 n3
}

test_a_shared_home_gets_one_copy_and_the_source_is_left_alone() {
    local before
    make_tree ~/tree
    mkdir links
    ln -s ~/tree/large links/large
    before=$(find ~/tree -printf '%p %i %C@\n')
    expect_output '' hproxy copy -p login,n1,n2,n3 ~/tree .
    expect_output '' hproxy copy n1,n2,n3 ~/tree/large tree/large
    expect_output '' hproxy copy n1,n2,n3 links/large tree
    expect_output '' hproxy copy n1,n2,n3 ~/tree/large "$scratch/links"
    expect_refusal 'a link to this very file' hproxy copy n1 links/. tree
    expect_refusal 'tree/deep/tree: it is part of the source' hproxy copy n1 ~/tree tree/deep
    expect_equal 'the source' "$before" "$(find ~/tree -printf '%p %i %C@\n')"

    # n3 comes when the others are done.
    settle n1,n2,n3
    freeze n3
    # shellcheck disable=SC2088 # It is for hproxy to read.
    begin copy hproxy copy -p n1,n2,n3 ~/tree '~/new'
    wait_until test -e ~/new/nothing
    wait_until only_host_at_work_is n3
    expect_copy ~/tree new n1
    thaw n3
    finish copy
    expect_status 0
    expect_stderr ''
    expect_copy ~/tree new n1
    expect_equal 'left over' '' "$(find ~ -name '.hproxy-*')"
}

variants test_a_source_that_is_saved_meanwhile_is_not_reverted in-place by-rename network
test_a_source_that_is_saved_meanwhile_is_not_reverted() {
    [[ $1 != network ]] || hide_kernels n1 n2
    echo old >~/f
    settle n1,n2
    freeze n2
    begin copy hproxy copy n1,n2 ~/f .
    wait_until only_host_at_work_is n2
    if [[ $1 == in-place ]]; then echo new >~/f; else echo new >~/f.new && mv ~/f.new ~/f; fi
    thaw n2
    finish copy
    expect_equal f new "$(<~/f)"
    ((status != 0)) || fail 'the copy is said to have worked'
}

test_a_log_that_was_empty_keeps_what_a_job_writes() {
    mkdir ~/proj
    exec 3>~/proj/log
    lines "touch $scratch/logging-in" "until [ -e $scratch/go ]; do sleep 0.05; done" >~/.bashrc
    begin copy hproxy copy n1 ~/proj .
    wait_until test -e logging-in
    echo first >&3
    touch go
    finish copy
    echo second >&3
    expect_equal log "$(lines first second)" "$(<~/proj/log)"
    expect_status 1
    expect_stderr_match 'proj/log: it is part of the source'
}

test_no_mode_or_time_of_the_destination_has_a_meaning() {
    mkdir dir && echo new >dir/f
    hproxy run n1,n2 'mkdir -m 1700 /tmp/to; echo old >/tmp/to/f; touch -ad tomorrow /tmp/to'
    expect_output '' hproxy copy n1,n2 dir /tmp/to
    expect_output "$(lines old new 1700)" hproxy n2 'cat /tmp/to/f /tmp/to/dir/f; stat -c %a /tmp/to'
}

test_modes_links_and_read_only_files_are_treated_as_by_cp() {
    mkdir from && echo new | tee from/{private,open,linked,locked} >/dev/null
    chmod 777 from/open
    touch -d 2001-02-03 from/*
    hproxy n1 'cd /tmp; echo old | tee private target >locked; chmod 600 private; chmod 444 locked; ln -s target linked'
    expect_output '' hproxy copy n1 from/{private,open,linked} /tmp
    expect_refusal '/tmp/locked: it is read-only' hproxy copy n1 from/locked /tmp
    expect_output "$(lines 600 755 777 new new old)" \
        hproxy n1 'cd /tmp; stat -c %a private open linked; cat private target locked'
    expect_output '' hproxy copy -p n1 from/{private,open} /tmp
    expect_output "$(stat -c '%a %y' from/{private,open})" hproxy n1 'stat -c "%a %y" /tmp/private /tmp/open'
}

test_a_replaced_file_lets_no_one_else_in() {
    # Version 2 of the kernel's format: the owner and bob may read and write, and the group may not.
    local list=0200000001000600ffffffff020006004aee000004000000ffffffff10000600ffffffff20000000ffffffff
    echo new >new
    echo old | tee listed grouped >/dev/null
    python3 -c "import os; os.setxattr('listed', 'system.posix_acl_access', bytes.fromhex('$list'))"
    expect_output '' hproxy copy n1 new "$scratch/listed"
    expect_output "new $list" python3 -c \
        "import os; print(open('listed').read(3), os.getxattr('listed', 'system.posix_acl_access').hex())"
    chmod 640 grouped
    as-root chgrp bob grouped
    expect_refusal 'could not have its group' hproxy copy n1 new "$scratch/grouped"
}

test_holes_stay_holes() {
    truncate -s 1G sparse
    echo data >>sparse
    truncate -s 5G sparse
    expect_output '' hproxy copy n1 sparse /tmp
    expect_output '' hproxy copy --gather n1 /tmp/sparse back
    expect_output "$(stat -c '%s %b' sparse)" hproxy n1 "stat -c '%s %b' /tmp/sparse"
    expect_output "$(stat -c '%s %b' sparse)" stat -c '%s %b' back/n1/sparse
    expect_output data dd if=back/n1/sparse bs=1 skip=1G count=4 status=none
}

test_a_deep_tree_arrives_or_meets_the_limit() {
    local path
    path=$(printf 'd/%.0s' {1..1500})
    mkdir -p "$path" && echo leaf >"$path/f"
    ulimit -n 100
    expect_output '' hproxy copy n1 d /tmp
    expect_output '' hproxy copy --gather n1 /tmp/d back
    expect_output leaf cat "back/n1/$path/f"
    (cd "$path" && mkdir -p "$path")
    expect_failure 'longer than 4,095 bytes, which is the limit' hproxy copy n1 d /tmp
}

# Each /tmp is a tmpfs, whose root is inode 1.
test_equal_inode_numbers_on_another_file_system_are_no_obstacle() {
    hide_kernels n1 n2
    mkdir /tmp/n1
    echo new | tee /tmp/f >/tmp/n1/f
    hproxy run n1,n2 'echo old >/tmp/f; mkdir /tmp/n1; echo theirs >/tmp/n1/f'
    expect_output '' hproxy copy n1,n2,n3 /tmp/f /tmp
    expect_output "$(lines 'n[1-3] (3 hosts):' '  new')" hproxy run -b n1,n2,n3 cat /tmp/f
    expect_output '' hproxy copy --gather n1,n2 /tmp/n1/f /tmp
    expect_output "$(lines theirs theirs)" cat /tmp/n1/f /tmp/n2/f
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

variants test_a_copy_to_a_new_name_that_is_cut_short_leaves_no_marker KILL INT
test_a_copy_to_a_new_name_that_is_cut_short_leaves_no_marker() {
    mkdir dir && random_file dir/data 30000000
    settle n1,n2
    throttle n1
    [[ $1 != KILL ]] || throttle n2 # Only hproxy itself can clean up after a host that is done.
    begin copy hproxy copy n1,n2 dir /tmp/new
    wait_until on n1 test -d /tmp/new
    [[ $1 == KILL ]] || wait_until only_host_at_work_is n1
    kill -"$1" "${pid_of[copy]}"
    unthrottle n1
    finish copy
    wait_until not pgrep -x hproxy-copy
    expect_output '' hproxy run n1,n2 'find /tmp -name ".hproxy-*"'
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
