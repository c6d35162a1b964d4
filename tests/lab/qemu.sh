# shellcheck shell=bash disable=SC2034  # The variables are for the scripts that source this.
# How every guest is run on this machine.

# Some machines offer /dev/kvm without the hardware behind it, and a guest then hangs.
if [[ -w /dev/kvm && $(uname -m) == x86_64 ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
  accelerator=(-accel kvm -cpu host)
else
  accelerator=(-accel 'tcg,thread=multi' -cpu Nehalem)
fi

# On a busy machine, the kernel's check of its timer fails and panics.
kernel_options='console=ttyS0 loglevel=5 panic=-1 mitigations=off nokaslr no_timer_check'
