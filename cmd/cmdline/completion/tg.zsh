#compdef tg
# Completion of tg for zsh. Load it after compinit with: source <(tg completion zsh)
_tg() {
    local -a lines candidates
    local line
    lines=("${(@f)$("${(Q)words[1]}" __complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
    [[ $PREFIX == -*=* ]] && compset -P 1 '*='
    case $lines[1] in
    files) _files ;;
    folders) _files -/ ;;
    *)
        for line in "${(@)lines[2,-1]}"; do
            line=${${line//\\/\\\\}//:/\\:}
            candidates+=("${line/$'\t'/:}")
        done
        _describe tg candidates
        ;;
    esac
}
if [[ $funcstack[1] == _tg ]]; then
    _tg "$@"
else
    compdef _tg tg
fi
