package problem

// Codes of event delivery.
var (
	DeadLetterNotFound = define("dead_letter_not_found", Missing)
)
