# Add this file to rule_files. The rule for an agent that is down takes the scrape job to be called "jobgauge".
groups:
  - name: jobgauge-jobs
    rules:
      # A short job may first be scraped after its kill, so the counter is never seen to rise.
      - alert: JobgaugeJobOutOfMemory
        expr: |
          (jobgauge_job_oom_kills_total > 0 unless jobgauge_job_oom_kills_total == jobgauge_job_oom_kills_total offset 10m)
            * on (instance, jobid) group_left (user) jobgauge_job_info
        labels:
          severity: info
        annotations:
          summary: Job {{ $labels.jobid }} of {{ $labels.user }} had an OOM kill on {{ $labels.instance }}.

      - alert: JobgaugeJobNearMemoryLimit
        expr: |
          jobgauge_job_memory_needed_recent_peak_bytes / jobgauge_job_memory_limit_bytes > 0.95
            and jobgauge_job_running == 1
        labels:
          severity: info
        annotations:
          summary: Job {{ $labels.jobid }} needed {{ $value | humanizePercentage }} of its limit on {{ $labels.instance }}.

      - alert: JobgaugeJobOverRequests
        expr: |
          jobgauge_job_memory_needed_peak_bytes / jobgauge_job_memory_requested_bytes < 0.2
            and jobgauge_job_memory_requested_bytes > 16 * 2^30
            and jobgauge_job_running == 1
        for: 2h
        labels:
          severity: info
        annotations:
          summary: Job {{ $labels.jobid }} has never needed more than {{ $value | humanizePercentage }} of its request.

      # Time in which the driver tells nothing, as for a MIG instance that is in use, does not count as idle.
      - alert: JobgaugeJobHoldsIdleGpu
        expr: |
          count by (instance, jobid) (rate(jobgauge_job_gpu_idle_seconds_total[10m]) > 0.99)
            * on (instance, jobid) group_left (user) jobgauge_job_info
            and on (instance, jobid) jobgauge_job_running == 1
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Job {{ $labels.jobid }} of {{ $labels.user }} leaves {{ $value }} of its GPUs idle on {{ $labels.instance }}.

  - name: jobgauge-agent
    rules:
      - alert: JobgaugeAgentDown
        expr: up{job="jobgauge"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} does not answer, so spikes there go unseen.

      - alert: JobgaugeAgentCannotReadJobs
        expr: jobgauge_agent_jobs_unreadable > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} cannot follow {{ $value }} jobs. Its log says why.

      - alert: JobgaugeAgentCannotSaveHistory
        expr: increase(jobgauge_agent_history_errors_total[5m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} cannot write its history.

      # A loss happens once, so this does not wait for it to last.
      - alert: JobgaugeAgentLostHistory
        expr: increase(jobgauge_agent_history_dropped_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} has lost some of its history. Its log says why.

      - alert: JobgaugeAgentCannotAskScheduler
        expr: increase(jobgauge_agent_scheduler_errors_total[5m]) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: The agent on {{ $labels.instance }} cannot ask its scheduler, so jobs lack their names and states.

      - alert: JobgaugeAgentShortOfCpu
        expr: avg_over_time(jobgauge_agent_interval_stretch_ratio[15m]) > 4
        for: 15m
        labels:
          severity: info
        annotations:
          summary: The agent on {{ $labels.instance }} misses short spikes. Raise its CPU budget.

      # A guard that fails as it starts is first scraped with its counter above 0.
      - alert: JobgaugeGuardErrors
        expr: |
          increase(jobgauge_guard_errors_total[15m]) > 0
            or (jobgauge_guard_errors_total > 0 unless jobgauge_guard_errors_total offset 15m)
        labels:
          severity: warning
        annotations:
          summary: The guard on {{ $labels.instance }} has failed, so jobs may die at their limits. Its log says why.

      - alert: JobgaugeGuardPoolEmpty
        expr: sum without (jobid) (jobgauge_job_frozen) > 0 unless jobgauge_guard_dry_run == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The guard on {{ $labels.instance }} has {{ $value }} jobs frozen, for want of memory to lend.
