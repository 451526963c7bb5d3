# shellcheck shell=bash
# A login that is refused says why in the refuser's words, and an odd system's libraries do not stop one.
# shellcheck disable=SC2016 # Scripts expand these.
. "${BASH_SOURCE%/*}/lib.sh"

# ssh_wrapper LINE...: put a script in front of the system's ssh.
ssh_wrapper() {
    lines '#!/bin/bash' "$@" 'exec /usr/bin/ssh "$@"' | install -D /dev/stdin bin/ssh
    PATH=$scratch/bin:$PATH
}

bed lab 1

test_all_that_ssh_says_of_a_refusal_reaches_the_user_from() {
    local line
    case $1 in
    pam_nologin) lines 'The system is going down.' 'Idle sessions are timed out.' | as-root tee /run/nologin >/dev/null ;;
    pam-account)
        lines 'Access denied: user alice has no active jobs on this node.' >reason
        as-root sed -i "1i account required pam_echo.so file=$scratch/reason\naccount requisite pam_deny.so" /etc/pam.d/sshd
        ;;
    sshd-nologin)
        start-sshd n1 -o UsePAM=no
        echo 'Closed for repairs.' | as-root tee /etc/nologin >/dev/null
        ;;
    esac
    not ssh n1 true 2>said
    hproxy doctor n1 >report || true
    expect_failure 'cannot log in to n1: .*\[not started\]' hproxy n1 true
    test -s said
    while read -r line; do
        grep -F "$line" err || fail "'$(<err)' lacks '$line'"
        grep -F "$line" report || fail "'$(<report)' lacks '$line'"
    done < <(tr -d '\r' <said)
}
variants test_all_that_ssh_says_of_a_refusal_reaches_the_user_from pam_nologin pam-account sshd-nologin

test_doctor_gives_pams_words_even_where_it_has_no_agent_of_its_own() {
    echo 'Welcome, and behave.' >banner
    start-sshd n1 -o "Banner=$scratch/banner"
    HPROXY_RUNTIME_DIR=/no/such capture hproxy doctor n1
    expect_match report 'ok +login +n1: works, by plain ssh.*ok +rc-output' "$(<out)"
    echo 'The system is going down.' | as-root tee /run/nologin >/dev/null
    HPROXY_RUNTIME_DIR=/no/such capture hproxy doctor n1
    expect_match report 'fault +login +n1: .*The system is going down' "$(<out)"
}

test_the_bootstrap_commands_refusal_reaches_the_user() {
    lines '#!/bin/sh' 'echo "no allocation on $1" >&2' 'echo "ask for one first" >&2' "exit $1" >enter
    chmod +x enter
    export HPROXY_BOOTSTRAP=command HPROXY_BOOTSTRAP_COMMAND=$scratch/enter
    expect_failure "cannot log in to n1: .*exited with $1: no allocation on n1 ask for one first .*bootstrap-command" hproxy n1 true
    capture hproxy doctor n1
    expect_match report 'fault +login +n1: .*no allocation on n1' "$(<out)"
    not grep install out
}
variants test_the_bootstrap_commands_refusal_reaches_the_user 1 255

test_a_bad_configuration_is_told_in_sshs_words() {
    ssh_config 'Hostnmae n2'
    capture hproxy n1 true
    expect_status 255
    expect_stderr "$(ssh n1 true 2>&1)"
    expect_failure 'line 1: Bad configuration option: hostnmae.*try again' hproxy up n1
    expect_failure 'line 1: Bad configuration option: hostnmae' hproxy run n1 true
    capture hproxy doctor n1
    expect_match report 'Bad configuration option: hostnmae' "$(<out)"
    : >~/.ssh/config
    expect_agent_runs n1
}

test_a_host_key_below_the_required_size_is_refused() {
    ssh-keygen -q -t rsa -b 1024 -N '' -f short
    echo "n1 $(<short.pub)" >~/.ssh/known_hosts
    as-root install -m 600 short /run/lab/short
    start-sshd n1 -h /run/lab/short -o HostKeyAlgorithms=ssh-rsa
    ssh_config 'HostKeyAlgorithms ssh-rsa'
    not ssh -o RequiredRSASize=2048 n1 true
    expect_failure 'cannot log in to n1: .*Invalid key length' hproxy -o RequiredRSASize=2048 n1 true
    expect_equal logins 0 "$(logins n1)"
    capture hproxy -v -o RequiredRSASize=1024 n1 true
    expect_stderr_match 'logged in with libssh2'
}

