# Each key is an option of `harrow-coordinator --help`. After a change: systemctl restart harrow-coordinator
data: /var/lib/harrow
listen: 0.0.0.0:7411

# The address that tokens carry, if agents do not know this host by its own name.
# advertise: farm.example.org:7411

# Off loopback, the dashboard and /metrics use TLS: with this certificate, or else with one of the farm's own.
# http: 0.0.0.0:7412
# http-cert: /etc/harrow/dashboard.crt
# http-key: /etc/harrow/dashboard.key
# With a proxy that has TLS, give its address instead.
# http-url: https://farm.example.org/

# backup-dir: /srv/backups/harrow
# log-format: json
