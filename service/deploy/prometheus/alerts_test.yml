# promtool test rules alerts_test.yml. Each case lists all that is firing after forty minutes.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy, sound service raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'process_start_time_seconds{job="dragoman"}', values: 1x20 2x40 }
      - { series: 'dragoman_requests_total{path="/v1/translate", status="200"}', values: 0+1000x60 }
      - { series: 'dragoman_requests_total{path="/v1/translate", status="500"}', values: 0+1x60 }
      - { series: 'dragoman_requests_total{path="/v1/translate", status="429"}', values: 0+100x60 }
      - { series: 'dragoman_requests_total{path="/readyz", status="503"}', values: 0+100x60 }
      - { series: 'dragoman_refusals_total{traffic="bulk"}', values: 0x35 50x25 }
      - { series: 'dragoman_queue_seconds_bucket{traffic="interactive", le="1.0"}', values: 0+100x60 }
      - { series: 'dragoman_queue_seconds_bucket{traffic="interactive", le="+Inf"}', values: 0+100x60 }
      - { series: 'dragoman_queue_seconds_bucket{traffic="bulk", le="1.0"}', values: 0x60 }
      - { series: 'dragoman_queue_seconds_bucket{traffic="bulk", le="60.0"}', values: 0+100x60 }
      - { series: 'dragoman_queue_seconds_bucket{traffic="bulk", le="+Inf"}', values: 0+100x60 }
      - { series: 'dragoman_route_failing{direction="en-de"}', values: 0x60 }
      - { series: 'dragoman_route_version{direction="en-de", instance="a"}', values: 1x35 2x25 }
      - { series: 'dragoman_route_version{direction="en-de", instance="b"}', values: 1x60 }
      - { series: 'dragoman_model_events_total{event="unloaded"}', values: 0+1x60 }
      - { series: 'dragoman_failed_checks_total', values: 0+10x60 }
      - { series: 'dragoman_cache_lookups_total', values: 0+1000x60 }
      - { series: 'dragoman_job_backlog', values: 5x60 }
      - { series: 'dragoman_words_total', values: 0+100x60 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: one of two servers is down
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'up{job="dragoman", instance="b"}', values: 1x30 0x30 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="DragomanDown", instance="b", job="dragoman"}', value: 1 }

  - name: the only server has vanished
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x30 stale }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="DragomanDown", job="dragoman"}', value: 1 }

  - name: a server restarts again and again
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'process_start_time_seconds{job="dragoman"}', values: 1x20 2x5 3x5 4x30 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="DragomanRestarting", job="dragoman"}', value: 1 }

  - name: errors are not hidden by health checks
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'dragoman_requests_total{path="/v1/translate", status="200"}', values: 0+90x60 }
      - { series: 'dragoman_requests_total{path="/v1/translate", status="500"}', values: 0+10x60 }
      - { series: 'dragoman_requests_total{path="/healthz", status="200"}', values: 0+9000x60 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="DragomanErrors"}', value: 1 }

  - name: the queue is full and slow
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'dragoman_refusals_total{traffic="interactive"}', values: 0+5x60 }
      - { series: 'dragoman_queue_seconds_bucket{traffic="interactive", le="2.5"}', values: 0+50x60 }
      - { series: 'dragoman_queue_seconds_bucket{traffic="interactive", le="5.0"}', values: 0+100x60 }
      - { series: 'dragoman_queue_seconds_bucket{traffic="interactive", le="+Inf"}', values: 0+100x60 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="DragomanOverloaded", traffic="interactive"}', value: 1 }
          - { labels: '{alertname="DragomanSlow"}', value: 1 }

  - name: a new version loads on one replica only
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'dragoman_route_failing{direction="en-de"}', values: 0x20 1x40 }
      - { series: 'dragoman_route_version{direction="en-de", instance="a"}', values: 1x20 2x40 }
      - { series: 'dragoman_route_version{direction="en-de", instance="b"}', values: 1x60 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="DragomanRouteFailing", direction="en-de"}', value: 1 }
          - { labels: '{alertname="DragomanReplicasDisagree", direction="en-de"}', value: 1 }

  - name: the budget is too small
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'dragoman_model_events_total{event="unloaded"}', values: 0+5x60 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="DragomanModelsThrashing", event="unloaded"}', value: 1 }

  - name: a bad model is live
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'dragoman_failed_checks_total', values: 0+30x60 }
      - { series: 'dragoman_cache_lookups_total', values: 0+100x60 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="DragomanFaultyOutput"}', value: 1 }

  - name: two faults on a quiet server are no alarm
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'dragoman_failed_checks_total', values: 0x15 2x45 }
      - { series: 'dragoman_cache_lookups_total', values: 0x15 3x45 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: jobs wait and nothing moves
    interval: 1m
    input_series:
      - { series: 'up{job="dragoman", instance="a"}', values: 1x60 }
      - { series: 'dragoman_job_backlog', values: 5x60 }
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="DragomanJobsStalled"}', value: 1 }
