name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The scripts set up Debian. The engine runs inside too, since the tests mount their own files.
    container:
      image: debian:bookworm
      options: --privileged --init
      volumes:
        - /var/lib/docker
        # The runner's Compose. Debian 12 has only version 1.
        - /usr/libexec/docker/cli-plugins/docker-compose:/usr/local/bin/docker-compose:ro
    steps:
      - name: Install Git and Docker
        run: apt-get update && apt-get install --yes ca-certificates docker.io git procps
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # scripts/test installs Podman and runc with it.
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Start the engine, and allow user namespaces
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          sysctl kernel.apparmor_restrict_unprivileged_userns=0
          # A nested engine can hand out limits only from a cgroup that holds no process itself.
          mkdir /sys/fs/cgroup/job
          xargs -n 1 </sys/fs/cgroup/cgroup.procs >/sys/fs/cgroup/job/cgroup.procs || true
          sed 's/[a-z_]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
          nohup dockerd >/var/log/dockerd.log 2>&1 &
          timeout 60 sh -c 'until docker version; do sleep 1; done'
      - run: .ci/run
