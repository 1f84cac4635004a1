# What the test cluster's scripts have in common. They set `dir` first.
# shellcheck shell=bash disable=SC2034,SC2154

pki=$dir/pki
api=10.200.0.1
pause_image=localhost/pause:1
controllers=(cpu cpuacct cpuset memory devices freezer blkio pids systemd)
export KUBECONFIG=$dir/super-admin.conf

retry() {
  for _ in $(seq 240); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.25
  done
  echo "cluster: gave up on: $* (logs are in $dir)" >&2
  return 1
}

# Moves this shell into a child of each cgroup that it is in, so that outer limits still hold.
nest_cgroups() {
  local controller own file
  for controller in "${controllers[@]}"; do
    own=/sys/fs/cgroup/$controller$(grep -E "[:=]$controller:" /proc/self/cgroup | cut -d: -f3)
    mkdir -p "$own/$1"
    if [[ $controller == cpuset ]]; then
      for file in cpuset.cpus cpuset.mems; do cat "$own/$file" >"$own/$1/$file"; done
    fi
    echo $$ >"$own/$1/cgroup.procs"
    echo "$own/$1" >>"$dir/cgroups"
  done
}
