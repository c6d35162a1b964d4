# shellcheck shell=bash
# Turns samples into tables.

# Reads "JOB TARGET VALUE" lines, and prints each job's medians, then each ratio of two targets.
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
      printf "%-18s", "job:size:depth"
      for (c = 1; c <= columns; c++) printf "  %8s", column[c]
      for (j = 1; j <= job_count; j++) {
        printf "\n%-18s", jobs[j]
        for (c = 1; c <= columns; c++) {
          width = length(column[c]) > 8 ? length(column[c]) : 8
          is_ratio = split(column[c], name, "/") == 2
          value = median(jobs[j] SUBSEP name[1])
          if (is_ratio) printf "  %" width ".2f", value / median(jobs[j] SUBSEP name[2])
          else printf "  %" width ".0f", value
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
