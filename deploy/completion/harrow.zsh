#compdef harrow
# harrow knows its own commands and options. Where it has nothing to offer, files are completed.
local -a choices=(${(f)"$(harrow --complete "${(@)words[2,CURRENT]}")"})
compadd -a choices || _files
