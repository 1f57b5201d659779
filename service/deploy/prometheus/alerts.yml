groups:
  - name: dragoman
    rules:
      - alert: DragomanDown
        # A server that was found by DNS does not fail when it stops: it vanishes.
        expr: up{job="dragoman"} == 0 or absent(up{job="dragoman"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A server does not answer. Look at its log.

      - alert: DragomanRestarting
        expr: changes(process_start_time_seconds{job="dragoman"}[30m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: A server keeps restarting. If it is killed for memory, lower model_memory_mib.

      - alert: DragomanErrors
        expr: |
          sum(rate(dragoman_requests_total{status=~"5..", path!~"/healthz|/readyz|/metrics"}[5m]))
            / sum(rate(dragoman_requests_total{path!~"/healthz|/readyz|/metrics"}[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 1% of requests fail. The log has the causes.

      - alert: DragomanOverloaded
        expr: sum by (traffic) (rate(dragoman_refusals_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The queue has been refusing requests for ten minutes. Add cores or replicas.

      - alert: DragomanSlow
        expr: |
          histogram_quantile(0.95,
            sum by (le) (rate(dragoman_queue_seconds_bucket{traffic="interactive"}[5m]))) > 2.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Short requests wait for seconds. Add cores or replicas.

      - alert: DragomanRouteFailing
        expr: dragoman_route_failing == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A stored route cannot serve. GET /v1/routes says why.

      - alert: DragomanReplicasDisagree
        expr: max by (direction) (dragoman_route_version) != min by (direction) (dragoman_route_version)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Replicas serve different versions of a route. Give them the same home folder.

      - alert: DragomanModelsThrashing
        expr: increase(dragoman_model_events_total{event="unloaded"}[10m]) > 20
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Models keep being unloaded and loaded again. Raise model_memory_mib.

      - alert: DragomanFaultyOutput
        expr: |
          sum(rate(dragoman_failed_checks_total[30m]))
            / sum(rate(dragoman_cache_lookups_total[30m])) > 0.1
          and sum(increase(dragoman_failed_checks_total[30m])) > 20
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over 10% of sentences fail a check. If a route has just changed, roll it back.

      - alert: DragomanJobsStalled
        expr: max(dragoman_job_backlog) > 0 and sum(rate(dragoman_words_total[10m]) or vector(0)) == 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Files are waiting and nothing is translated. Check the database and its disk.