test_links_work_where_openssl_is_told_to_shun_tls_1_3_by() {
    lines 'openssl_conf = init' '[init]' 'ssl_conf = ssl' '[ssl]' 'system_default = system' '[system]' "$1" |
        as-root tee /etc/ssl/openssl.cnf >/dev/null
    settle n1
    expect_agent_runs n1
}
variants test_links_work_where_openssl_is_told_to_shun_tls_1_3_by MaxProtocol=TLSv1.2 Protocol=-TLSv1.3

# The real ssh gets a keyword that it does not know, as that one is to OpenSSH 7.4.
test_an_ssh_that_lacks_remote_command_logs_in() {
    ssh_wrapper 'set -- "${@/#-oRemoteCommand=/-oLaterKeyword=}"'
    not ssh -oRemoteCommand=none n1 true
    ssh_config 'IgnoreUnknown UseKeychain' 'UseKeychain yes' 'CheckHostIP yes'
    expect_agent_runs n1
    stop_agents
    on n1 mount -t tmpfs tmpfs /usr/local/bin
    expect_output n1 hproxy run n1 hostname
    capture hproxy doctor n1
    expect_match report 'ok +login +n1: works, by plain ssh' "$(<out)"
}

test_a_library_path_that_breaks_ssh_does_not_break_a_login_by() {
    case $1 in
    ssh) ssh_config 'CheckHostIP yes' ;;
    ssh-with-match-exec) ssh_config 'Match exec true' 'CheckHostIP yes' ;;
    esac
    mkdir lib
    echo 'not a library' >"lib/$(ldd /usr/bin/ssh | grep -Eo 'libcrypto\S*' | head -n 1)"
    LD_LIBRARY_PATH=$scratch/lib not ssh n1 true
    LD_LIBRARY_PATH=$scratch/lib expect_agent_runs n1
    expect_agent_runs n1
    expect_equal logins 1 "$(logins n1)"
}
variants test_a_library_path_that_breaks_ssh_does_not_break_a_login_by libssh2 ssh ssh-with-match-exec

test_a_library_path_that_breaks_ssh_does_not_break_a_call_that_is_handed_to_it() {
    mkdir lib
    echo 'not a library' >"lib/$(ldd /usr/bin/ssh | grep -Eo 'libcrypto\S*' | head -n 1)"
    LD_LIBRARY_PATH=$scratch/lib capture hproxy -tt n1 hostname
    expect_status 0
    expect_match output '^n1' "$(<out)"
}

# secrets_in FILE: how many greetings there show their secret. Each has an HMAC of it under the home's token.
secrets_in() {
    python3 - "$1" ~/.local/state/hproxy/token <<'END'
import hmac, re, sys
text = re.sub(r"\n?said\t\d+\t", "", open(sys.argv[1], errors="replace").read())
token = open(sys.argv[2], "rb").read()
greetings = [bytes.fromhex(digits) for digits in re.findall("greets:([0-9a-f]+)", text)]
shown = sum(any(hmac.digest(token, g[at:at + 32], "sha256") in g for at in range(len(g))) for g in greetings)
print(shown, "of", len(greetings))
END
}

test_sruns_output_holds_no_ticket() {
    start-slurm
    lines '#!/bin/bash' "$(command -v srun) \"\$@\" | tee -a $scratch/by-srun" | install -D /dev/stdin bin/srun
    lines '#!/bin/bash' "ssh \"\$@\" | tee -a $scratch/by-ssh" | install /dev/stdin bin/enter
    PATH=$scratch/bin:$PATH
    hproxy --bootstrap command --bootstrap-command enter up n1
    wait_until grep -q greets by-ssh
    expect_equal 'secrets inside ssh' '1 of 1' "$(secrets_in by-ssh)"
    stop-sshd n1
    expect_output n1 salloc --quiet -N 1 hproxy n1 hostname
    expect_equal "secrets in srun's output" '0 of 1' "$(secrets_in by-srun)"
}
