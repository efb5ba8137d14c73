# Each key is an option of `harrow-agent --help`. After a change: systemctl restart harrow-agent
data: /var/lib/harrow-agent

# label: {driver: rolling, rack: a}
# cards: [0, 1]
# cache: /srv/model-cache
# log-format: json
