# shellcheck shell=bash
# Programs that cannot run, each for a reason of its own.
. "${BASH_SOURCE%/*}/lib.sh"

# build_library FOLDER VERSION [FUNCTION]: libanswer.so, whose one function has that symbol version.
build_library() {
    mkdir -p "$1"
    echo "int ${3:-answer}(void) { return 42; }" |
        cc -x c - -shared -fPIC -o "$1/libanswer.so" -Wl,--version-script=<(echo "$2 { *; };")
}

# build_program: app/good, which prints nothing and needs version NEW of app/lib/libanswer.so.
build_program() {
    build_library app/lib NEW
    echo 'int answer(void); int main(void) { return answer() - 42; }' >main.c
    cc main.c -o app/good -Lapp/lib -lanswer -Wl,-rpath,'$ORIGIN/lib'
}

# spoil FLAW FOLDER: make FOLDER/program, which has that flaw.
spoil() {
    local program=$2/program
    mkdir -p "$2" && cp -r app/lib "$2" && cp app/good "$program"
    case $1 in
    missing) rm "$program" ;;
    folder) rm "$program" && mkdir "$program" ;;
    mode) chmod -x "$program" ;;
    no-hash-bang) echo true >"$program" ;;
    bom) printf '\xef\xbb\xbf#!/bin/sh\n' >"$program" ;;
    crlf) printf '#!/bin/sh\r\ntrue\r\n' >"$program" ;;
    interpreter) echo '#! /opt/python9 -u' >"$program" ;;
    env) echo '#!/usr/bin/env python9' >"$program" ;;
    processor) printf '\x02\x00' | dd of="$program" bs=1 seek=18 conv=notrunc status=none ;; # SPARC
    loader) LC_ALL=C sed -i 's|/ld-linux|/ld-other|' "$program" ;;
    library) rm "$2/lib/libanswer.so" ;;
    truncated) echo short >"$2/lib/libanswer.so" ;;
    version) build_library "$2/lib" OLD ;;
    symbol) build_library "$2/lib" NEW question ;;
    *) fail "there is no flaw $1" ;;
    esac
}
