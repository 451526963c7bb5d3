# shellcheck shell=bash
# The HTML report.
. "${BASH_SOURCE%/*}/watch-lib.sh"

# text_of FILE: what a reader sees. It fails if the page could run or fetch anything, or leaves a tag open.
text_of() {
    python3 - "$1" <<'END'
import sys
from html.parser import HTMLParser

CLOSED = set("html title style h1 h2 p ul b i em span div table details summary svg g text".split())
OPEN = set("meta li tr th td rect line circle".split())


class Reader(HTMLParser):
    stack: list[str] = []

    def handle_starttag(self, tag: str, attrs: list) -> None:
        assert tag in CLOSED | OPEN, tag
        assert not [name for name, _ in attrs if name in ("src", "href") or name.startswith("on")], attrs
        self.stack += [tag] if tag in CLOSED else []
        print(end="\n" if tag in ("li", "tr", "h2", "p") else " " if tag in ("td", "span", "text") else "")

    def handle_endtag(self, tag: str) -> None:
        assert tag in OPEN or self.stack.pop() == tag, tag

    def handle_data(self, data: str) -> None:
        assert "url(" not in data and "@import" not in data
        print(data.rstrip("\n") if self.stack[-1:] != ["style"] else "", end="")


reader = Reader()
with open(sys.argv[1], encoding="utf-8") as page:
    reader.feed(page.read())
assert not reader.stack, reader.stack
END
}

# expect_text FILE REGEX...
expect_text() {
    local wanted
    text_of "$1" >text
    for wanted in "${@:2}"; do grep -qE -- "$wanted" text || fail "no '$wanted' in: $(<text)"; done
}

bed lab 3

test_a_report_shows_the_failure_the_links_and_the_nodes_but_no_arguments() {
    stop-sshd n3
    capture hproxy run n1,n2,n3 true
    cp ~/.local/state/hproxy/traces/*.json saved.json
    settle n1,n2
    hproxy run n2 'PMI_RANK=5 sleep 600 # s3cret' &
    wait_until running 1 sleep
    kill -STOP "$(rank_pid 5 sleep)"
    expect_output '' hproxy report "${patient[@]}" -o report.html
    expect_text report.html '^n3 failed in connect: .*refused' '^n2 now: rank 5 stopped' \
        '^Launch 1: true on 3 hosts' '✕ failed in connect' 'running for' \
        'n1 tcp +[0-9.]+[um]s ↓[0-9.]+[BK] ↑[0-9.]+[BK]' 'not in the tree: n3' \
        '^ n2 [0-9.]+ [0-9]+ .* 1 .*runs .*rank 5 stopped' '^ n1 eth0 network [0-9]'
    not grep -q s3cret report.html
    expect_equal 'hosts in JSON' 'n1 n3' "$(hproxy report --json "${patient[@]}" n1,n3 | jq -r '.hosts[].host' | xargs)"

    stop_agents
    hproxy report saved.json >saved.html
    expect_text saved.html 'from the saved trace' '^n3 failed in connect: .*refused' '^Launch 1: true on 3 hosts'
    tree_has '.pid == null'
}

bed local

test_whatever_a_saved_trace_holds_stays_text() {
    local saved=$repository/tests/e2e/data/trace-format-1.json
    hproxy report -o plain.html "$saved"
    expect_text plain.html '^n2 failed in log in: .*Permission denied' '^ n2 [0-9.]+ the key .* was refused'
    jq --arg nasty "\"'><script>alert(1)</script>&lt;" '(.. | strings) += $nasty' "$saved" >nasty.json
    hproxy report -o nasty.html nasty.json
    expect_text nasty.html "^n2\"'><script>alert\(1\)</script>&lt; failed"
    jq '(.commands, .tree | .. | numbers) = -9000000000000000 | .commands += [7, {}]' "$saved" >odd.json
    hproxy report -o odd.html odd.json
    expect_text odd.html '^Tree'
}

test_many_hosts_keep_the_page_short_and_each_still_has_its_figures() {
    jq '.commands = [range(1; 1001) as $n | .commands[if $n % 10 == 0 then 1 else 0 end] | .host = "n\($n)"]' \
        "$repository/tests/e2e/data/trace-format-1.json" >many.json
    hproxy report -o many.html many.json
    expect_text many.html '^and 96 more failed' '^All 1000 hosts' '^ n999 .* ended with status 0' '^ n1000 .*denied'
    expect_equal 'rows that name a failure' 12 "$(grep -o '✕ failed' text | wc -l)"
}

test_a_report_that_cannot_be_made_leaves_no_file() {
    echo '{' >cut.json
    expect_failure 'no agent is running' hproxy report -o report.html
    expect_failure 'missing.json' hproxy report -o report.html missing.json
    expect_failure 'is no trace' hproxy report -o report.html cut.json
    expect_failure 'remembers command 7' hproxy report -o report.html 7
    expect_equal files '' "$(compgen -G 'report.html*')"
}
