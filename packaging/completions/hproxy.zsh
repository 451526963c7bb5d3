#compdef hproxy
# Completes hproxy's command line, from what its --help says.

local program=${~words[1]} line name usage ssh_form
local -a match mbegin mend subcommands specs

# Takes a flag, what its value is called, and its help.
_hproxy_flag() { specs+=("*$1${2:+=}[${3//(#m)[][\\]/\\$MATCH}]${2:+:value:_files}") }

for line in ${(f)"$($program --help)"}; do
    if [[ $line == (#b)'  hproxy '([a-z]##)' '(*)'  '([^ ]*) ]]; then
        subcommands+=("$match[1]:$match[3]")
        [[ $match[1] != $words[2] || CURRENT -eq 2 ]] || usage=" $match[2]"
    elif [[ $line == (#b)'  '(--[a-z-]##)' '##(*) ]]; then
        _hproxy_flag $match[1] VALUE $match[2]
    fi
done

if [[ -z $usage ]]; then
    ssh_form='_alternative "commands:command: _describe command subcommands" "hosts:host:_hosts"'
    _arguments $specs '--help[list commands and settings]' "1: :{$ssh_form}" '*:argument:_files'
    return
fi

for line in ${(M)${(f)"$($program $words[2] --help)"}:#  -*}; do
    local names=${${line#  }%%  *} help=${line##*  }
    for name in ${(s:, :)names}; do _hproxy_flag ${name%% *} "${(M)${names##*, }:#* *}" $help; done
done
[[ $usage != ' '(\[|)HOSTS* ]] || specs+=('1:hosts:_hosts')
[[ $words[2] != help ]] || specs+=('1: :{_describe command subcommands}')
shift words
(( CURRENT-- ))
_arguments $specs '--help[list these options]' '*:argument:_files'
