# The alerts are the problems of GET /status. Every process reports them, hence max. One job is one shop.
groups:
  - name: purchased
    rules:
      - alert: PlayersAffected
        expr: max by (job, code) (status_problem{code=~"database_read_only|purchases_failing|broker_away|outbox_lag|consumer_behind"}) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Players cannot buy or get no mail: {{ $labels.code }}. Run purchased status."
          runbook_url: docs/runbook.md#{{ $labels.code }}

      - alert: ShopNeedsAttention
        expr: max by (job, code) (status_problem{code!~"database_read_only|purchases_failing|broker_away|outbox_lag|consumer_behind"}) > 0
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "The shop has a problem: {{ $labels.code }}. Run purchased status."
          runbook_url: docs/runbook.md#{{ $labels.code }}

      - alert: RetriesExhausted
        expr: sum by (job) (increase(transaction_attempts_total{outcome="exhausted"}[5m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: Transactions ran out of attempts.
          runbook_url: docs/runbook.md#purchases_failing

      # Without this, an outage of the service would silence the others.
      - alert: ShopUnobserved
        expr: absent(status_problem)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No process reports the status. The service is down.
          runbook_url: docs/runbook.md#refusals-to-start
