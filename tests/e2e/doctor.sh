# shellcheck shell=bash
# hproxy doctor names the host and the cause of each fault, and leaves a healthy host alone.
. "${BASH_SOURCE%/*}/program-lib.sh"

# Each row is planted on a node of its own: the fault, and the one complaint that it must draw.
faults() {
    cat <<'END'
unknown-name        fault    login        cannot resolve it
no-sshd             fault    login        Connection refused
key-refused         fault    login        denied
key-changed         fault    login        host key has changed
other-shell         fault    login        another shell ran in place of the agent
closed-account      fault    login        cannot log in to it: This account is currently not available
reading-rc          fault    checks       an rc file has read from stdin
no-agent            fault    agent        none can start: .*/usr/local/bin/hproxy-agent
other-version       fault    agent        is version 999
old-client          warning  hproxy       /old/hproxy, is version 0.0.1
greeting            fault    rc-output    print on stdout: "Welcome to the cluster"
grumbling           warning  rc-output    print on stderr: ".*nosuch: command not found"
slow-rc             warning  rc-time      are slow.*\([0-9.]+s
closed-ports        warning  ports        runs over the slower SSH channel
caller-unknown      fault    callback     cannot resolve login
caller-loopback     fault    callback     login resolves to 127.0.1.1, a loopback address
caller-elsewhere    fault    callback     login resolves to 10.77.9.9, which is no address of this host
caller-bridge       fault    callback     172.17.0.1, a bridge for containers \(docker0\), which it cannot reach
caller-link-local   fault    callback     169.254.7.1, a link-local address
caller-firewalled   fault    callback     cannot connect to login at 10.77.0.1: Connection refused
same-bridge         warning  addresses    docker0 has 172.17.0.1, as other hosts do
low-memlock         warning  memlock      limited to 64\.0K
low-stack           warning  stack        limited to 1\.0M
few-descriptors     warning  descriptors  limited to 128
one-cpu             warning  cpuset       may use only 1 of 64 CPUs
clock-ahead         fault    clock        is ahead of this host's \((9m5[0-9]|10m00)s
clock-behind        warning  clock        is behind this host's
no-home             fault    home         /home/gone does not exist
no-directory        fault    directory    /home/alice/scratch/work does not exist
full-tmp            fault    tmp          /tmp is full
no-inodes           fault    shm          /dev/shm has run out of inodes
read-only-shm       fault    shm          /dev/shm cannot be written
kill-processes      warning  logind-kill  KillUserProcesses is on
remove-ipc          warning  logind-ipc   RemoveIPC is on
END
}

# rc_on NODE COMMAND: have ~/.bashrc run COMMAND on that node alone.
rc_on() { echo "if [[ \$HOSTNAME == $1 ]]; then $2; fi" >>~/.bashrc; }

# file_on NODE PATH LINE...: give NODE a file of its own at PATH.
file_on() {
    lines "${@:3}" | install -m 755 /dev/stdin "$scratch/$1.${2##*/}"
    on "$1" mount --bind "$scratch/$1.${2##*/}" "$2"
}

# folder_on NODE PATH [MOUNT OPTIONS]: give NODE an empty folder of its own at PATH.
folder_on() { on "$1" mount -t tmpfs -o "${3:-mode=755}" tmpfs "$2"; }

# add_bridge NODE NAME ADDRESS
add_bridge() { lines "link add $2 up type bridge" "address add $3/16 dev $2" | on "$1" ip -batch -; }

shift_clock() { cp /usr/bin/date real-date && file_on "$1" /usr/bin/date '#!/bin/sh' "exec $scratch/real-date -d '$2' \"\$@\""; }

logind_on() {
    as-root mkdir -p /etc/systemd
    folder_on "$1" /etc/systemd
    lines '[Login]' "$3" | on "$1" install -D -m 644 /dev/stdin "/etc/systemd/$2"
}

address_of() { getent ahostsv4 "$1" | awk '{ print $1; exit }'; }

# plant FAULT NODE
plant() {
    local node=$2
    case $1 in
    unknown-name) ssh_config "Host $node" 'HostName nosuch' ;;
    no-sshd) stop-sshd "$node" ;;
    key-refused) start-sshd "$node" -o AuthorizedKeysFile=none ;;
    key-changed)
        echo "$node $(<~/.ssh/id_ed25519.pub)" >old-key
        ssh_config "Host $node" "UserKnownHostsFile $scratch/old-key"
        ;;
    other-shell) rc_on "$node" 'exec zsh' ;;
    closed-account) file_on "$node" /etc/passwd "$(sed '/^alice:/s|/bin/bash|/usr/sbin/nologin|' /etc/passwd)" ;;
    reading-rc) rc_on "$node" 'read -r answer' ;;
    no-agent) folder_on "$node" /usr/local/bin ;;
    other-version) file_on "$node" /usr/local/bin/hproxy-agent '#!/bin/sh' 'echo "hproxy-agent there is version 999" >&2' ;;
    old-client)
        lines '#!/bin/sh' 'echo hproxy 0.0.1' | install -D /dev/stdin old/hproxy
        rc_on "$node" "PATH=$scratch/old:\$PATH"
        ;;
    greeting) rc_on "$node" 'echo; echo Welcome to the cluster; seq 30000' ;;
    grumbling) rc_on "$node" nosuch ;;
    slow-rc) rc_on "$node" 'sleep 1.1' ;;
    closed-ports) firewall "$node" 'tcp dport != 22 drop' ;;
    caller-unknown) file_on "$node" /etc/hosts '127.0.0.1 localhost' ;;
    caller-loopback) file_on "$node" /etc/hosts '127.0.1.1 login' ;;
    caller-elsewhere) file_on "$node" /etc/hosts '10.77.9.9 login' ;;
    caller-bridge) add_bridge login docker0 172.17.0.1 && file_on "$node" /etc/hosts '172.17.0.1 login' ;;
    caller-link-local) add_bridge login usb0 169.254.7.1 && file_on "$node" /etc/hosts '169.254.7.1 login' ;;
    caller-firewalled) firewall login "ip saddr $(address_of "$node") reject with tcp reset" ;;
    same-bridge) add_bridge "$node" docker0 172.17.0.1 ;;
    low-memlock) rc_on "$node" 'ulimit -S -l 64' ;;
    low-stack) rc_on "$node" 'ulimit -S -s 1024' ;;
    few-descriptors) rc_on "$node" 'ulimit -n 128' ;;
    one-cpu)
        file_on "$node" /sys/devices/system/cpu/online 0-63
        rc_on "$node" "taskset -cp $(taskset -cp $$ | grep -Eo ': [0-9]+' | tr -d ': ') \$\$ >/dev/null"
        ;;
    clock-ahead) shift_clock "$node" '10 minutes' ;;
    clock-behind) shift_clock "$node" '50 seconds ago' ;;
    no-home)
        file_on "$node" /etc/passwd "$(sed 's|/home/alice|/home/gone|' /etc/passwd)"
        start-sshd "$node" -o "AuthorizedKeysFile=$HOME/.ssh/authorized_keys"
        ;;
    no-directory) folder_on "$node" "$scratch" ;;
    full-tmp) folder_on "$node" /tmp size=1M,mode=1777 && on "$node" fallocate -l 1M /tmp/ballast ;;
    no-inodes) folder_on "$node" /dev/shm nr_inodes=1,mode=1777 ;;
    read-only-shm) folder_on "$node" /dev/shm ro,mode=1777 ;;
    kill-processes) logind_on "$node" logind.conf 'KillUserProcesses = yes' ;;
    remove-ipc) logind_on "$node" logind.conf.d/50-site.conf 'RemoveIPC=on' ;;
    *) fail "there is no fault $1" ;;
    esac
}

