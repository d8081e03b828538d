# shellcheck shell=bash
# Precedes every set-up and check. For authors of suites:
#
#   lines WORD...                    prints each on a line
#   new_repo DIR                     starts a repository on `main`, and enters it
#   commit_all MESSAGE               commits everything
#   holds FILE LINE...               the file has just these lines; also holds_in_any_order
#   holds_number FILE N              N is the only number in the file
#   present FILE, absent PATH...     it is there; none is there
#   mode PATH OCTAL                  it has these permissions
#   prints TEXT COMMAND...           the command succeeds and prints this
#   answers RIGHT WRONG...           the summary, or else the output, has the word RIGHT and no WRONG
#   figure RIGHT SLACK GIVEN...      the answer has a number within SLACK of RIGHT, among at most three
#                                    besides those GIVEN in the request
#   equal FOUND EXPECTED, not COMMAND..., fail REASON
#
# Write one assertion a line, because `set -e` overlooks a failure before `&&` and after `!`.
set -eE
trap 'echo "failed: $BASH_COMMAND" >&2' ERR

fail() { echo "failed: $*" >&2; exit 1; }
lines() { printf '%s\n' "$@"; }
equal() { [[ $1 == "$2" ]] || fail "expected ${2@Q}, found ${1@Q}"; }

# `set -e` lets a failing `! command` pass.
not() { if "$@"; then fail "succeeded: $*"; fi; }

present() { [[ -f $1 ]] || fail "no file ${1@Q}"; }
absent() {
    local path
    for path; do [[ ! -e $path && ! -L $path ]] || fail "${path@Q} exists"; done
}
mode() { equal "$(stat -c %a -- "$1")" "$2"; }

holds() { present "$1"; equal "$(<"$1")" "$(lines "${@:2}")"; }
holds_in_any_order() { present "$1"; equal "$(sort -- "$1")" "$(lines "${@:2}" | sort)"; }
holds_number() { present "$1"; equal "$(grep -oE '[0-9]+(\.[0-9]+)?' -- "$1" || true)" "$2"; }

prints() {
    local output
    output=$("${@:2}") || fail "exit $?: ${*:2}"
    equal "$output" "$1"
}

# Whether the text has one of the words, and not as part of a longer word, number or version.
mentions() {
    local word edge='[^[:alnum:]_.]'
    for word in "${@:2}"; do
        if [[ " $1  " =~ $edge"$word"($edge|\.[^[:alnum:]]) ]]; then return 0; fi
    done
    return 1
}

singles_out() { mentions "$1" "$2" && ! mentions "$1" "${@:3}"; }

# The summary decides when it names just one candidate. Otherwise the output has to.
answers() {
    if singles_out "$SUMMARY" "$@"; then return; fi
    if mentions "$SUMMARY" "${@:2}" && ! mentions "$SUMMARY" "$1"; then fail "the summary is wrong"; fi
    singles_out "$LAST_OUTPUT" "$@" || fail "the answer does not single out ${1@Q}"
}

figure() { python3 - "$@" <<'E'
import os, re, sys
right, slack, *given = map(float, sys.argv[1:])
number = r'(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?'
said, shown = ({float(n.replace(',', '')) for n in re.findall(number, os.environ[v])} - {*given} for v in ('SUMMARY', 'LAST_OUTPUT'))
tells = lambda found: len(found) <= 3 and any(abs(n - right) <= slack for n in found)
misquotes = len(said) == 1 and max(said) > 9 and not os.environ['SUMMARY'].startswith('[stopped')
if not (tells(said) or tells(shown) and not misquotes): sys.exit(f'failed: the answer does not single out {right}')
E
}

new_repo() {
    git config --system user.name Sam
    git config --system user.email sam@example.com
    git init -q -b main "$1"
    cd "$1"
    lines '/.*' '!/.gitignore' >>.git/info/exclude
}
commit_all() { git add -A; git commit -q -m "$1"; }
