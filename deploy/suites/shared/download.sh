#!/usr/bin/env bash
# download.sh COMMAND...: runs git, pip or conda, and exits 75 ("try again") if the network made it fail.
# They exit alike for that and for a name that does not exist, so only their words tell the two apart.
set -u
shopt -s lastpipe nocasematch

network='could not resolve|couldn.t resolve|name resolution|failed to connect|network is unreachable|timed out'
network+='|connection (refused|reset|broken|closed|failed)|empty reply|rpc failed|early eof|timeout was reached'
network+='|(returned error:|http error|http|too many) (429|5[0-9][0-9])'

blames_network=0
{
  "$@" 2>&1 >&3 3>&- | while IFS= read -r line || [[ $line ]]; do
    printf '%s\n' "$line" >&2
    [[ ! $line =~ $network ]] || blames_network=1
  done
  code=${PIPESTATUS[0]}
} 3>&1
exit $((code && blames_network ? 75 : code))
