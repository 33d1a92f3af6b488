package notifier

// EmailConsumer names the consumer that sends e-mail receipts, and its dedup markers.
const EmailConsumer = "email"
