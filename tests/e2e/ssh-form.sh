# shellcheck shell=bash
# The same command lines give the same output and status through ssh and through hproxy.
. "${BASH_SOURCE%/*}/lib.sh"

# The default key exchange would take most of these tests' time.
quick_ssh() { ssh -o KexAlgorithms=curve25519-sha256 "$@"; }

outcome() {
    capture "$@" <<<$'first line\nsecond line'
    printf 'status %d, stdout %q, stderr %q' "$status" "$(cat out && echo .)" "$(cat err && echo .)"
}

expect_same() { expect_equal "hproxy $*" "$(outcome quick_ssh "$@")" "$(outcome hproxy "$@")"; }

# like_ssh ARG...: hproxy does what ssh does, and does it itself.
like_ssh() {
    expect_same "$@"
    HPROXY_VERBOSE=1 outcome hproxy "$@" >/dev/null
    not grep 'handing over to ssh' err
}

# left_to_ssh ARG...: hproxy does what ssh does, by handing the call over.
left_to_ssh() {
    expect_same "$@"
    HPROXY_VERBOSE=1 outcome hproxy "$@" >/dev/null
    expect_match "hproxy -v $*" 'handing over to ssh' "$(<err)"
}

bed lab 1

test_words_are_joined_and_read_by_one_shell() {
    like_ssh n1 hostname
    like_ssh n1 echo 'a   b' '"c   d"' "'\$HOME'" '$HOME' '' '\$x' '*'
    like_ssh n1 'echo one;' echo two '|' tr a-z A-Z
    like_ssh n1 $'echo one\necho two # three'
    like_ssh n1 printf %s $'\xff\xfe' ünï
    like_ssh n1 'echo $0 $#'
    like_ssh n1 "echo $(printf '%0100000d' 0) | wc -c"
}

test_status_and_streams_pass_through() {
    like_ssh n1 'echo out; echo err >&2; exit 7'
    like_ssh n1 exit 255
    like_ssh n1 no-such-command
    like_ssh n1 /etc/passwd
    like_ssh n1 'if'
    like_ssh n1 'cat; echo after the end of input'
    like_ssh -n n1 'cat; echo no input'
    like_ssh -o StdinNull=yes n1 'cat; echo no input'
    like_ssh n1 'exec >&- 2>&-; cat >/dev/null; exit 3'
    like_ssh n1 '(sleep 0.2; echo from a child) & echo from the shell'
}

test_the_options_of_launchers_parse_as_in_openssh() {
    mkdir 'a b' && ln -s /bin/echo 'a b/proxy'
    like_ssh -x n1 "\"$scratch/a b/proxy\"" --flag
    like_ssh -q -x n1 hostname
    like_ssh -o LogLevel=Error n1 hostname
    like_ssh -xqoBatchMode=yes n1 hostname
    like_ssh -o 'StrictHostKeyChecking no' -o 'FallBackToRsh no' -o 'BatchMode yes' -o 'ForwardX11 no' -q n1 hostname
    like_ssh -oConnectTimeout=10 -2 -a -x n1 hostname
    like_ssh -T -4 -C n1 hostname
}

test_values_and_repeats_are_read_as_in_openssh() {
    export LC_A=1 LC_B=2
    like_ssh -o ConnectTimeout=1m30s n1 hostname
    like_ssh -F /dev/null -oSendEnv=LC_A -oSendEnv=LC_B -oSendEnv=-LC_A n1 'echo $LC_A,$LC_B'
    like_ssh -oSetEnv=LC_C=3 -oSetEnv=LC_D=4 n1 'echo $LC_C,$LC_D'
}

test_options_end_at_the_first_word_of_the_command() {
    start-sshd n1 -p 22 -p 2222
    like_ssh n1 -p 2222 'echo ${SSH_CONNECTION##* }'
    like_ssh n1 echo -p 2222 -v -n --help -- x
    like_ssh n1 -- echo -n x
    like_ssh -- n1 echo -n x
    like_ssh n1 -n -- cat
}

