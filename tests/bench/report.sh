# shellcheck shell=bash
# Turns samples into tables.

# Reads "JOB TARGET VALUE" lines, and prints each job's medians, then each ratio of two targets.
# The spread after a median is half the range of its samples.
print_medians() { # "TARGET..." "TARGET/TARGET..."
  awk -v target_list="$1" -v ratio_list="$2" '
    function median(key,  n) {
      n = count[key]
      return (sample[key, int((n + 1) / 2)] + sample[key, int(n / 2) + 1]) / 2
    }
    {
      if (!known[$1]++) jobs[++job_count] = $1
      key = $1 SUBSEP $2
      for (i = ++count[key]; i > 1 && sample[key, i - 1] > $3 + 0; i--) sample[key, i] = sample[key, i - 1]
      sample[key, i] = $3 + 0
    }
    END {
      columns = split(target_list " " ratio_list, column)
      printf "%-22s", "job:size:depth"
      for (c = 1; c <= columns; c++) printf "  %13s", column[c]
      for (j = 1; j <= job_count; j++) {
        printf "\n%-22s", jobs[j]
        for (c = 1; c <= columns; c++) {
          is_ratio = split(column[c], name, "/") == 2
          key = jobs[j] SUBSEP name[1]
          if (is_ratio) printf "  %13.2f", median(key) / median(jobs[j] SUBSEP name[2])
          else printf "  %8.0f ±%2.0f%%", median(key), 50 * (sample[key, count[key]] - sample[key, 1]) / median(key)
        }
      }
      print ""
    }'
}

daemon_cpu_ticks() { awk '{print $14 + $15}' "/proc/$DAEMON_PID/stat"; }

print_idle_cpu() { # CIRCUMSTANCE
  local before seconds=10
  sleep 1
  before=$(daemon_cpu_ticks)
  sleep "$seconds"
  awk -v used="$(($(daemon_cpu_ticks) - before))" -v all="$((seconds * $(getconf CLK_TCK)))" \
    -v when="$1" 'BEGIN { printf "Idle rdmatgtd, %s: %.1f%% of a core\n", when, 100 * used / all }'
}
