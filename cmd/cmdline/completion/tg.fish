# Completion of tg for fish. Load it with: tg completion fish | source
function __tg_complete
    set -l words (commandline -opc)
    set -l token (commandline -ct)
    set -l current (string unescape -- "$token")
    set -l lines (command $words[1] __complete -- $words[2..] "$current" 2>/dev/null)
    set -l flag (string match -r -- '^-[^=]*=' "$current")
    set -l value (string replace -r -- '^-[^=]*=' '' "$token")
    switch "$lines[1]"
        case files
            set lines files (__fish_complete_path "$value")
        case folders
            set lines folders (__fish_complete_directories "$value")
    end
    for line in $lines[2..]
        printf '%s%s\n' "$flag" "$line"
    end
end
complete --command tg --no-files --arguments '(__tg_complete)'
