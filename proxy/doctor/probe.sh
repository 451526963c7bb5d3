# shellcheck shell=sh
# What `hproxy doctor` runs on each host. The login shell becomes /bin/sh, which reads this from stdin, so it
# sees what a launcher's daemon would, and needs no agent. It changes nothing, and only reports: a line of
# NAME=VALUE for each fact, which the checks judge.

set +efu # An rc file may have exported SHELLOPTS.

# The caller sets these in front of the script, in this order.
: "${marker?an rc file has read from stdin}" "${directory?}" "${program?}" "${caller_path?}" "${caller_libraries?}"
: "${caller_name?}" "${caller_addresses?}" "${caller_port?}"

fact() { printf '%s=%s\n' "$1" "$2"; }

# Names what comes next, in case it hangs.
step() { fact step "$1"; }

# In clock ticks. A process's name may hold anything, so the fields are counted from its end.
birth_of() {
    read -r fields <"/proc/$1/stat"
    # shellcheck disable=SC2086 # They are split on purpose.
    set -- ${fields##*) }
    echo "${20}"
}

# This process has been the login shell since its birth. So its age, less its waits for a CPU, was spent in rc
# files. Both are in milliseconds.
tell_times() {
    read -r _ waited _ </proc/$$/schedstat || waited=0
    age=$((($(birth_of self) - $(birth_of $$)) * 1000 / $(getconf CLK_TCK || echo 100)))
    printf '%sclock=%s\n' "$marker" "$(date +%s.%N)"
    fact age $age
    fact rc-time $((age > waited / 1000000 ? age - waited / 1000000 : 0))
}

tell_process() {
    sed -En 's/^Max (locked memory|stack size|open files) +/\1=/p' /proc/$$/limits
    fact cpus-allowed "$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/$$/status)"
    fact cpus-online "$(cat /sys/devices/system/cpu/online)"
    for device in /sys/class/infiniband/*; do [ ! -e "$device" ] || fact rdma-device "${device##*/}"; done
}

tell_addresses() {
    fact machine "$(cat /proc/sys/kernel/random/boot_id) $(readlink /proc/self/ns/net)"
    ip -o address show up | sed -En '/ scope host /d; s/^[0-9]+: ([^ ]+) +inet ([0-9.]+).*/address=\2 \1/p'
}

# In the order in which logind reads them. Of two files with one name, the earlier folder's wins.
logind_files() {
    set -- /etc /run /usr/local/lib /usr/lib
    for folder; do
        [ -e "$folder/systemd/logind.conf" ] && echo "$folder/systemd/logind.conf" && break
    done
    for folder; do
        for file in "$folder"/systemd/logind.conf.d/*.conf; do echo "${file##*/}:$file"; done
    done | sort -s -u -t : -k 1,1 | cut -d : -f 2-
}

tell_logind() {
    step 'the user database'
    user=$(id -un)
    [ ! -e /run/systemd/seats/seat0 ] || fact logind-runs yes
    [ ! -e "/var/lib/systemd/linger/$user" ] || fact lingers yes
    logind_files | while read -r file; do
        sed -En 's/^\s*(#?(Kill[A-Za-z]+|RemoveIPC))\s*=\s*/logind=\1=/p' "$file" && echo
    done
    fact user "$user"
    fact uid "$(id -u)"
}

# Free blocks, their size, free inodes and all inodes; or nothing if the folder cannot be written.
tell_room() {
    step "$1"
    fact "$1" "$([ -w "$1/." ] && stat -f -c '%a %S %d %c' "$1")"
}

# Connects only to an address that is the caller's, and not this host's too.
tell_callback() {
    step "the lookup of $caller_name"
    address=$({ getent ahostsv4 "$caller_name" || getent ahosts "$caller_name"; } | sed -n '1s/ .*//p')
    case " $caller_addresses " in
    *" $address="*)
        if [ "$caller_port" != 0 ] && command -v bash >/dev/null && [ -z "$(ip -o address show to "$address")" ]; then
            said=$(timeout 3 env -i bash --norc -c ': <>"/dev/tcp/$0/$1"' "$address" "$caller_port" 2>&1)
            case $? in
            0) fact callback-connects yes ;;
            124) fact callback-error 'no answer in 3 s' ;;
            *) fact callback-error "${said##*: }" ;;
            esac
        fi
        ;;
    esac
    fact callback "$address"
}

# tell_folder NAME FOLDER
tell_folder() {
    step "$2"
    if cd -- "$2"; then
        fact "$1" "open $2"
    elif [ -e "$2" ]; then
        fact "$1" "closed $2"
    else
        fact "$1" "missing $2"
    fi
}

