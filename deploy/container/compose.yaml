# A coordinator and one agent. docs/operations/install.md has the commands that start them.
name: harrow
services:
  coordinator:
    build: {context: ../.., dockerfile: deploy/container/Containerfile, target: coordinator}
    image: harrow-coordinator
    # For agents on other hosts, advertise this host's name, and publish 7411 on all its addresses.
    command: ["--advertise", "coordinator:7411", "--http-url", "http://localhost:7412/"]
    ports: ["127.0.0.1:7411:7411", "127.0.0.1:7412:7412"]
    volumes: ["coordinator:/var/lib/harrow"]
    # It also logs in the command line that is in the container.
    healthcheck: {test: [CMD, harrow, login, /var/lib/harrow/admin.token], interval: 10s}
    init: true
    restart: unless-stopped
  agent:
    build: {context: ../.., dockerfile: deploy/container/Containerfile, target: agent}
    image: harrow-agent
    depends_on: [coordinator]
    environment:
      HARROW_JOIN_TOKEN: ${HARROW_JOIN_TOKEN:-}
      # To give it cards, make this `all`, and add the lines of their vendor.
      HARROW_CARDS: none
    # NVIDIA:
    # gpus: all
    # AMD, and without /dev/kfd, Intel. The number is the host's group `render`:
    # devices: [/dev/kfd, /dev/dri]
    # group_add: ["110"]
    volumes: ["agent:/var/lib/harrow-agent"]
    shm_size: 16gb
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
volumes:
  coordinator:
  agent:
