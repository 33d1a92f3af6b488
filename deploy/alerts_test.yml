rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a broker outage fires once for all instances, and a blip does not
    interval: 1m
    input_series:
      - series: 'outbox_publisher_lag_seconds{job="shop", instance="a"}'
        values: 0 70 0 30 90 150 210 0
      - series: 'outbox_publisher_lag_seconds{job="shop", instance="b"}'
        values: 0 70 0 30 90 150 210 0
    promql_expr_test:
      - expr: ALERTS{alertname="OutboxLag", alertstate="firing"}
        eval_time: 2m
        exp_samples: []
      - expr: ALERTS{alertname="OutboxLag", alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertname="OutboxLag", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - labels: 'ALERTS{alertname="OutboxLag", alertstate="firing", job="shop", severity="page"}'
            value: 1
      - expr: ALERTS{alertname="OutboxLag", alertstate="firing"}
        eval_time: 7m
        exp_samples: []

  - name: a dead letter fires until it is dealt with, and a backlog does not
    interval: 1m
    input_series:
      - series: 'outbox_pending_size{job="shop", status="dead"}'
        values: 0 0 0 1 1 0
      - series: 'outbox_pending_size{job="shop", status="pending"}'
        values: 900x5
    promql_expr_test:
      - expr: ALERTS{alertname="DeadLetters", alertstate="firing"}
        eval_time: 2m
        exp_samples: []
      - expr: ALERTS{alertname="DeadLetters", alertstate="firing"}
        eval_time: 4m
        exp_samples:
          - labels: 'ALERTS{alertname="DeadLetters", alertstate="firing", job="shop", severity="ticket"}'
            value: 1
      - expr: ALERTS{alertname="DeadLetters", alertstate="firing"}
        eval_time: 5m
        exp_samples: []

  - name: one exhausted transaction fires, and retries and a restart do not
    interval: 1m
    input_series:
      - series: 'transaction_attempts_total{job="shop", outcome="exhausted"}'
        values: 4 4 0 0 1x10
      - series: 'transaction_attempts_total{job="shop", outcome="retried"}'
        values: 0+100x14
    promql_expr_test:
      - expr: ALERTS{alertname="RetriesExhausted", alertstate="firing"}
        eval_time: 3m
        exp_samples: []
      - expr: ALERTS{alertname="RetriesExhausted", alertstate="firing"}
        eval_time: 4m
        exp_samples:
          - labels: 'ALERTS{alertname="RetriesExhausted", alertstate="firing", job="shop", severity="ticket"}'
            value: 1
      - expr: ALERTS{alertname="RetriesExhausted", alertstate="firing"}
        eval_time: 12m
        exp_samples: []

  - name: a process without consumers reports the one that is missing
    interval: 1m
    input_series:
      - series: 'consumer_lag_seconds{job="shop", instance="api", consumer="mail"}'
        values: 0 30+60x4 0
      - series: 'consumer_lag_seconds{job="shop", instance="api", consumer="sales"}'
        values: 0 61 0 1 0 2 0
    promql_expr_test:
      - expr: ALERTS{alertname="StalledConsumer", alertstate="firing"}
        eval_time: 3m
        exp_samples: []
      - expr: ALERTS{alertname="StalledConsumer", alertstate="firing"}
        eval_time: 4m
        exp_samples:
          - labels: 'ALERTS{alertname="StalledConsumer", alertstate="firing", consumer="mail", job="shop", severity="page"}'
            value: 1
      - expr: ALERTS{alertname="StalledConsumer", alertstate="firing"}
        eval_time: 6m
        exp_samples: []

  - name: a mail server that stays away fires
    interval: 1m
    input_series:
      - series: 'email_lag_seconds{job="shop"}'
        values: 0+60x14 0
    promql_expr_test:
      - expr: ALERTS{alertname="EmailLag", alertstate="firing"}
        eval_time: 10m
        exp_samples: []
      - expr: ALERTS{alertname="EmailLag", alertstate="firing"}
        eval_time: 13m
        exp_samples:
          - labels: 'ALERTS{alertname="EmailLag", alertstate="firing", job="shop", severity="ticket"}'
            value: 1
      - expr: ALERTS{alertname="EmailLag", alertstate="firing"}
        eval_time: 15m
        exp_samples: []

  - name: silence fires
    interval: 1m
    input_series:
      - series: 'outbox_publisher_lag_seconds{job="shop"}'
        values: 0 0 0 stale _ _ 0
    promql_expr_test:
      - expr: ALERTS{alertname="OutboxUnobserved", alertstate="firing"}
        eval_time: 2m
        exp_samples: []
      - expr: ALERTS{alertname="OutboxUnobserved", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - labels: 'ALERTS{alertname="OutboxUnobserved", alertstate="firing", severity="page"}'
            value: 1
      - expr: ALERTS{alertname="OutboxUnobserved", alertstate="firing"}
        eval_time: 6m
        exp_samples: []
