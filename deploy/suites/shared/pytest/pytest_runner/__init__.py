"""Runs pytest for Harrow, so that a test which kills or hangs the process costs only itself.

supervisor   lists files, or runs a selection in as many processes as that takes
collection   gets a process through collection, around the files that kill it
process      one pytest process: its events, its output and its end
plugin       the only part that runs inside pytest, under the project's own Python
results      turns pytest's reports into a row and a block of the log
causes       finds in pytest's output what a message should say

Each process starts afresh. Forking a warm one would be quicker, but CUDA does not survive a fork.
"""
