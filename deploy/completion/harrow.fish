# harrow knows its own commands and options.
complete --command harrow --arguments '(harrow --complete (commandline -opc)[2..] "$(commandline -ct)")'
