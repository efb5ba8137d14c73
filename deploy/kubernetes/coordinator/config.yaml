data: /var/lib/harrow/data
listen: 0.0.0.0:7411
# For agents and people outside the cluster, give an address that reaches the service from there too.
advertise: coordinator.harrow.svc:7411
# Where `kubectl port-forward` puts the dashboard. With an ingress, give its address.
http-url: http://localhost:7412/
log-format: json
