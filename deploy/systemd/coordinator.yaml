# Each key is an option of `harrow-coordinator --help`. After a change: systemctl restart harrow-coordinator
data: /var/lib/harrow
listen: 0.0.0.0:7411

# The address that tokens carry, if agents do not know this host by its own name.
# advertise: farm.example.org:7411

# The dashboard and /metrics are plain HTTP. Put a proxy with TLS before them, or open them to a network that you trust.
# http: 127.0.0.1:7412
# http-url: https://farm.example.org/

# backup-dir: /srv/backups/harrow
# log-format: json
