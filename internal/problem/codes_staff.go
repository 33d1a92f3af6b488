package problem

// Codes of staff accounts.
var (
	StaffNotFound = define("staff_not_found", Missing)
	StaffExists   = define("staff_exists", Conflict)
)