# complaints NODE: the captured report's faults and warnings that name NODE, as LEVEL CHECK ANSWER.
complaints() {
    local level check hosts answer
    while read -r level check hosts answer; do
        [[ $hosts != *[[,]* ]] || hosts=$(hproxy hosts "${hosts%:}" | grep -x "$1" || true):
        [[ $hosts != "$1:" ]] || echo "$level $check $answer"
    done < <(grep -E '^(fault|warning) ' "$scratch/out")
}

# expect_complaint NODE REGEX: that is the only one, but for slowness, which a busy test machine may cause.
expect_complaint() {
    local all
    all=$(complaints "$1")
    expect_match "complaints about $1" "$2" "$all"
    expect_equal "other complaints about $1" '' "$(grep -Ev -e "$2" -e '^warning (login|rc-time) ' <<<"$all" || true)"
}

# The tests' own limits, whatever they are, must not count against the nodes.
doctor() { prlimit --stack=8388608: hproxy doctor "$@"; }

bed lab $(($(faults | wc -l) + 1)) 120

test_each_planted_fault_is_named_with_its_host_and_cause() {
    local fault level check cause count=0
    while read -r fault _; do plant "$fault" n$((++count)); done < <(faults)
    mkdir work && cd work || return

    capture doctor "$(hosts "$LAB_NODES")"
    cat "$scratch/out"
    expect_status 2
    expect_stderr ''
    count=0
    while read -r fault level check cause; do
        expect_complaint n$((++count)) "$level $check .*$cause"
    done < <(faults)
    expect_complaint "n$LAB_NODES" '^$|slow'

    expect_equal 'order of levels' $'fault\nwarning\nodd\nok' "$(grep -Eo '^[a-z]+' "$scratch/out" | uniq)"
    expect_equal fixes "$(grep -Ec '^(fault|warning)' "$scratch/out")" "$(grep -Ec '^ +fix: .' "$scratch/out")"
}

bed lab 3

test_a_healthy_lab_gets_no_complaint_and_equal_answers_fold() {
    as-root sed -i "/^alice:/s|[^:]*\$|$(command -v "$1")|" /etc/passwd
    build_program
    capture doctor 'n[1-3]' -- app/good --its-own-option
    cat out
    expect_status 0
    expect_stderr ''
    expect_equal 'checks, each on one line' \
        'login agent hproxy rc-output rc-time ports callback addresses memlock stack descriptors cpuset clock home directory tmp shm logind-kill logind-ipc program checksum' \
        "$(awk '$1 == "ok" && $3 == "n[1-3]:" && $2 != "fabric" { print $2 }' out | paste -s -d ' ')"
    expect_equal 'last line' '3 hosts: nothing is wrong' "$(tail -n 1 out)"
}
variants test_a_healthy_lab_gets_no_complaint_and_equal_answers_fold bash tcsh

test_hosts_are_checked_where_no_agent_can_start() {
    plant greeting n1
    plant caller-loopback n2
    plant no-sshd n3
    if [[ $1 == here ]]; then
        export HPROXY_RUNTIME_DIR=/no/such
    else
        plant no-agent n1
        plant no-agent n2
    fi
    capture doctor 'n[1-3]' -- true
    cat out
    expect_status 2
    expect_match n1 'fault agent .*fault rc-output .*Welcome' "$(complaints n1)"
    expect_match n2 'fault agent .*fault callback .*127.0.1.1' "$(complaints n2)"
    expect_match n3 'fault login .*Connection refused' "$(complaints n3)"
    [[ $1 != here ]] || expect_match cause 'none works on login, the calling host: .*/no/such' "$(<out)"
    expect_match program 'ok +program +n\[1-2\]: /usr/bin/true loads' "$(<out)"
}
variants test_hosts_are_checked_where_no_agent_can_start here there

test_plain_ssh_takes_hosts_in_turns_when_descriptors_are_few() {
    ssh_config 'Host w*' 'HostName n1' 'Port 9'
    ulimit -n 24
    HPROXY_RUNTIME_DIR=/no/such capture doctor 'w[1-12],n1'
    expect_match report 'fault +login +w\[1-12\]: [^:]*: .*Connection refused.*ok +login +n1: works' "$(<out)"
}

test_a_link_over_ssh_is_no_complaint_if_the_user_chose_it() {
    capture doctor --transport ssh n1
    expect_match report 'ok +ports +n1: its link runs over ssh' "$(<out)"
}

test_verbose_shows_each_step_once() {
    capture doctor -v n1
    expect_equal "logins in $(<err)" 1 "$(grep -c 'n1: sshd answers' err)"
}

test_a_login_that_has_broken_since_the_agent_started_is_found_and_the_agent_goes_on() {
    hproxy up n1,n2
    stop-sshd n1
    capture doctor n1,n2,login --json
    expect_status 2
    expect_equal 'first finding' '["fault","fault","login",["n1"],true]' \
        "$(jq -c '[.level] + (.findings[0] | [.level, .check, .hosts, (.fix | contains("sshd"))])' out)"
    expect_equal 'level of n1' fault "$(jq -r '.hosts[] | select(.host == "n1").level' out)"
    expect_equal 'hosts that call back' '["n2"]' "$(jq -c '.findings[] | select(.check == "callback").hosts' out)"
    expect_agent_runs n1
}

test_a_host_that_hangs_is_named_with_the_step_and_keeps_its_earlier_answers() {
    mkfifo stuck
    on n2 mount --bind stuck /etc/hosts
    capture doctor --timeout 3 n2
    expect_status 2
    expect_complaint n2 'fault checks hangs at the lookup of login'
    expect_match 'earlier answers' 'ok +tmp +n2' "$(<out)"
}

program_flaws() {
    cat <<'END'
missing       fault    program   does not exist
mode          fault    program   is not an executable file
no-hash-bang  fault    program   has no #! line
crlf          fault    program   ends in a carriage return
interpreter   fault    program   needs the interpreter /opt/python9
env           fault    program   needs the interpreter python9
processor     fault    program   another kind of processor
loader        fault    program   needs the loader /.*/ld-other
library       fault    program   does not find libanswer.so
truncated     fault    program   cannot load .*libanswer.so: file too short
version       fault    program   does not find version NEW in /tmp/app/lib/libanswer.so
symbol        fault    program   does not find the symbol answer
END
}

bed lab "$(program_flaws | wc -l)"

test_each_flaw_of_a_program_is_named_with_its_host() {
    local flaw level check cause count=0
    build_program
    while read -r flaw _; do
        spoil "$flaw" "$flaw"
        on n$((++count)) cp -a "$flaw" /tmp/app
    done < <(program_flaws)
    capture doctor --skip checksum "$(hosts "$LAB_NODES")" -- /tmp/app/program
    cat out
    expect_status 2
    count=0
    while read -r flaw level check cause; do
        expect_complaint n$((++count)) "$level $check /tmp/app/program .*$cause"
    done < <(program_flaws)
}

bed lab 3

test_a_stale_copy_and_a_library_that_only_the_caller_finds_are_warnings() {
    local node
    build_program
    spoil library app1
    for node in n1 n2 n3; do on $node cp -a app1 /tmp/app; done
    on n3 sh -c 'echo >>/tmp/app/program'
    LD_LIBRARY_PATH=$scratch/app/lib PATH=$PATH:/tmp/app capture doctor 'n[1-3]' -- program
    expect_status 1
    expect_complaint n1 "warning program without this shell's LD_LIBRARY_PATH, /tmp/app/program does not find libanswer"
    expect_match n3 'warning checksum /tmp/app/program differs' "$(complaints n3)"
}

bed local

test_odd_names_stay_text_and_bad_arguments_are_refused() {
    local name=$'it\'s $(touch pwned) "a"\n\e[31m\xff!'
    mkdir "$name" && cd "$name" || return
    install /usr/bin/true "./$name"
    capture hproxy doctor n1 -- "./$name"
    expect_match program "ok +program +n1: $scratch/it's \\$\\(touch pwned" "$(LC_ALL=C tr -d '\200-\377' <"$scratch/out")"
    not grep -q $'\e' "$scratch/out"
    capture hproxy doctor --json n1 -- nosuch
    expect_equal answer 'nosuch is not on PATH' "$(jq -r '.findings[] | select(.check == "program").answer' "$scratch/out")"
    expect_equal 'files made' '' "$(find ~ -name pwned)"
    expect_failure 'but the checks are login, ' hproxy doctor --skip clock,nosuch n1
    expect_failure 'needs .*hosts' hproxy doctor
}