# look_up NAME FOLDERS: like `command -v`, but blind to built-in commands.
look_up() (
    case $1 in */*) printf '%s\n' "$1" && exit ;; esac
    set -f
    IFS=:
    for folder in $2; do
        [ -f "${folder:-.}/$1" ] && [ -x "${folder:-.}/$1" ] && printf '%s\n' "${folder:-.}/$1" && exit
    done
)

tell_installation() {
    step 'the folders on PATH'
    if [ "$(cat /proc/$PPID/comm)" = hproxy-shepherd ]; then
        fact agent-version "$(/proc/$PPID/exe --version | cut -d ' ' -f 2)"
        fact agent-path "$(readlink /proc/$PPID/exe)"
    fi
    client=$(look_up hproxy "$login_path") || return
    fact client-version "$("$client" --version | cut -d ' ' -f 2)"
    fact client-path "$client"
}

# Each flaw_* function prints a word for what is amiss and its details, or nothing.

machine_of() { od -An -j 18 -N 2 -t x1 "$1"; }

# ldd stands in its own loader for the program's, and shows that as "LOADER => OWN".
flaw_of_binary() {
    said=$(LD_LIBRARY_PATH=$libraries ldd -r "$(readlink -f "$1")" 2>&1)
    loader=$(printf '%s\n' "$said" | sed -n 's|^\s\(/.*\) => /.*|\1|p')
    missing=$(printf '%s\n' "$said" | sed -n 's/^\s\(.*\) => not found$/\1/p' | sort -u | paste -s -d ' ')
    case $said in
    *'not a dynamic executable'*) [ "$(machine_of "$1")" = "$(machine_of /bin/sh)" ] || echo processor ;;
    esac
    [ -z "$loader" ] || [ -x "$loader" ] || echo "loader $loader"
    [ -z "$missing" ] || echo "library $missing"
    printf '%s\n' "$said" | sed -n "
        /weak version/d
        s/^[^:]*: \(.*\): version \`\(.*\)' not found.*/version \2 in \1/p
        s/.*error while loading shared libraries: /unloadable /p
        s/^undefined symbol: \([^[:space:],]*\).*/symbol \1/p"
}

flaw_of_script() {
    line=$(head -n 1 "$1")
    case $line in *"$(printf '\r')"*) echo crlf && return ;; esac
    set -f
    # shellcheck disable=SC2086 # The line is split into words on purpose.
    set -- ${line#??}
    case $#:$1:$2 in
    2:*/env:*=* | 2:*/env:-*) ;;
    2:*/env:*) shift ;;
    esac
    if ! interpreter=$(look_up "$1" "$search_path") || [ ! -x "$interpreter" ]; then
        printf '%s\n' "interpreter $1"
    elif [ "$(head -c 4 "$interpreter")" = "$(printf '\177ELF')" ]; then
        flaw_of_binary "$interpreter"
    fi
}

flaw_of() {
    [ -e "$1" ] || { echo missing && return; }
    if [ ! -f "$1" ] || [ ! -x "$1" ]; then echo forbidden && return; fi
    [ -r "$1" ] || { echo unreadable && return; }
    case $(head -c 4 "$1") in
    "$(printf '\177ELF')") if command -v ldd >/dev/null; then flaw_of_binary "$1"; else echo no-ldd; fi ;;
    '#!'*) flaw_of_script "$1" ;;
    *) echo format ;;
    esac
}

# Some launchers send the caller's library path along and some do not, so both ways are tried.
tell_program() {
    step "$program"
    search_path=$caller_path:$login_path
    file=$(look_up "$program" "$search_path") || { fact program not-on-path && return; }
    fact program-path "$file"
    sum=$(cksum <"$file") && fact program-sum "$sum"
    libraries=$login_libraries
    if [ -n "$caller_libraries" ]; then
        fact program-alone "$(flaw_of "$file" | head -n 1)"
        libraries=$caller_libraries${login_libraries:+:}$login_libraries
    fi
    fact program "$(flaw_of "$file" | head -n 1)"
}

# What can hang on a server comes last.
main() {
    login_path=$PATH login_libraries=$LD_LIBRARY_PATH
    unset LD_LIBRARY_PATH LD_PRELOAD CDPATH
    export PATH="/usr/bin:/bin:/usr/sbin:/sbin:$PATH" LC_ALL=C
    cd / || exit
    tell_times
    tell_process
    tell_addresses
    tell_room /tmp
    tell_room /dev/shm
    tell_logind
    tell_callback
    tell_folder home "$HOME"
    tell_installation
    [ -z "$directory" ] || tell_folder directory "$directory"
    [ -z "$program" ] || tell_program
    step ''
}

main </dev/null 2>/dev/null
