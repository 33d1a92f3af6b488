package problem

// Codes that any request can get.
var (
	InvalidRequest      = define("invalid_request", Invalid)
	Unauthorized        = define("unauthorized", Unauthenticated)
	Forbidden           = define("forbidden", Denied)
	NotFound            = define("not_found", Missing)
	MethodNotAllowed    = define("method_not_allowed", WrongMethod)
	BodyTooLarge        = define("body_too_large", TooLarge)
	Overloaded          = define("overloaded", Unavailable)
	OutcomeUnknown      = define("outcome_unknown", Unavailable)
	RetriesExhausted    = define("retries_exhausted", Unavailable)
	DatabaseUnavailable = define("database_unavailable", Unavailable)
	InternalError       = define("internal_error", Internal)
)
