# shellcheck shell=bash
# Bash completion for clivm. The options and their values come from `clivm --help`.

_clivm() {
    local line=${COMP_LINE:0:COMP_POINT} typed word forms
    read -ra typed <<<"$line"
    [[ $line == *[[:space:]] ]] && typed+=('')
    local current=${typed[-1]}

    COMPREPLY=()
    for word in "${typed[@]:1:${#typed[@]}-2}"; do
        [[ $word == -* || $word == exec ]] || return 0 # The program's own arguments complete as file names.
    done
    forms=$("$1" --help 2>/dev/null | awk '$1 ~ /^--/ { print $1 }')

    case $current in
    --*=*)
        # Bash completes what follows the '='. Lower-case values are the choices; others are names of files.
        local value=${current#*=} choices
        choices=$(awk -F '[][=]+' -v option="${current%%=*}" '$1 == option && $2 ~ /^[a-z]/ { print $2 }' <<<"$forms")
        local earlier=${value%"${value##*,}"}
        mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "${choices//[|,]/ }" -- "${value##*,}")
        ;;
    -*)
        mapfile -t COMPREPLY < <(compgen -W "$(sed -e 's/\[.*//' -e 's/=.*/=/' <<<"$forms")" -- "$current")
        [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
        ;;
    *)
        if [[ " ${typed[*]} " == *" --with "* ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$current")
            return 0
        fi
        mapfile -t COMPREPLY < <(compgen -f -- "$current" | while IFS= read -r word; do
            [[ ! -x $word && ${word,,} != *.dll && ${word,,} != *.exe ]] || printf '%s\n' "$word"
        done)
        compopt -o filenames 2>/dev/null
        ;;
    esac
    return 0
}

complete -o default -F _clivm clivm
