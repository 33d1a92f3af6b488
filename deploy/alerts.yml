# Every process reports the same gauges from the database, hence max. One job is one shop.
groups:
  - name: purchased
    rules:
      - alert: OutboxLag
        expr: max by (job) (outbox_publisher_lag_seconds) > 60
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Events have waited over a minute for the broker.
          runbook_url: docs/runbook.md#outbox-lag

      - alert: DeadLetters
        expr: max by (job) (outbox_pending_size{status="dead"}) > 0
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: Dead letters wait for a redrive or a skip.
          runbook_url: docs/runbook.md#dead-letters

      - alert: RetriesExhausted
        expr: sum by (job) (increase(transaction_attempts_total{outcome="exhausted"}[5m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: Transactions ran out of attempts.
          runbook_url: docs/runbook.md#retries-exhausted

      - alert: StalledConsumer
        expr: max by (job, consumer) (consumer_lag_seconds) > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The {{ $labels.consumer }} consumer is over a minute behind, or not running.
          runbook_url: docs/runbook.md#stalled-consumer

      - alert: EmailLag
        expr: max by (job) (email_lag_seconds) > 600
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: Receipts have waited over ten minutes for the mail server.
          runbook_url: docs/runbook.md#stalled-consumer

      # Without this, an outage of the service or its database would silence the others.
      - alert: OutboxUnobserved
        expr: absent(outbox_publisher_lag_seconds)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No process reports the outbox. The service or its database is down.
          runbook_url: docs/runbook.md#outbox-lag
