.PHONY: check-alerts

check-alerts:
	@scripts/install.sh promtool
	promtool check config deploy/prometheus.yml && promtool test rules deploy/alerts_test.yml
