version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    # Side effects are kept apart at compile time: code that runs inside a
    # retried transaction cannot reach mail, counters, the broker or HTTP.
    depguard:
      rules:
        purchase:
          files: ["${base-path}/purchase/**", "!$test"]
          deny:
            - pkg: github.com/purchased/purchased/notifier
              desc: mail is sent after the commit, through the outbox
            - pkg: github.com/purchased/purchased/metrics
              desc: sales are counted after the commit, through the outbox
            - pkg: github.com/purchased/purchased/outbox/rabbitmq
              desc: only the dispatcher talks to the broker
        txretry:
          files: ["${base-path}/txretry/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/purchased/purchased/txretry
          deny:
            - pkg: github.com/purchased/purchased
              desc: txretry stands alone
        outbox:
          files: ["${base-path}/outbox/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/purchased/purchased/internal/columns
            - github.com/purchased/purchased/internal/migrate
            - github.com/purchased/purchased/internal/storable
            - github.com/purchased/purchased/outbox
            - github.com/purchased/purchased/txretry
          deny:
            - pkg: github.com/purchased/purchased
              desc: the outbox knows nothing of the shop
        broker:
          files: ["$all", "!$test", "!${base-path}/outbox/rabbitmq/**", "!${base-path}/e2e/**", "!${base-path}/bench/**"]
          deny:
            - pkg: github.com/rabbitmq/amqp091-go
              desc: only outbox/rabbitmq speaks AMQP
        web:
          files: ["$all", "!$test", "!${base-path}/internal/httpapi/**"]
          deny:
            - pkg: github.com/labstack/echo
              desc: only internal/httpapi knows the web framework
  exclusions:
    presets:
      - comments
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