test_every_form_of_destination_means_the_same() {
    start-sshd n1 -p 22 -p 2222
    as-user bob tee -a /home/bob/.ssh/authorized_keys <~/.ssh/id_ed25519.pub >/dev/null
    local who='echo $USER $HOME ${SSH_CONNECTION##* }'
    like_ssh alice@n1 "$who"
    like_ssh bob@n1 "$who"
    like_ssh -l bob alice@n1 "$who"
    like_ssh alice@n1 -l bob "$who"
    like_ssh -o User=bob -o Port=2222 n1 "$who"
    like_ssh ssh://bob@n1:2222 "$who"
    like_ssh N1 "$who"
    like_ssh 10.77.0.11 "$who"
}

test_a_command_starts_as_under_sshd() {
    umask 077
    ulimit -S -n 200
    renice -n 5 $$ >/dev/null
    export CALLERS_OWN=1 LC_TIME=C TERM=xterm
    like_ssh n1 'pwd; id; umask; nice; ulimit -Sa; ulimit -Ha'
    like_ssh n1 'env | grep -v "^HPROXY_\|^SSH_CLIENT=\|^SSH_CONNECTION=" | sort'
    like_ssh n1 'set -- $SSH_CLIENT $SSH_CONNECTION; echo $1 $3 $4 $6 $7'
    like_ssh n1 'exec grep "^Sig[BI]\|^Cpus_allowed_list" /proc/self/status'
    like_ssh n1 'ls /proc/self/fd; tty; test $(ps -o sid= $$) = $$'
}

test_what_hproxy_does_not_do_is_handed_to_ssh() {
    left_to_ssh -tt -q n1 'read -r; read -r; test -t 1 && echo on a terminal'
    left_to_ssh -L "$scratch/forwarded:localhost:22" -o StreamLocalBindUnlink=yes n1 "test -S $scratch/forwarded"
    left_to_ssh -s n1 no-such-subsystem
    left_to_ssh -G -o KexAlgorithms=curve25519-sha256 n1
    left_to_ssh -o RemoteCommand=hostname n1
    left_to_ssh -q n1
    left_to_ssh -o NoSuchOption=yes n1 true
    left_to_ssh -Z n1 true
    expect_equal 'agents on n1' '' "$(pids n1 hproxy-agent)"
}

test_a_call_that_is_handed_to_ssh_keeps_its_time_limit() {
    capture hproxy --timeout 500ms -A n1 sleep 600
    expect_status 124
    expect_output n1 hproxy --timeout 1h -A n1 hostname
}

test_agent_forwarding_works_when_asked_for() {
    ssh-agent sh -ec 'ssh-add -q; ssh-add -l >keys; hproxy -A n1 ssh-add -l >by-flag
        echo ForwardAgent yes >~/.ssh/config; chmod 600 ~/.ssh/config; hproxy n1 ssh-add -l >by-configuration'
    cmp keys by-flag
    cmp keys by-configuration
}

test_agent_forwarding_in_the_configuration_does_not_divert_a_launcher() {
    ssh_config 'ForwardAgent yes'
    ssh-agent sh -ec 'for _ in 1 2; do mpi-job mpich4 hproxy n1 1 true; done'
    expect_equal logins 1 "$(logins n1)"
}

test_slurms_extra_option_is_ignored() {
    expect_agent_runs -x --external-launcher n1
}

test_hproxy_ssh_has_no_subcommands() {
    ssh_config 'Host status' 'HostName n1'
    expect_output n1 hproxy-ssh status hostname
}

test_hproxy_can_be_called_ssh_without_calling_itself() {
    mkdir bin && ln -s "$(command -v hproxy)" bin/ssh
    PATH=$scratch/bin:$PATH
    expect_output agent ssh n1 'test "$HPROXY_PARENT" && echo agent'
    expect_match 'ssh -G' 'hostname n1' "$(ssh -G n1)"
}

test_death_by_signal_is_named_unlike_in_ssh() {
    capture hproxy n1 'kill -SEGV $$'
    expect_status 139
    expect_stderr_match '^hproxy: the command on n1 was killed by SIGSEGV'
}
