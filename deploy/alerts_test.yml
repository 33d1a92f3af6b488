rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a problem fires once for all instances, by its gravity, and a blip does not
    interval: 1m
    input_series:
      - series: 'status_problem{job="shop", instance="a", code="purchases_failing"}'
        values: 0 1 0 1 1 0
      - series: 'status_problem{job="shop", instance="b", code="purchases_failing"}'
        values: 0 0 0 1 1 0
      - series: 'status_problem{job="shop", instance="a", code="dead_letters"}'
        values: 0 0 0 1 1 0
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 2m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 4m
        exp_samples:
          - labels: 'ALERTS{alertname="PlayersAffected", alertstate="firing", code="purchases_failing", job="shop", severity="page"}'
            value: 1
          - labels: 'ALERTS{alertname="ShopNeedsAttention", alertstate="firing", code="dead_letters", job="shop", severity="ticket"}'
            value: 1
      - expr: ALERTS{alertstate="firing"}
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

  - name: silence fires
    interval: 1m
    input_series:
      - series: 'status_problem{job="shop", code="dead_letters"}'
        values: 0 0 stale
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 3m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 4m
        exp_samples:
          - labels: 'ALERTS{alertname="ShopUnobserved", alertstate="firing", severity="page"}'
            value: 1
