# shellcheck shell=bash
# What the tests of ps, top, kill, metrics and report share.
. "${BASH_SOURCE%/*}/fault-lib.sh"

# A loaded test machine must not look like a silent host.
patient=(--wait 30)

# seen FILTER [HOSTS]: apply a jq filter to `hproxy ps --json`.
seen() { hproxy ps --json "${patient[@]}" "${@:2}" | jq -r "$1"; }

# sees CONDITION [HOSTS]
sees() { [[ $(seen "$@") == true ]]; }

# running N NAME [HOSTS]: whether ps shows N processes of that name.
running() { sees "[.[].commands[].processes[] | select(.name == \"$2\")] | length == $1" "${@:3}"; }

# rank_pid RANK NAME
rank_pid() { seen ".[].commands[].processes[] | select(.rank == $1 and .name == \"$2\").pid"; }

# A command line that would recolour a terminal, end a label, and open a tag.
# shellcheck disable=SC2034 # The test files read it.
nasty=$'\e[31m\xc2\x9b\xff"\\\n<script>alert(1)</script>&é'

terminal() { LC_ALL=C.UTF-8 tmux -u -S "$scratch/tmux" -f /dev/null "$@"; }

# open_top COLUMNS LINES [ARGUMENT]...: run top in tmux. It leaves its status in the file top-status.
open_top() {
    trap 'terminal kill-server' EXIT
    terminal new-session -d -x "$1" -y "$2" \
        bash -c 'hproxy top -d 200ms "$@"; echo $? >top-status; exec sleep 600' - "${patient[@]}" "${@:3}"
}

# screen_has REGEX [LINE]: it leaves the screen in the file screen.
screen_has() {
    terminal capture-pane -p >"$scratch/screen"
    sed -n "${2:-}p" "$scratch/screen" | grep -qE -- "$1"
}

# expect_screen REGEX [LINE]
expect_screen() { (wait_until screen_has "$@") || fail "$(<"$scratch/screen")"; }
