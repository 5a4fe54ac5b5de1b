# Bash completion for the cudcore tools. Options come from each tool's --help.
# shellcheck shell=bash

_cudcore_choices() {
    local tables="sections regions devices contexts modules grids constbanks sms blocks warps lanes
        backtraces frames locals params stacks waits buffers"
    case "${1##*/} $2" in
    *" --table") echo "$tables" ;;
    *" --schema") "$1" --schema '' 2>&1 | sed -n 's/.*try://p' ;;
    *" --swap") echo 2 4 8 ;;
    *" --only") echo memory cubins tables global managed shared local param elfimg relfimg regs ;;
    *" --drop") echo global local shared elfimg idle-modules ;;
    *" --type") echo {u,i,x}{8,16,32,64} f16 bf16 f32 f64 e4m3 e5m2 ;;
    *" --byte-order") echo little big ;;
    "cudcore-mem --format") echo text json raw npy ;;
    "cudcore-diff --format") echo text json html ;;
    "cudcore-triage --format") echo text markdown json html ;;
    esac
}

_cudcore() {
    local word=$2 option=$3 choices
    [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
    choices=$(_cudcore_choices "$1" "$option")
    [[ $word != -* ]] || choices=$("$1" --help | sed -n 's/^  .\{4\}\(--[a-z-]*\).*/\1/p')
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "${word#=}")
}

complete -o default -F _cudcore cudcore-{split,json,pack,mem,diff,triage,strip,run}
