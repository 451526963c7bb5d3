# Turns a page of docs/ into a manual page. It knows the Markdown that those pages use: headings, paragraphs,
# lists, indented or fenced code, tables, code spans, links and stress.
#
#   awk -v pages='usage=hproxy.1 copy=hproxy-copy.7' -v version=0.1.0 -f to-roff.awk docs/copy.md

function escape(text,    parts, count, i, out) {
    count = split(text, parts, /\\/)
    for (i = 1; i <= count; i++)
        out = out (i > 1 ? "\\e" : "") parts[i]
    gsub(/-/, "\\-", out)
    gsub(/'/, "\\(aq", out)
    gsub(/`/, "\\(ga", out)
    gsub(/~/, "\\(ti", out)
    return out
}

function stem(path) {
    sub(/\.md(#.*)?$/, "", path)
    sub(/^docs\/|^.*\/docs\//, "", path)
    return path
}

function reference(page) {
    return "\\fB" escape(substr(page, 1, length(page) - 2)) "\\fP(" substr(page, length(page)) ")"
}

function link(markup,    middle, page) {
    middle = index(markup, "](")
    page = page_of[stem(substr(markup, middle + 2, length(markup) - middle - 2))]
    return spans(substr(markup, 2, middle - 2)) (page == "" || page == own_page ? "" : " [" reference(page) "]")
}

function spans(text,    out, markup) {
    while (match(text, /`[^`]+`|\[[^][]+\]\([^()]+\)|\*\*[^*]+\*\*|\*[A-Za-z][A-Za-z ]*\*/)) {
        out = out escape(substr(text, 1, RSTART - 1))
        markup = substr(text, RSTART, RLENGTH)
        text = substr(text, RSTART + RLENGTH)
        if (markup ~ /^\[/)
            out = out link(markup)
        else if (markup ~ /^`/)
            out = out "\\fB\\%" escape(substr(markup, 2, length(markup) - 2)) "\\fP"
        else if (gsub(/\*/, "", markup))
            out = out "\\fI" escape(markup) "\\fP"
    }
    return out escape(text)
}

function say(roff) { print (roff ~ /^\./ ? "\\&" : "") roff }

function end_block() {
    if (block == "code")
        print ".fi\n.RE"
    if (prose != "")
        say(spans(prose))
    block = prose = ""
}

function begin_block(kind, request) {
    end_block()
    block = kind
    print request
}

function split_row(cells,    row, count, i) {
    row = $0
    gsub(/\\\|/, "\001", row)
    gsub(/^\||\| *$/, "", row)
    count = split(row, cells, /\|/)
    for (i = 1; i <= count; i++) {
        gsub(/^ +| +$/, "", cells[i])
        gsub(/\001/, "|", cells[i])
    }
    return count
}

# Columns of prose do not fit a terminal, so a row becomes a tag with its other cells below it.
function table_row(    cells, count, i) {
    count = split_row(cells)
    print ".TP"
    say(cells[1] == "" ? "\\&" : spans(cells[1]))
    for (i = 2; i <= count; i++) {
        if (cells[i] != "")
            say((count > 2 && headers[i] != "" ? spans(headers[i]) ": " : "") spans(cells[i]) "\n.br")
    }
}

BEGIN {
    page_count = split(pages, entries, " ")
    for (i = 1; i <= page_count; i++) {
        split(entries[i], pair, "=")
        page_of[pair[1]] = all_pages[i] = pair[2]
    }
}

NR == 1 {
    own_page = page_of[stem(FILENAME)]
    name = substr(own_page, 1, length(own_page) - 2)
    print ".\\\" -*- coding: UTF-8 -*-"
    print ".TH " toupper(name) " " substr(own_page, length(own_page)) " \"\" \"hproxy " version "\""
    print ".nh\n.ad l\n.SH NAME\n" escape(name) " \\- " spans(substr($0, 3)) "\n.SH DESCRIPTION"
    next
}

/^```/ { if (fenced = !fenced) begin_block("code", ".PP\n.RS 4\n.nf"); else end_block(); next }
fenced { say(escape($0)); next }
/^ *$/ { end_block(); next }
/^    / && block != "item" && block != "paragraph" {
    if (block != "code")
        begin_block("code", ".PP\n.RS 4\n.nf")
    say(escape(substr($0, 5)))
    next
}
/^## / { begin_block("", ".SH " spans(toupper(substr($0, 4)))); next }
/^###+ / { begin_block("", ".SS " spans(substr($0, length($1) + 2))); next }
/^\|[-|: ]+$/ { next }
/^\|/ && block == "table" { table_row(); next }
/^\|/ { end_block(); block = "table"; split_row(headers); next }
/^ *(-|[0-9]+\.) / { begin_block("item", ".IP " ($1 == "-" ? "\\(bu 2" : $1 " 4")); sub(/^ *[^ ]+ /, "") }
block != "item" && block != "paragraph" { begin_block("paragraph", ".PP") }
{ sub(/^ +/, ""); prose = prose (prose == "" ? "" : " ") $0 }

END {
    begin_block("", ".SH SEE ALSO")
    for (i = 1; i <= page_count; i++)
        if (all_pages[i] != own_page && (name == "hproxy" || all_pages[i] !~ /7$/))
            others = others (others == "" ? "" : ",\n") reference(all_pages[i])
    print others
}
