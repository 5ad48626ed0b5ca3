# Completion of tg for bash. Load it with: eval "$(tg completion bash)"
_tg() {
    local line=${COMP_LINE:0:COMP_POINT} words kind word meaning
    # COMP_WORDS is also split at "=" and ":". Without -r, read takes "\ " as part of a word.
    read -a words <<<"$line"
    [[ $line == *[^\\]' ' ]] && words+=("")
    COMPREPLY=()
    {
        read -r kind
        while IFS=$'\t' read -r word meaning; do
            printf -v word %q "$word"
            COMPREPLY+=("$word")
        done
    } < <("$1" __complete -- "${words[@]:1}" 2>/dev/null)
    case $kind in
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
    esac
    return 0
}
complete -F _tg tg
