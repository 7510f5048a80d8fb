_dla_completion() {
    local IFS=$'
'
    COMPREPLY=( $( env COMP_WORDS="${COMP_WORDS[*]}" \
                   COMP_CWORD=$COMP_CWORD \
                   _DLA_COMPLETE=complete_bash $1 ) )
    return 0
}

complete -o default -F _dla_completion dla
